"""Measuring the agent on tasks in SWE-bench's format."""
