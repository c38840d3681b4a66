"""Putting a run's work and words on GitHub."""
