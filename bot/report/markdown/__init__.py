"""Writing Markdown in which other people's text stays text."""
