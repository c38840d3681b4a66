import io
import stat

import pytest
from dotenv import dotenv_values
from hypothesis import given
from hypothesis import strategies as st

from bot.cli.setup.saving import save_settings, with_settings
from bot.settings import Settings

THEIRS = "# Zoë's notes\n\nexport REPROBOT_MODEL='other' # for now\nOTHER=\"two\nlines\""


def test_a_replaced_value_stays_as_a_comment_and_the_rest_is_untouched():
    text = f'{THEIRS}\n\nA="old\nB=inside"\nSAME=1\nA=older'
    assert with_settings(text, {"A": "new", "SAME": "1"}) == (
        f'{THEIRS}\n\n# A="old\n# B=inside"\nSAME=1\n# A=older\nA=new\n'
    )


@given(st.text(st.sampled_from("a '\"\\#$={}\né"), min_size=1))
def test_any_value_is_read_back_as_it_was(value):
    text = with_settings(with_settings("", {"A": value + "x"}), {"A": value, "B": "b"})
    assert dotenv_values(stream=io.StringIO(text), interpolate=False) == {"A": value, "B": "b"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_keeps_its_settings_and_a_copy(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("REPROBOT_DATA_DIR", str(tmp_path))
    original = THEIRS.replace("\n", "\r\n").encode(encoding)
    (tmp_path / ".env").write_bytes(original)

    save_settings(app_id="7")

    assert (Settings.load().model, Settings.load().app_id) == ("other", "7")
    assert (tmp_path / ".env").read_text().startswith(THEIRS)
    assert [path.read_bytes() for path in tmp_path.glob(".env.before-*")] == [original]
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


def test_a_link_stays_a_link(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROBOT_DATA_DIR", str(tmp_path))
    (tmp_path / "real").write_text("A=1\n")
    (tmp_path / ".env").symlink_to("real")
    save_settings(app_id="7")
    assert (tmp_path / "real").read_text() == "A=1\nREPROBOT_APP_ID=7\n"
