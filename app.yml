# The GitHub App's manifest: the least that Reprobot needs.
name: Reprobot
description: Turns a labelled issue into a proved pull request.
public: false

default_permissions:
  metadata: read # the default branch, and who has write access
  contents: write # fetch the repository, push agent/ branches
  issues: write # reactions and the status comment
  pull_requests: write # open pull requests
  # There is no `workflows`, so GitHub itself refuses any change to .github/workflows.

default_events:
  - issues
