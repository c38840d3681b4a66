"""Publishing a run's commits, pull request and comments on GitHub."""
