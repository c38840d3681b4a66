import pytest

from sandbox import SandboxUnavailable
from sandbox.host.package_mirrors import read_mirrors, without_credentials


def settings(home, files, **environ):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    return read_mirrors({"XDG_CONFIG_DIRS": str(home / "site"), **environ}, home)


def test_the_environment_beats_the_users_file_which_beats_the_sites(tmp_path):
    files = {
        "site/pip/pip.conf": "[global]\ntimeout = 1\nretries = 1\ntrusted-host = site",
        ".config/pip/pip.conf": "[global]\ntimeout = 2\n[install]\ntrusted-host =\n  a\n  b",
    }
    env = settings(tmp_path, files, PIP_TIMEOUT="3").env
    assert (env["PIP_TIMEOUT"], env["PIP_RETRIES"], env["PIP_TRUSTED_HOST"]) == ("3", "1", "a b")


def test_pips_file_is_found_where_macos_keeps_it(tmp_path):
    files = {"Library/Application Support/pip/pip.conf": "[global]\nindex-url = https://a.example"}
    assert settings(tmp_path, files).env["PIP_INDEX_URL"] == "https://a.example"


def test_mirrors_come_through_and_their_credentials_do_not(tmp_path):
    files = {
        ".config/uv/uv.toml": """
            native-tls = true
            publish-url = "https://publish.example/SECRET"
            index = [
                {url = "https://me:SECRET@uv.example/simple", default = true},
                {url = "https://extra.example/simple?token=SECRET"},
            ]
        """,
        ".npmrc": "@a-b:registry=https://npm.example/\n_auth=SECRET\nregistry=https://${SECRET}/",
        ".pip/pip.conf": "[global]\nclient-cert = /SECRET\nproxy = me:SECRET@proxy",
    }
    environ = {"UV_INDEX_X_PASSWORD": "SECRET", "NPM_TOKEN": "SECRET", "NPM_CONFIG_CAFILE": "ca"}
    mirrors = settings(tmp_path, files, **environ)
    assert "SECRET" not in repr(mirrors)
    assert mirrors.hosts >= {"uv.example", "extra.example", "npm.example"}
    assert mirrors.env.items() >= {
        ("UV_NATIVE_TLS", "true"),
        ("UV_DEFAULT_INDEX", "https://uv.example/simple"),
        ("UV_INDEX", "https://extra.example/simple"),
        ("npm_config_@a-b:registry", "https://npm.example/"),
        ("npm_config_cafile", "ca"),
    }


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("https://token@a/x https://me:p@ss@b/", "https://a/x https://b/"),
        ("https://me:pa/ss@a/", "https://a/"),
        ("https://a,https://me:pw@b|direct", "https://a,https://b|direct"),
        ("https://a:8080/@scope/", "https://a:8080/@scope/"),
    ],
)
def test_every_form_of_login_is_taken_out_of_a_url(text, clean):
    assert without_credentials(text) == clean


def test_an_index_on_disk_brings_the_files_beside_it(tmp_path):
    index = f"file://{tmp_path}/an%20index/simple"
    mirrors = settings(tmp_path, {"an index/simple/index.html": ""}, PIP_INDEX_URL=index)
    assert tmp_path / "an index" in mirrors.paths


def test_a_broken_file_is_named_and_not_quoted(tmp_path):
    with pytest.raises(SandboxUnavailable, match=r"pip\.conf cannot be read") as raised:
        settings(tmp_path, {".pip/pip.conf": "index-url = https://me:SECRET@a"})
    assert "SECRET" not in str(raised.value)
