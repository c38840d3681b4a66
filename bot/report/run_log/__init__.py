"""A run's journal as a log that a person reads."""
