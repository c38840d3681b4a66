"""The REST endpoints, in a module for each kind of resource."""
