"""Parsers for the report formats that several languages' runners write."""
