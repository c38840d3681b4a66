# The GitHub App's manifest: the least that Reprobot needs.
name: Reprobot
description: Turns a labelled issue into a proved pull request.
public: false

default_permissions:
  metadata: read # the default branch, and who has write access
  contents: write # fetch the repository, push agent/ branches
  issues: write # reactions and comments
  pull_requests: write # open pull requests, answer reviews
  checks: write # read CI's verdict, and give our own
  statuses: read # the same, for CI that uses commit statuses
  actions: read # the logs of failed jobs
  # There is no `workflows`, so GitHub itself refuses any change to .github/workflows.

default_events:
  - issues
  - issue_comment
  - pull_request
  - pull_request_review
  - pull_request_review_comment
  - check_run # GitHub adds check_suite, for "Re-run all", to any App that may write checks
  - status
