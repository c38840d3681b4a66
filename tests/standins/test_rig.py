import pytest

from standins import rig


@pytest.mark.parametrize(
    "name", ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL", "E2B_API_KEY", "GH_TOKEN"]
)
def test_a_child_process_gets_a_key_or_endpoint_only_if_it_is_given(name, monkeypatch):
    monkeypatch.setenv(name, "inherited")
    assert name not in rig.environment({})
    assert rig.environment({name: "given"})[name] == "given"
