"""The `reprobot setup` command: registers the GitHub App and saves its keys."""
