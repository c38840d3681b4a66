import pytest

from bot.errors import UsageError
from bot.settings import Settings


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROBOT_DATA_DIR", str(tmp_path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_environment_comes_before_the_env_file(tmp_path, monkeypatch, encoding):
    text = "ANTHROPIC_API_KEY='dummy$key-from-file'\r\nREPROBOT_MODEL=a\r\nREPROBOT_APP_ID=12\r\n"
    (tmp_path / ".env").write_bytes(text.encode(encoding))
    monkeypatch.setenv("REPROBOT_MODEL", "b")

    settings = Settings.load()

    assert (settings.model, settings.app_id) == ("b", "12")
    assert settings.redactor()("is dummy$key-from-file.") == "is [redacted]."


def test_the_sandbox_is_e2b_only_when_there_is_a_key(monkeypatch):
    assert Settings.load().sandbox_name == "local"
    monkeypatch.setenv("E2B_API_KEY", "dummy")
    assert Settings.load().sandbox_name == "e2b"


@pytest.mark.parametrize(
    ("name", "value"),
    [("REPROBOT_SANDBOX", "docker"), ("REPROBOT_BUDGET_USD", "$5"), ("ANTHROPIC_BASE_URL", "x")],
)
def test_a_bad_value_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=name):
        Settings.load()


@pytest.mark.parametrize(
    ("line", "message"),
    [("REPROBOT_BUDGET_USD: 1", "NAME=value"), ("REPROBOT_BUDGET_UDS=1", "REPROBOT_BUDGET_USD")],
)
def test_a_mistake_in_the_env_file_is_not_passed_over(tmp_path, line, message):
    (tmp_path / ".env").write_text(f"# Limits\n\n{line}\n")
    with pytest.raises(UsageError, match=f"line 3: .*{message}"):
        Settings.load()
