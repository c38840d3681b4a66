"""Scripts that are sent into the sandbox, to install a project and to report its tests."""
