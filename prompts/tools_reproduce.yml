# These replace their namesakes in tools.yml, in a run that only reproduces an issue.

submit:
  description: >-
    Hand in the test and the cause. The harness drops any change to the source, runs the test, and
    either accepts, which ends your work, or tells you what it saw instead.
  title: What goes wrong, in under 70 characters.
  summary: >-
    The cause, in two to five sentences of Markdown, with the file and function. Say which parts you
    saw and which you infer. The harness adds the test, its output and any first bad commit.
  new_files: New files of test code or data, other than those already named in `reproduce`.
  tests: The ids of existing tests that show the problem, unless you named them in `reproduce`.
  first_bad_commit: >-
    The commit that brought the bug, if you found it. The test has to fail there and pass on its
    parent.
  fixed_since: >-
    Only if the bug is already fixed: the tag or commit of the release that was reported. The test
    has to fail there and pass on the current code. Skip `reproduce`.
  steps_done: The steps of your plan that you finished, counted from 1. Leave it out if all.

give_up:
  description: End without a reproduction. What you say is posted on the issue.
  reason: >-
    What you tried and saw, then the particular things that the reporter could add to let someone go
    on. Be brief and courteous: the reporter reads it.
  steps_done: The steps of your plan that you finished, counted from 1.
