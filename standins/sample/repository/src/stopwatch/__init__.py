"""Durations that people can read."""


def format_duration(seconds):
    """Return a duration such as `1h 2m 5s`, to the nearest second."""
    if seconds < 0:
        raise ValueError("a duration cannot be negative")
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(int(minutes), 60)
    parts = [(hours, "h"), (minutes, "m"), (round(seconds), "s")]
    return " ".join(f"{count}{unit}" for count, unit in parts if count) or "0s"
