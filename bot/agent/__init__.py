"""A conversation with a model: the loop, its tools and its budget."""
