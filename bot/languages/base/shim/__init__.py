"""A shim on PATH that passes our options to the real tool, for runners that compile tests."""
