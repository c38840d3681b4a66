"""Finding the recipes that are worth trying, from what a repository says of its own tests."""
