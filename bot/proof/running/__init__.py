"""Running the tests of a proof: which tests, on which trees, and how many times."""
