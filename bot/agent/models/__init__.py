"""The models that a conversation can use, and their prices."""
