"""A run's journal as a human-readable log."""
