"""A proof in words: its evidence, and the places that show it without a description."""
