"""The kinds of job that a run can do."""
