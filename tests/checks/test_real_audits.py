"""Tests of the real audit tools, against a loopback server and never a public service."""

import json
import shutil
import subprocess
import zipfile
from dataclasses import replace

import pytest

from bot.checks.audit import audit, with_audit
from bot.domain.events import MaintainerMessage, Proved
from bot.git import Mirror, Remote
from bot.languages.dependencies import FILE_RULES
from bot.languages.detect import find_recipe, read_config
from bot.workspace import Workspace
from sandbox.unconfined import UnconfinedProvider
from standins.claude import call
from standins.server import serve
from tests import calc
from tests.checks.advisories import NEEDS, Advisories
from tests.repos import Repo
from tests.run.conftest import play  # noqa: F401

pytestmark = [pytest.mark.anyio, pytest.mark.runners]

CONFIG = ".github/reprobot.yml"


@pytest.fixture
def service():
    service = Advisories()
    with serve(service.app) as service.url:
        yield service


@pytest.fixture
def set_up(tmp_path, run_context):
    async def set_up(files, change, adapt=lambda recipe: recipe):
        folder = tmp_path / str(len(run_context.journal.events))
        repo = Repo(folder / "project", files)
        mirror = await Mirror.open(folder / "mirror")
        base = await mirror.fetch(Remote(str(repo.path)), "HEAD")
        repo.commit(change)
        tree = await mirror.tree(await mirror.fetch(Remote(str(repo.path)), "HEAD"))
        recipe = adapt(await find_recipe(mirror, tree, await read_config(mirror, base)))
        recipe = await with_audit(recipe, mirror, base, tree)
        provider = UnconfinedProvider(folder / "sandboxes")
        return await Workspace.prepare(
            provider,
            mirror,
            base,
            recipe,
            run_context,
            rules=FILE_RULES,
            repository="a",
            manifests=tree,
        )

    return set_up


def said(check):
    return sorted((f.path, f.line, f.message.partition(" has a known")[0]) for f in check.findings)


@pytest.fixture
def python_project(tmp_path, service):
    wheels = tmp_path / "wheels"
    wheels.mkdir()
    for name, version in ((name, version) for name in NEEDS for version in ("1.0.0", "2.0.0")):
        with zipfile.ZipFile(wheels / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            needs = "".join(f"Requires-Dist: {n}=={v}\n" for n, v in NEEDS[name].items())
            info = f"{name}-{version}.dist-info"
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
            wheel.writestr(f"{name}.py", "from operator import add\n")
            wheel.writestr(f"{info}/METADATA", metadata)
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", "")
    env = {"PIP_AUDIT_VULNERABILITY_SERVICE": "osv", "PIP_AUDIT_OSV_URL": f"{service.url}/v1/query"}
    return {
        CONFIG: json.dumps({"env": env, "review": False}),
        "requirements.txt": f"--no-index\n--find-links {wheels}\nold==1.0.0\n",
    }


async def test_a_scripted_model_is_told_of_a_vulnerability_and_fixes_it(
    play,  # noqa: F811
    python_project,
    journal,
):
    async def go_on(outcome, *script):
        assert outcome.reason.code == "approve_dependency"
        await journal.append(MaintainerMessage(key=outcome.reason.detail, approval=outcome.reason))
        return await play(script)

    def edit(path, old, new):
        return call("edit", path=path, old=old, new=new)

    use = edit("calc.py", "a - b", "__import__('leaky').add(a, b)")
    need = edit("requirements.txt", "old==1.0.0", "old==1.0.0\nleaky==1.0.0")
    mend = edit("requirements.txt", "leaky==1.0.0", "leaky==2.0.0")

    first = await play([calc.RED, use + need + calc.submit()], files=python_project)
    second = await go_on(first.outcome, calc.submit(), mend + calc.submit())
    last = await go_on(second.outcome, calc.submit())

    assert "requirements.txt:4" in second.sent_to_model[-1]
    assert (
        "leaky 1.0.0 has a known vulnerability: A hole in leaky (TEST-3)"
        in second.sent_to_model[-1]
    )
    assert "Fixed in 2.0.0" in second.sent_to_model[-1]
    assert "hole in old" not in second.sent_to_model[-1]
    [check] = [each for each in last.outcome.proof.checks if each.name == "audit"]
    assert (last.outcome.kind, check.findings, check.not_run) == ("proved", (), "")
    assert len({each.tree for each in journal.view.all(Proved)}) == 2


@pytest.mark.parametrize("is_down", [False, True])
async def test_pip_audit_follows_a_given_set_up(set_up, python_project, service, is_down):
    service.is_down = is_down
    config = json.loads(python_project[CONFIG]) | {"setup": ["pip install -r requirements.txt"]}
    change = {"requirements.txt": python_project["requirements.txt"] + "outer==1.0.0\n"}

    check = await audit(
        await set_up(calc.FILES | python_project | {CONFIG: json.dumps(config)}, change)
    )

    if is_down:
        assert check.not_run.startswith("pip-audit: it exited with 1: ")
        assert "403" in check.not_run
    else:
        assert said(check) == [("requirements.txt", 4, "inner 1.0.0, a dependency of outer,")]
        assert check.not_run == ""


@pytest.mark.parametrize("installer", ["npm", "pnpm@10.18.0", "yarn@3.8.7", "yarn@4.9.1"])
async def test_a_javascript_audit_blames_only_what_is_new(set_up, service, installer):
    def manifest(**more):
        pinned = {"packageManager": installer} if "@" in installer else {}
        needs = {"old": "1.0.0"} | more
        text = {"dependencies": needs, "scripts": {"test": "node --test"}} | pinned
        return {"package.json": json.dumps(text, indent=2)}

    def adapt(recipe):
        """Make set-up install only the package manager from the real registry."""
        real = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()
        setup = [f"{c} --registry={real}" if "--global" in c else c for c in recipe.setup]
        return replace(recipe, setup=tuple(setup))

    env = {"npm_config_registry": service.url, "YARN_UNSAFE_HTTP_WHITELIST": "127.0.0.1"}
    env["YARN_ENABLE_TELEMETRY"] = "0"
    files = manifest() | {CONFIG: json.dumps({"env": env}), "a.test.js": ""}
    change = manifest(outer="1.0.0", leaky="1.0.0")
    expected = [
        ("package.json", 4, "inner 1.0.0, a dependency of outer,"),
        ("package.json", 5, "leaky 1.0.0"),
    ]

    check = await audit(await set_up(files, change, adapt))
    assert (said(check), check.not_run) == (expected, "")

    name = {"n": "package-lock.json", "p": "pnpm-lock.yaml", "y": "yarn.lock"}[installer[0]]
    workspace = await set_up(files, manifest(old="2.0.0"), adapt)
    check = await audit(workspace)
    assert (check.findings, check.not_run) == ((), "")

    # With a lock file, which the change leaves behind.
    async with (await set_up(files, manifest(leaky="2.0.0"), adapt)).checkout() as checkout:
        files[name] = await checkout.sandbox.read(f"{checkout.root}/{name}")
    check = await audit(await set_up(files | manifest(leaky="2.0.0"), change, adapt))
    assert (said(check), check.not_run) == (expected, "")

    service.is_down = True
    check = await audit(await set_up(files, change, adapt))
    assert not check.findings
    assert "audit: it exited with 1" in check.not_run


@pytest.mark.skipif(not shutil.which("cargo-audit"), reason="cargo-audit is not installed")
async def test_cargo_audit_blames_only_what_is_new(set_up, tmp_path):
    head = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n'
    files = {
        "Cargo.toml": head.format("a") + 'old = "1"\n',
        "src/lib.rs": "",
        ".cargo/config.toml": "[source]\ncrates-io.replace-with = 'v'\nv.directory = 'vendor'\n",
        ".cargo/audit.toml": (
            f"[database]\npath = '{tmp_path}/db'\nfetch = false\nstale = true\n"
            "[yanked]\nenabled = false\nupdate_index = false\n"
        ),
    }
    advisories = {}
    for number, name in enumerate(("old", "inner", "outer"), 1):
        files[f"vendor/{name}/Cargo.toml"] = head.format(name) + 'inner = "1"' * (name == "outer")
        files[f"vendor/{name}/src/lib.rs"] = ""
        files[f"vendor/{name}/.cargo-checksum.json"] = '{"files": {}}'
        label, patched = f"RUSTSEC-2020-000{number}", ">=1" if name == "outer" else ">=2"
        advisories[f"crates/{name}/{label}.md"] = (
            f'```toml\n[advisory]\nid = "{label}"\npackage = "{name}"\ndate = "2020-01-01"\n'
            f'[versions]\npatched = ["{patched}"]\n```\n\n# A hole in {name}\n\nMade up.\n'
        )
    Repo(tmp_path / "db", advisories)

    check = await audit(await set_up(files, {"Cargo.toml": files["Cargo.toml"] + 'outer = "1"\n'}))

    assert check.not_run == ""
    assert said(check) == [("Cargo.toml", 7, "inner 1.0.0, a dependency of outer,")]
