"""GitHub access: small models, reads, and writes that are safe to repeat."""
