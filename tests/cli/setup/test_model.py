import io
import sys

import pytest

from bot.cli.setup.command import SetupOptions, setup
from bot.cli.setup.model import set_up_model
from bot.errors import UsageError
from bot.settings import Settings, reveal


@pytest.fixture
def answer(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROBOT_DATA_DIR", str(tmp_path))

    def answer(typed, provider=None, *, terminal=False):
        stdin = io.TextIOWrapper(io.BytesIO(typed.encode()))
        stdin.isatty = lambda: terminal
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr("getpass.getpass", lambda _: stdin.buffer.readline().decode())
        set_up_model(provider)
        return (tmp_path / ".env").read_text().split()

    return answer


def test_a_local_server_is_chosen_at_a_terminal_and_kept(answer, capsys):
    typed = "open\nlocalhost:8000\nhttp://localhost:8000/v1\nREPROBOT_MODEL=a\nqwen\n\n"
    saved = answer(typed, terminal=True)

    assert [line.replace("'", "") for line in saved] == [
        "REPROBOT_MODEL_PROVIDER=openai",
        "OPENAI_BASE_URL=http://localhost:8000/v1",
        "REPROBOT_MODEL=qwen",
    ]
    said = capsys.readouterr().err
    assert "should begin with https://" in said
    assert "Paste only the value" in said
    assert "is not set" not in said
    assert answer("dummy\n", terminal=True) == [*saved, "OPENAI_API_KEY=dummy"]


def test_the_option_names_the_provider_and_what_is_skipped_is_said(answer, capsys, monkeypatch):
    monkeypatch.delenv("CLOUD_ML_REGION", raising=False)

    assert answer("global\n", "vertex") == [
        "REPROBOT_MODEL_PROVIDER=vertex",
        "CLOUD_ML_REGION=global",
    ]
    assert "ANTHROPIC_VERTEX_PROJECT_ID is not set" in capsys.readouterr().err


def test_an_unknown_provider_is_refused_before_anything_is_asked():
    with pytest.raises(UsageError, match="--provider: choose one of anthropic, openai"):
        setup(SetupOptions(None, None, None, "127.0.0.1", 8000, "ollama"))


def test_settings_are_saved_in_the_file_that_is_read_when_it_moves_the_data_folder(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("REPROBOT_DATA_DIR", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"dummy\n")))
    for name in ("reprobot", "moved"):
        (tmp_path / name).mkdir()
    (tmp_path / "reprobot/.env").write_text(f"REPROBOT_DATA_DIR={tmp_path}/moved\n")

    set_up_model(None)

    assert reveal(Settings.load().anthropic_api_key) == "dummy"
