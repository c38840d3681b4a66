"""The descriptions, comments and commit messages that Reprobot writes."""
