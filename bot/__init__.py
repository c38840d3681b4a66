"""Reprobot turns a labelled issue into a proved pull request."""
