"""`reprobot setup`: from a clone to an App that is ready to install."""
