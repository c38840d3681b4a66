"""The calls that Reprobot makes to GitHub's API."""
