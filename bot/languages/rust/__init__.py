"""Rust, built and tested by Cargo."""
