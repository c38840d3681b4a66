"""What the two providers that run on this machine have in common."""
