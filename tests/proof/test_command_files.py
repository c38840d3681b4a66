import pytest

from tests.proof.samples import objection

HATCH = "[project]\nversion = '1'\n[tool.hatch.envs.default.scripts]\ntest = 'pytest'\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "is_refused"),
    [
        ("Makefile", "test:\n\tpytest\n", "test:\n\ttrue\n", True),
        ("pyproject.toml", HATCH, HATCH.replace("'pytest'", "'true'"), True),
        ("pyproject.toml", HATCH, HATCH.replace("'1'", "'2'"), False),
    ],
)
def test_the_file_that_supplies_the_test_command_may_not_change(path, before, after, is_refused):
    assert not objection({path: before}, {path: after})
    said = objection({path: before}, {path: after}, sources=[path])
    assert (f"{path}: the test command is read from this file" in said) == is_refused
