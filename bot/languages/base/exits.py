"""A command that fails though none of its tests does."""

from dataclasses import replace

from bot.languages.base.results import LoadError, Results


def outside_tests(folder: str, name: str, message: str) -> LoadError:
    """It hides no test. One that base has under the same name blocks no proof."""
    place = folder or "."
    return LoadError(f"{place}::({name})", (), place, "other", message)


def with_exit_code(results: Results, code: int, folder: str, output: str) -> Results:
    """`results` are all that the command reported, and `output` is fit to be shown."""
    # Some runners fail when they find no test, which the gates see for themselves.
    if not code or not results.tests or results.load_errors or results.having("failed"):
        return results
    message = f"The test command exited with {code}, though no test failed.\n{output}".strip()
    return replace(results, load_errors=(outside_tests(folder, f"exit code {code}", message),))
