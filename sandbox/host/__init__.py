"""This machine's tools, mirrors, folders and processes, for the providers that run on it."""
