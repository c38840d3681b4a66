"""A proof in Markdown: its evidence, checks and claims, and the texts that hold only a proof."""
