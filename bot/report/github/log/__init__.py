"""The folded logs under a description or comment: what the agent did, and what the harness ran."""
