"""Checks that try each real connection and say how to fix failures. They make no lasting change."""
