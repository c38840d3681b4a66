import re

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

    assert settings.for_repository("acme/APP").revealed() == {"PIN": "0123456789"}
    assert settings.for_repository("acme/other").revealed() == {}
    assert settings.redactor()("a 0123456789") == "a [redacted]"


@pytest.mark.parametrize("text", ["a/b: {secrets: {PIN: 'hunter2", "a/b: {secret: {PIN: hunter2}}"])
def test_a_mistake_among_the_secrets_is_reported_without_them(tmp_path, text):
    (tmp_path / "repositories.yml").write_text(text)
    with pytest.raises(UsageError, match=r"repositories\.yml") as raised:
        Settings.load().redactor()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("reprobot_budget_usd=1", "line 1: reprobot_budget_usd .* mean REPROBOT_BUDGET_USD"),
        ("DAILY_USD=5", "DAILY_USD .* mean REPROBOT_DAILY_USD"),
        ("REPOBOT_DAILY_USD=5", "REPOBOT_DAILY_USD .* mean REPROBOT_DAILY_USD"),
        ("E2B_APIKEY=hunter2", "E2B_APIKEY .* mean E2B_API_KEY"),
        ("ANTHROPIC_KEY=hunter2", "ANTHROPIC_KEY .* mean ANTHROPIC_API_KEY"),
        ("GITHUB_APP_ID=1", "GITHUB_APP_ID .* mean REPROBOT_APP_ID"),
        ("E2B_API_KEY=hunter2\n\nE2B_API_KEY=hunter3", "line 3: E2B_API_KEY .* line 1"),
        ("REPROBOT_DATA_DIR=/srv/other", "line 1: REPROBOT_DATA_DIR is ignored"),
        ("ANTHROPIC_API_KEY=“hunter2”", "ANTHROPIC_API_KEY has curly quotes"),
        ("ANTHROPIC_API_KEY=hunter2\u200b", "ANTHROPIC_API_KEY has an invisible character"),
        ("REPROBOT_ALLOWED_ACCOUNTS=acme/widgets;other", "REPROBOT_ALLOWED_ACCOUNTS: item 1 "),
        ("REPROBOT_PRIVATE_HOSTS=a.test, https://u:hunter2@b.test", "_PRIVATE_HOSTS: item 2 "),
    ],
)
def test_what_starts_but_is_likely_a_mistake_gets_a_warning(tmp_path, caplog, text, warning):
    (tmp_path / ".env").write_text(text)

    (found,) = Settings.load().warnings

    assert re.search(warning, found)
    assert found in caplog.text
    assert "hunter" not in caplog.text


@pytest.mark.parametrize("name", ["REPROBOT_DAILY_UDS", "REPOBOT_DAILY_USD", "E2B_APIKEY"])
def test_a_near_miss_in_the_environment_gets_a_warning(monkeypatch, name):
    monkeypatch.setenv(name, "5")
    (found,) = Settings.load().warnings
    assert f"{name} is not a setting" in found


def test_other_programs_variables_get_no_warning(tmp_path, monkeypatch):
    others = ["DATABASE_URL", "MODEL", "ANTHROPIC_MODEL", "AWS_DEFAULT_PROFILE", "E2B_DOMAIN"]
    for name in [*others, "GITHUB_API_URL", "reprobot_model"]:
        monkeypatch.setenv(name, "x")
    (tmp_path / ".env").write_text("TZ=UTC\nREPROBOT_ALLOWED_ACCOUNTS=@acme, a_b *\n")
    assert Settings.load().warnings == ()


@pytest.mark.parametrize("name", ["REPROBOT_DATABASE_URL", "REPROBOT_PUBLIC_URL"])
@pytest.mark.parametrize("password", ["a[hunter2]b", "hunter2\u2100"])
def test_a_password_in_an_address_is_not_quoted(monkeypatch, name, password):
    scheme = "postgresql" if "DATABASE" in name else "https"
    monkeypatch.setenv(name, f"{scheme}://user:{password}@host/name")
    with pytest.raises(UsageError, match=name) as raised:
        Settings.load()
    assert "hunter2" not in str(raised.value)


def test_a_path_in_nobodys_home_is_named(monkeypatch):
    monkeypatch.setenv("REPROBOT_PRIVATE_KEY_FILE", "~keys/app.pem")
    with pytest.raises(UsageError, match=r"REPROBOT_PRIVATE_KEY_FILE.*~/"):
        Settings.load()


@pytest.mark.parametrize(
    "text",
    [
        "a/b:\n  secrets: {PIN:hunter2}",
        "a/b:\n  secrets: {PIN=hunter2}",
        "a/b:\n  secrets: {PIN: *hunter2}",
        "a/b:\n  PIN=hunter2: x",
    ],
)
def test_a_secret_in_the_place_of_a_name_is_not_quoted(tmp_path, text):
    (tmp_path / "repositories.yml").write_text(text)
    with pytest.raises(UsageError, match=r"repositories\.yml, line 2") as raised:
        Settings.load().redactor()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("a/b: {secrets: {A: hunter1}}\na/b: {secrets: {A: hunter2}}", "line 2: .* set twice"),
        ("a/b: {secrets: {A: hunter1}}\nA/B: {secrets: {A: hunter2}}", "line 2: .* set twice"),
        ("a/b: {secrets: {A: hunter1, A: hunter2}}", "line 1: .* set twice"),
        ("a/b: {secrets: {A: hunter2}}\nhttps://hunter3@a.test/a/b: {}", "line 2: .*owner/name"),
        ("a/b: {secrets: {A: hunter2}}\na/c.git: {}", "line 2: .*owner/name"),
    ],
)
def test_a_doubled_or_misnamed_repository_gets_a_warning(tmp_path, caplog, text, warning):
    (tmp_path / "repositories.yml").write_text(text)

    assert Settings.load().for_repository("a/b").revealed() == {"A": "hunter2"}

    assert re.search(warning, caplog.text)
    assert "hunter" not in caplog.text
