"""The types and readers that all languages share."""
