// Vitest's tasks have kept their shape through the versions, while its reporters' hooks have not.
import record from "./record.cjs";

const OVER = ["pass", "fail", "skip", "todo"];

function* testsIn(suite, titles, inherited) {
  const error = suite.result?.errors?.[0] ?? inherited;
  for (const task of suite.tasks) {
    if (task.tasks) yield* testsIn(task, [...titles, task.name], error);
    else yield { task, titles: [...titles, task.name], hookError: error };
  }
}

function outcome(task, hookError) {
  const { state, errors } = task.result ?? {};
  if (state === "fail") return ["failed", errors?.[0] ?? task.result.error];
  if (hookError && (task.mode === "run" || state === "skip")) return ["failed", hookError];
  if (state === "run") return ["failed", "The test crashed its worker."];
  return [state === "pass" && !task.fails ? "passed" : "skipped"];
}

export default class Reporter {
  onInit(vitest) {
    this.vitest = vitest;
    for (const each of [vitest, ...(vitest.projects ?? [])]) each.config.bail = 0;
  }

  onTaskUpdate() {
    if (this.isOver) return;
    const files = this.vitest.state.getFiles().filter((file) => file.result || file.tasks.length);
    const running = files.filter((file) => !OVER.includes(file.result?.state));
    record.alive(running.map((file) => record.relative(file.filepath)));
  }

  onCollected() {
    this.onTaskUpdate();
  }

  onTestModuleCollected() {
    this.onTaskUpdate();
  }

  onTestRunEnd() {
    this.onFinished();
  }

  onFinished() {
    if (this.isOver) return;
    this.isOver = true;
    for (const file of this.vitest.state.getFiles()) {
      const tests = [...testsIn(file, file.projectName ? [file.projectName] : [])];
      const error = file.result?.errors?.[0];
      if (!tests.length && error) record.unloadable(file.filepath, error);
      for (const { task, titles, hookError } of tests) {
        record.finished(record.identify(file.filepath, titles), ...outcome(task, hookError));
      }
    }
    if (!this.vitest.config.dangerouslyIgnoreUnhandledErrors) {
      for (const error of this.vitest.state.getUnhandledErrors()) record.unhandled(error);
    }
    record.ended();
  }
}
