"""Flagging added skips, retries and removed assertions for the reviewer, by rough text match."""

import re
from collections import Counter
from collections.abc import Iterator

_ADDED = {
    "skips a test": re.compile(
        r"\bmark\.(skip|skipif|xfail)\b|\bpytest\.(skip|xfail|importorskip)\b"
        r"|\b(skipTest|expectedFailure)\b|@(unittest\.)?skip(If|Unless)?\b"
        r"|\b(it|test|describe|suite|this|t)\.(skip|todo|skipIf)\b|\bx(it|describe|test)\("
        r"|\bskip: *[^f\s]|\bt\.Skip(f|Now)?\(|#\[ignore|@(Disabled|Ignore)\b"
        r"|\bGTEST_SKIP\b|\bDISABLED_"
    ),
    "retries a test": re.compile(
        r"\bmark\.flaky\b|@(flaky|retry|RetryingTest)\b|\breruns\b|\bretryTimes\b|\.retries\("
        r"|\bretr(y|ies): *\d|rerunFailingTestsCount|--repeat until-pass"
    ),
}
_ASSERTION = re.compile(
    r"\bassert\w*|\bexpect\(|\.should\b|\bt\.(Error|Fatal)f?\(|\brequire\.[A-Z]|\.raises\("
    r"|\b(EXPECT|ASSERT)_[A-Z]|\b(REQUIRE|CHECK)\("
)
_COMMENT = re.compile(r"^\s*(#(?!\[)|//).*", re.MULTILINE)


def flags(path: str, before: str, after: str) -> Iterator[str]:
    before, after = _COMMENT.sub("", before), _COMMENT.sub("", after)
    new_lines = Counter(map(str.strip, after.split("\n"))) - Counter(
        map(str.strip, before.split("\n"))
    )
    for what, pattern in _ADDED.items():
        if len(pattern.findall(after)) > len(pattern.findall(before)):
            line = next((line for line in new_lines if pattern.search(line)), "")
            yield f"{path} {what}: {line[:150]}"
    if (fewer := len(_ASSERTION.findall(before)) - len(_ASSERTION.findall(after))) > 0:
        yield f"{path} has {fewer} {'assertion' if fewer == 1 else 'assertions'} fewer"
