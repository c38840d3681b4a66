"""State as the JSON of GitHub's REST replies and webhooks."""
