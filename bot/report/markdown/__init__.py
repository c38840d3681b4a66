"""Writing Markdown with untrusted text escaped."""
