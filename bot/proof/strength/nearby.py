"""Finding the tests that are near a change, and naming those of them that are skipped."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping

from bot.languages.base.results import Result, Results
from bot.proof.running.baseline import path_words

_REASON_CHARACTERS = 120


def nearby_tests(results: Results, changed: Collection[str]) -> dict[str, list[Result]]:
    """Return the tests of each file that has changed, or is named after one that has."""
    by_file = defaultdict[str, list[Result]](list)
    for test in results.tests.values():
        by_file[test.file].append(test)
    subjects = [words for words in map(_subject, changed) if words]
    return {
        file: tests
        for file, tests in by_file.items()
        if file in changed or any(subject <= path_words(file) for subject in subjects)
    }


def describe_skips(by_file: Mapping[str, list[Result]]) -> Iterator[str]:
    """Yield a line for each file that has skipped tests, those with the most first."""
    skips = {file: [t for t in tests if t.status == "skipped"] for file, tests in by_file.items()}
    for file in sorted(filter(skips.get, skips), key=lambda file: (-len(skips[file]), file)):
        reasons = Counter(test.message.partition("\n")[0] for test in skips[file])
        reason = reasons.most_common(1)[0][0][:_REASON_CHARACTERS]
        line = f"{file}: {len(skips[file])} of {len(by_file[file])} skipped"
        yield f"{line} ({reason})" if reason else line


def _subject(path: str) -> set[str]:
    """Return the words of a file's name or, if they say nothing, those of its folder's."""
    folder, name = posixpath.split(path)
    own, of_folder = (path_words(each) - {"mod"} for each in (name, posixpath.basename(folder)))
    return own or of_folder
