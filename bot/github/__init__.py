"""GitHub as Reprobot sees it: small models, reads, and writes that are safe to repeat."""
