"""The program that apart.py starts. It answers until its input ends."""

import pickle
import resource
import signal
import sys
from pathlib import Path
from types import ModuleType


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    here = Path(__file__).parent
    sys.path[:] = [str(here.parents[2]), *sys.argv[1:]]
    # The real package would load the index and the mirror, which takes longer than all this.
    package = sys.modules["bot.codemap"] = ModuleType("bot.codemap")
    package.__path__ = [str(here.parent)]
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    while True:
        try:
            seconds, function, arguments = pickle.load(requests)
        except EOFError:
            return
        # Processor time, so that a busy machine does not matter. The signal ends the process.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        answer = function(*arguments)
        signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()
