"""Where things are in a repository."""
