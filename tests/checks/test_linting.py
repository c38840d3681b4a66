import pytest

from bot.checks.linting import SECONDS, ToolResult, describe_failure
from bot.workspace.checkout import STEP_SECONDS
from sandbox import CommandResult


@pytest.mark.parametrize(("limit", "minutes"), [(SECONDS, 5), (STEP_SECONDS, 20)])
def test_a_tool_or_build_that_times_out_is_reported_with_its_own_limit(limit, minutes):
    ran = CommandResult(137, "", 0, "", limit + 0.4, timed_out=True)
    assert describe_failure(ran) == f"it took over {minutes} minutes"


@pytest.mark.parametrize(("code", "is_its_own"), [(1, True), (127, False), (137, False)])
def test_a_missing_or_killed_tool_has_no_exit_code_of_its_own(code, is_its_own):
    failure = describe_failure(CommandResult(code, "", 0, "", 1, timed_out=False))
    assert ToolResult(failure=failure).has_failing_exit_code == is_its_own
