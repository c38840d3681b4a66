"""What the API accepts: the parsing of a request, and a module for each group of rules."""
