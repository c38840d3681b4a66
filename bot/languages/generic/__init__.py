"""Runners for any language: JUnit XML, TAP, and shell scripts."""
