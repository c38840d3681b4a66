bash:
  description: >-
    Run a script in a fresh bash at the repository's root, and get its output and exit code. The
    folder and variables do not carry over between calls; files and background processes do.
    There is no standard input. Long output is cut in the middle, and saved whole in a file.
  command: The script.
  timeout: Seconds before it is killed. The default is 120 and the most is 1800.

search:
  description: >-
    Find the passages of the repository that best match some words, with their line numbers. Use it
    when you do not know what the code is called, or to find where a message comes from. It matches
    parts and forms of words, so "parsing header" finds `parseHeaders`. It gives only the best few,
    sees the files as they are now, and skips generated and vendored ones.
  query: A few words that the code would hold, or a message's text. It is not a pattern.

symbols:
  description: >-
    Look up a file or a name, as the files are now. For a `path`: its definitions with their lines,
    and which files import it, which is far shorter than reading it. For a `name`: where it is
    defined, and each line that mentions it, with the function that the line is in. Names are
    matched as words, so namesakes are included.
  path: >-
    A file, relative to the repository's root. Together with `name`, the file or folder to look in.
  name: An identifier, such as `push`, or with its owner, such as `Stack.push`.

read:
  description: >-
    Show a text file with numbered lines, a page at a time. The numbers and the tab after them are
    not part of the file. For an image, you see the picture.
  path: Relative to the repository's root, or absolute.
  start: The first line to show, counting from 1.
  end: The last line to show.
  column: To page through one very long line, the character of line `start` to begin at.

edit:
  description: >-
    Replace one passage of a file, and see the result. The file keeps its encoding and line ends.
  path: Relative to the repository's root.
  old: >-
    The passage, exactly as it stands, indentation included. It must occur only once, so include
    enough of the lines around it.
  new: The whole of what replaces it.

write:
  description: Create a file, or replace all of one. To change part of a file, use `edit`.
  path: Relative to the repository's root, or absolute for a scratch file in /tmp.
  content: The whole file.

screenshot:
  description: >-
    See a local page in a fresh headless Chromium, with its console errors. Start the application
    first with `bash`, as in `COMMAND >/tmp/server.log 2>&1 &`, and wait until it answers; it keeps
    running between calls. If the issue is about how a page looks, take the same page at the same
    width before and after your fix: the maintainers see the pair. It does not replace a test.
  url: A URL on localhost, or the path of an HTML or SVG file.
  width: The window's width in pixels. The default is 1280; a phone is 375.
  height: Its height. The default is 800.
  script: JavaScript to run before the picture, to click, type or scroll. You get its last value.

plan:
  description: >-
    Set the plan that the maintainers see, or report progress on it. It is shown on the issue and
    in the pull request. Call it once you know the cause, and before `reproduce`.
  steps: Two to six steps of one line each, specific to this issue. Give the whole list each time.
  done: How many of them, from the first, are finished.

reproduce:
  description: >-
    Have the harness confirm that your tests fail without a fix. It runs them in a fresh copy of the
    original code, with only your changes to tests applied, so it works after you have begun the fix
    too. Call it again whenever you change a test afterwards.
  files: >-
    The files of test code and test data that you added or changed. Leave it empty if an existing
    test already shows the problem.
  tests: >-
    The ids of existing tests that show the problem, as the runner prints them. Not needed for the
    tests that you wrote.
  flaky: >-
    A last resort, for a test that fails only now and then: the harness runs those in `tests` up to
    30 times on each side and shows the counts. Counts are not a proof, so a fix to the source then
    ends as a draft. First try to force the failure, by fixing the seed, the clock or the order.

submit:
  description: >-
    Hand in the change. The harness runs the proof, and either accepts, which ends your work, or
    tells you what to fix.
  title: >-
    The title of the pull request, or in a revision of the new commit: what the change does, in under 70 characters, in the manner of the
    repository's recent commits.
  summary: >-
    Two to five sentences of Markdown for the reviewer: the cause, what the change does about it,
    and any decision or doubt that they should look at. Leave out the issue's number and test
    results, which the harness adds. Code, lists and tables are kept. A pull request template's form comes before this.
  new_files: New files that belong in the change, other than those already named in `reproduce`.
  no_test_reason: >-
    Only when no test can go from failing to passing: why not. A change to docs or tests alone is
    then accepted; a change to the source becomes a draft that is marked as unproved.
  claim: >-
    Only when the issue asks for no change of behaviour: `check` to clear findings of the
    repository's linter, type checker or build, `refactor` for the same behaviour (a speed-up too),
    or `upgrade` for newer dependencies. It counts once a maintainer names or accepts it.
  replies: >-
    In a revision, your reply to each thread, by the thread's id: a sentence or two, as to a
    colleague. The harness adds the commit.
  notes: >-
    In a revision, any sentence in which a writer states a rule that should hold for later changes
    too ("We never use mocks here"), copied word for word. Later runs are given these. A request
    about this change alone is not one.
  pull_title: >-
    In a revision, a new title for the pull request: when a writer asks for one, or when the present
    one no longer describes the change.
  steps_done: >-
    The steps of your plan that you finished, counted from 1. Only these are ticked. Leave it out
    only if you finished them all.

ask:
  description: >-
    Put a question to the maintainers on the issue, and stop until they answer.
  question: >-
    What you found, the readings between which they need to choose, and which you would pick. It
    should make sense to someone who has read only the issue.

give_up:
  description: End without a fix. What you say is posted on the issue.
  reason: What you tried, what you saw, and what information or change would let someone go on.
  steps_done: The steps of your plan that you finished, counted from 1.

recipe:
  description: >-
    Have the harness try a recipe from scratch, in a fresh sandbox. It is accepted, which ends your
    work, only if the harness gets a report in which tests pass.
  config: The recipe, as the YAML of a reprobot.yml.

grep:
  description: Find every line of the repository, with the change made, that holds this exact text.
  text: Plain text on one line, such as a function's name. It is not a pattern.

counter_example:
  description: >-
    Have the harness run a test that backs an objection. It adds the file to a fresh copy of the
    change, where a test has to fail twice, and then to the original code. Nothing from your sandbox
    is used. Call it again with the same path to correct the file.
  path: A new file, placed and named as the repository's tests are, so that its runner finds it.
  content: >-
    The whole file, in at most 4,000 characters. It calls the code as a user would, and asserts what
    the issue or the earlier behaviour says is right. One file is for one objection.

report:
  description: Hand in the review, which ends your work.
  findings: >-
    The gravest first, and an empty list if you would merge the change as it is. Each has a `path`
    from the repository's root, a `line` in the new file, and a `message` of one to three
    sentences: what is wrong, and an input or a line that shows it. Its `test` is the path that
    `counter_example` confirmed for it; without one, it is shown as an opinion.
