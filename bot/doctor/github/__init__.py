"""Checks of the GitHub App: its key, permissions, webhook and access to a repository."""
