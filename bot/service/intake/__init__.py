"""Turning deliveries from GitHub into runs and inbox items."""
