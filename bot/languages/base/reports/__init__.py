"""Fetching test reports, and parsing the formats that several languages' runners write."""
