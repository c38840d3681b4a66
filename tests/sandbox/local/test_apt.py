import pytest

from sandbox.local.apt import apt_files

SECRET = "canary77e1"
PLAIN = "http://mirror.example:3142/debian-security"


def copied(etc, files):
    for name, text in files.items():
        (etc / name).parent.mkdir(exist_ok=True)
        (etc / name).write_text(text)
    return b"".join(apt_files(etc).values()).decode()


@pytest.mark.parametrize(
    "url",
    [
        f"https://me:{SECRET}@paid.example/debian",
        f"https://paid.example/debian?token={SECRET}",
        f"https://paid.example/{SECRET}/debian",
    ],
)
def test_a_source_that_may_hold_a_credential_is_left_out(tmp_path, url):
    files = {
        "sources.list": f"deb {url} stable main\n# {SECRET}\ndeb {PLAIN} one main # {SECRET}\n",
        "sources.list.d/a.sources": f"URIs: {url}\nSuites: paid\n\nURIs: {PLAIN}\nSuites: two\n",
    }

    text = copied(tmp_path, files)

    assert f"deb {PLAIN} one main\n" in text
    assert f"URIs: {PLAIN}\nSuites: two\n" in text
    assert SECRET not in text
    assert "paid" not in text


def test_only_harmless_settings_are_copied(tmp_path):
    files = {
        "sources.list": f"deb {PLAIN} stable main\n",
        "auth.conf": f"machine paid.example login me password {SECRET}",
        "apt.conf.d/1": f'Acquire::http::Proxy "http://me:{SECRET}@proxy";\nAcquire::Retries "3";',
    }

    text = copied(tmp_path, files)

    assert 'Acquire::Retries "3";' in text
    assert SECRET not in text


def test_a_system_without_apt_has_nothing_to_copy(tmp_path):
    assert apt_files(tmp_path / "absent") == {}
