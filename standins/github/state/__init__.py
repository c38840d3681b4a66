"""What GitHub knows, and what people and the App can do to it."""
