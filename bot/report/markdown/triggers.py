"""The phrases that GitHub acts on wherever it finds them."""

import re

MENTION = re.compile(r"(?<![A-Za-z0-9])@[A-Za-z0-9][A-Za-z0-9_/@-]*")

CLOSING = re.compile(
    r"""
    (?<![a-z0-9]) (?P<keyword> close[sd]? | fix(?:e[sd])? | resolve[sd]? ) (?![a-z0-9])
    (?P<gap> [\s:*_`\\(<>-]*+ )  # markup, which may be gone by the time GitHub looks
    (?= gh-\d
      | (?: [\w.\\-]{1,100} (?: /[\w.\\-]{1,100} )? )? \#\d
      | https?://\S{1,300}?/(?:issues|pull)/\d
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)

SKIP_CI = re.compile(
    r"\[(?P<words>(?:skip|no)[\s_-][\w\s]{1,20}|[\w\s]{1,20}[\s_-]skip)\]", re.IGNORECASE
)
