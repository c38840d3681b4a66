"""The reads and writes that Reprobot makes on GitHub."""
