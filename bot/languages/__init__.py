"""What Reprobot knows about each language, a folder each."""
