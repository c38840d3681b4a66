import subprocess
import tomllib

from bot.languages.python.guest.install_uv import launcher, pip_settings, uv_config


def test_pips_settings_become_uvs_in_pips_order_of_rank(tmp_path):
    listing = f"""\
:env:.index-url='https://chosen.invalid/simple?a=b'
global.index-url='https://outranked.invalid/simple'
global.extra-index-url='\\nhttps://extra.invalid/simple\\nfile://{tmp_path}/absent'
global.trusted-host='chosen.invalid'
install.find-links='{tmp_path} {tmp_path}/absent'
download.no-index='true'
"""
    assert tomllib.loads(uv_config(pip_settings(listing))) == {
        "allow-insecure-host": ["chosen.invalid"],
        "pip": {
            "index-url": "https://chosen.invalid/simple?a=b",
            "extra-index-url": ["https://extra.invalid/simple"],
            "find-links": [str(tmp_path)],
            "index-strategy": "unsafe-best-match",
        },
    }


def test_pips_certificate_reaches_uv_unless_uv_has_its_own(tmp_path):
    program = tmp_path / "tools/uv/bin/uv"
    program.parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\nprintf %s "$SSL_CERT_FILE|$2"')
    program.chmod(0o755)
    command = ["/bin/sh", "-c", launcher({"cert": "/our $ca.pem"}), "uv", "pip", "a b"]
    for env, expected in [({}, "/our $ca.pem|a b"), ({"SSL_CERT_FILE": "/uv.pem"}, "/uv.pem|a b")]:
        assert (
            subprocess.check_output(command, env={"HOME": tmp_path, **env}, text=True) == expected
        )


def test_an_old_date_still_gets_build_backends_that_can_install_in_place():
    old, recent = (tomllib.loads(uv_config({}, day))["pip"] for day in ("2019-01-31", "2024-01-31"))

    assert old["exclude-newer-package"]["setuptools"].startswith("2022-10")
    assert "exclude-newer-package" not in recent
