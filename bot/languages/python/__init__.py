"""Reading Python projects, whichever runner tests them."""
