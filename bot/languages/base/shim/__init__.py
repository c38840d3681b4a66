"""For runners that compile tests: a stand-in on PATH, which hands the real tool our options."""
