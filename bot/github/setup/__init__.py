"""Registering the App, and reading how it is set up."""
