"""A stateful GitHub on loopback, for the real githubkit and the real git.

    with serve(root, permissions={"issues": "write"}, events=["issues"]) as github:
        github.webhook_url = "http://127.0.0.1:8000/webhook"
        repo = github.create_repo("acme/widgets", {"README.md": "Widgets"})
        repo.grant("maintainer", "write")
        repo.open_issue("stranger", "It breaks", "Like so").label("agent", by="maintainer")
        github.webhooks.wait()

`state` holds GitHub's data, with a method for each thing that a person can do. `api` lets the
App do the same things over HTTP, so both cause the same webhooks. `payloads` turns state into JSON.
Only the App's permissions are checked: a test may have any person do anything.
"""

from standins.github.refusal import Refusal
from standins.github.serving import serve
from standins.github.site import GitHub
from standins.github.state.issue import Comment, Issue
from standins.github.state.pull import Inline, Pull
from standins.github.state.repo import Repo
from standins.github.webhooks import Delivery

__all__ = ["Comment", "Delivery", "GitHub", "Inline", "Issue", "Pull", "Refusal", "Repo", "serve"]
