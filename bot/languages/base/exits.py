"""Reporting a test command that fails although none of its tests does."""

from dataclasses import replace

from bot.languages.base.results import LoadError, Results


def outside_tests(folder: str, name: str, message: str) -> LoadError:
    """Build a load error that hides no test. It blocks no proof if base has one of that name."""
    place = folder or "."
    return LoadError(f"{place}::({name})", (), place, "other", message)


def with_exit_code(results: Results, code: int, folder: str, output: str) -> Results:
    """Add a load error if the command exited non-zero but reported no failure.

    `results` must be all that the command reported, and `output` must be safe to show.
    """
    # Some runners fail when they find no test, which the gates check separately.
    if not code or not results.tests or results.load_errors or results.having("failed"):
        return results
    message = f"The test command exited with {code}, though no test failed.\n{output}".strip()
    return replace(results, load_errors=(outside_tests(folder, f"exit code {code}", message),))
