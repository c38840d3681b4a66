"""GitHub's state, and the operations that people and the App can perform on it."""
