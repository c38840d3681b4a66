"""Running queued work on one process or several."""
