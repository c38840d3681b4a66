"""Tests that the files in deploy/ name only what exists. No container or service is started."""

import configparser
import json
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import typer.main
import yaml

from bot.cli.main import app
from bot.config import Config
from bot.languages.cpp import recipe as cmake
from bot.languages.go import recipe as go
from bot.languages.java import recipe as maven
from bot.languages.javascript import recipe as javascript
from bot.languages.rust import recipe as rust
from bot.service.workers.retry import WIND_DOWN_SECONDS
from bot.settings import Settings, variable

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def read(name):
    return (DEPLOY / name).read_text().replace("\\\n", "")


def services():
    return yaml.safe_load(read("compose.yml"))["services"]


def unit():
    parser = configparser.ConfigParser(strict=False, interpolation=None)
    parser.read_string(read("reprobot.service"))
    return parser["Service"]


def options_of(line):
    """Parse a command line as `reprobot` would, raising for an unknown command or option."""
    name, *arguments = line
    return typer.main.get_command(app).commands[name].make_context(name, arguments).params


def test_the_proxy_and_the_health_check_reach_the_port_that_serve_listens_on():
    image = options_of(json.loads(re.search(r"(?m)^CMD (.*)", read("Dockerfile"))[1]))
    assert image["host"] == "0.0.0.0"
    assert services()["caddy"]["environment"]["UPSTREAM"] == f"serve:{image['port']}"
    assert f"HTTPConnection('127.0.0.1', {image['port']})" in read("Dockerfile")

    own = options_of(shlex.split(unit()["ExecStart"])[1:])
    assert f"{{$UPSTREAM:{own['host']}:{own['port']}}}" in read("Caddyfile")
    assert options_of(services()["worker"]["command"]) == {}


def test_every_setting_that_is_named_exists():
    files = (path for path in DEPLOY.rglob("*") if path.is_file() and path.suffix != ".pyc")
    texts = [path.read_text() for path in files if path.name != ".env"]
    named = set(re.findall(r"\bREPROBOT_\w+", "\n".join(texts)))
    assert "REPROBOT_DATABASE_URL" in named
    assert named <= set(map(variable, Settings.model_fields))


def test_the_image_is_built_from_all_that_the_wheel_needs_and_nothing_else():
    manifest = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = manifest["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {*wheel["packages"], *wheel["force-include"], manifest["project"]["readme"]}
    rules = re.findall(r"(?m)^[^#\n].*", (ROOT / ".dockerignore").read_text())
    let_in = {rule[1:] for rule in rules if rule.startswith("!")}

    assert rules[0] == "*"
    assert let_in == needed | {"LICENSE", "pyproject.toml", "requirements"}
    locks = re.findall(r"requirements/\w+\.txt", read("Dockerfile"))
    assert [path for path in (*let_in, *locks) if not (ROOT / path).exists()] == []


def test_a_stopped_process_has_time_to_hand_its_runs_over():
    given = [services()[name]["stop_grace_period"].rstrip("s") for name in ("serve", "worker")]
    assert min(map(int, [*given, unit()["TimeoutStopSec"]])) >= 2 * WIND_DOWN_SECONDS


def test_only_the_proxy_is_published_and_no_password_has_a_default():
    assert [name for name, service in services().items() if "ports" in service] == ["caddy"]
    assert set(re.findall(r"\$\{POSTGRES_PASSWORD(..)", read("compose.yml"))) == {":?"}


@pytest.mark.parametrize(
    ("ecosystem", "files"),
    [
        (go, {"go.mod": "module m"}),
        (rust, {"Cargo.toml": '[package]\nname = "m"'}),
        (cmake, {"CMakeLists.txt": "project(m)", "m.cpp": ""}),
        (maven, {"pom.xml": "<project/>"}),
        (javascript, {"package.json": '{"scripts": {"test": "node --test"}}', "a.test.js": ""}),
    ],
)
def test_the_templates_build_tries_every_program_that_a_recipe_needs(ecosystem, files):
    needs = ecosystem.detect(files, Config()).needs
    tried = re.findall(r"(\S+) (?:--)?version\b", read("e2b.Dockerfile").partition("env -i")[2])
    assert needs
    assert set(needs) <= set(tried)


def test_the_template_keeps_systemd_from_mounting_tmp_in_memory():
    as_root = read("e2b.Dockerfile").partition("\nUSER ")[0]
    assert "ln -sf /dev/null /etc/systemd/system/tmp.mount" in as_root


def validate(program, *arguments, folder, **env):
    if not (found := shutil.which(program)):
        pytest.skip(f"{program} is not installed")
    env = {"HOME": str(folder), "PATH": "/usr/bin:/bin", **env}
    done = subprocess.run([found, *arguments], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_systemd_knows_every_line_of_the_unit_and_its_drop_in(tmp_path):
    text = read("reprobot.service").replace("/opt/reprobot/bin/reprobot", "/bin/true")
    file = tmp_path / "reprobot.service"
    file.write_text(f"{text}\n{read('e2b-only.conf')}")
    done = validate("systemd-analyze", "verify", str(file), folder=tmp_path)
    assert "reprobot.service" not in done.stderr  # an unknown line is only a warning


def test_caddy_takes_the_caddyfile(tmp_path):
    file = str(DEPLOY / "Caddyfile")
    done = validate("caddy", "adapt", "--config", file, folder=tmp_path, DOMAIN="bot.example.org")
    assert (
        "request>uri" in json.loads(done.stdout)["logging"]["logs"]["default"]["encoder"]["fields"]
    )


def test_compose_takes_its_file(tmp_path):
    shutil.copy(DEPLOY / "compose.yml", tmp_path)
    (tmp_path / ".env").write_text("DOMAIN=bot.example.org\nPOSTGRES_PASSWORD=abc\nWORKERS=3\n")
    done = validate("docker-compose", "config", folder=tmp_path)
    assert yaml.safe_load(done.stdout)["services"]["worker"]["deploy"]["replicas"] == 3
