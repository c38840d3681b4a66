"""Sending requests to GitHub, with tokens, rate limits and retries."""
