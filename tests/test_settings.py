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
    [
        ("REPROBOT_SANDBOX", "docker"),
        ("REPROBOT_BUDGET_USD", "$5"),
        ("ANTHROPIC_BASE_URL", "x"),
        ("REPROBOT_PUBLIC_URL", "https://user:password@example.org"),
        ("REPROBOT_OPERATOR_TOKEN", "short"),
        ("REPROBOT_DATABASE_URL", "postgresql://user:p@ss@host/name"),
    ],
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


def test_a_repository_can_have_its_own_template_and_secrets(tmp_path, monkeypatch):
    text = "Acme/App:\r\n  e2b_template: big\r\n  secrets:\r\n    PIN: 0123456789\r\n"
    (tmp_path / "repositories.yml").write_bytes(text.encode("utf-16"))
    settings = Settings.load()

    assert settings.provisions("acme/APP").revealed() == {"PIN": "0123456789"}
    assert settings.provisions("acme/other").revealed() == {}
    assert settings.redactor()("a 0123456789") == "a [redacted]"


@pytest.mark.parametrize("text", ["a/b: {secrets: {PIN: 'hunter2", "a/b: {secret: {PIN: hunter2}}"])
def test_a_mistake_among_the_secrets_is_reported_without_them(tmp_path, text):
    (tmp_path / "repositories.yml").write_text(text)
    with pytest.raises(UsageError, match=r"repositories\.yml") as raised:
        Settings.load().redactor()
    assert "hunter2" not in str(raised.value)
