"""The marker in a commit's message that tells CI not to run."""

MARKER = "[skip ci]"


def with_marker(message: str) -> str:
    """Put the marker at the end of the title, since some CI reads no further."""
    title, line_end, body = message.partition("\n")
    return f"{title} {MARKER}{line_end}{body}"


def is_marked(message: str) -> bool:
    return MARKER in message


def without_marker(message: str) -> str:
    """Remove the marker from the title, or from the last line, where older commits have it."""
    return message.replace(f" {MARKER}", "").replace(f"\n\n{MARKER}", "")
