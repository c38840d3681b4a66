"""Tests of choosing an audit, parsing its report and attributing its findings to a change.

test_real_audits.py runs the tools themselves.
"""

import json
from dataclasses import replace

import pytest

from bot.checks.audit import DependencyChange, audit, auditors, with_audit
from bot.config import parse_config
from bot.git import Mirror, Remote
from bot.languages.base.audit import Advisory, AuditReport, InstalledPackage, NoReport, SavedAudit
from bot.languages.base.pypi import install
from bot.languages.dependencies import FILE_RULES
from bot.languages.detect import recipe_for
from bot.languages.javascript.audit import NpmAudit
from bot.languages.python.audit import PipAudit
from bot.languages.rust.audit import CargoAudit
from bot.workspace import Recipe, Workspace
from sandbox.unconfined import UnconfinedProvider
from tests.repos import Repo

PYTHON = {"requirements.txt": "old\n", "test_a.py": ""}
NODE = {"package.json": '{"scripts": {"test": "node --test"}}', "a.test.js": ""}
LOCK = '[[package]]\nname = "{}"\nversion = "{}"\n'


@pytest.mark.parametrize(
    ("files", "config", "path", "wanted"),
    [
        (PYTHON, "", "requirements.txt", [("pip-audit", ".")]),
        (PYTHON, "setup: [poetry install]", "poetry.lock", [("pip-audit", ".")]),
        (PYTHON, "setup: [pipenv sync]", "Pipfile.lock", [("pip-audit", ".")]),
        (PYTHON, "setup: [pdm sync]", "pdm.lock", [("pip-audit", ".")]),
        (PYTHON, "setup: [make deps]", "requirements.txt", []),
        (PYTHON, "", "package.json", []),
        (NODE, "", "package.json", [("npm audit", ".")]),
        (NODE, "", "examples/package.json", []),
        (NODE | {"yarn.lock": ""}, "", "yarn.lock", [("yarn audit", ".")]),
        (NODE, "setup: ['cd web && pnpm i']", "web/package.json", [("pnpm audit", "web")]),
        (NODE, "setup: [npm install -g bun, bun install]", "package.json", []),
        ({"go.mod": "module a\n"}, "", "go.mod", []),
    ],
)
def test_only_what_a_known_installer_installs_is_audited(files, config, path, wanted):
    recipe = recipe_for(files, parse_config(config.encode()))
    recipe = replace(recipe, setup=(*recipe.setup, install("ruff", ["ruff"])))
    assert [(each.name, each.folder) for each in auditors(recipe, [path])] == wanted


def blame(before, after, installed, skipped=()):
    """Attribute findings to a change, where every installed package has an advisory."""
    packages = [
        InstalledPackage(name=n, version="1", needs=needs) for n, needs in installed.items()
    ]
    report = AuditReport([Advisory(name, "1", "") for name in installed], list(skipped))
    change = DependencyChange(PipAudit("pip"), before, after, packages)
    found = {text.split()[0]: (path, line) for path, line, text in change.findings(report)}
    return found, change.unaudited(report)


def test_pipenvs_files_say_what_is_new():
    def files(*names):
        locked = {"_meta": {"hash": {}}, "default": {name: {"version": "==1"} for name in names}}
        return {"Pipfile": f'[packages]\n{names[-1]} = "*"\n', "Pipfile.lock": json.dumps(locked)}

    installed = {"old": [], "inner": [], "new": []}
    found, unaudited = blame(files("old"), files("old", "inner", "new"), installed)

    assert (found["new"], found["inner"][0]) == (("Pipfile", 2), "Pipfile.lock")
    assert ("old" in found, unaudited) == (False, [])


def test_without_a_lock_file_what_only_the_new_requirement_brings_is_new():
    needs = ["shared", "inner>=1", "socks; extra == 'net'", "pytest; extra == 'test'"]
    installed = {"old": ["shared"], "My_New": needs}
    installed |= {name: [] for name in ("shared", "inner", "socks", "pytest")}
    after = {"requirements.txt": "old  # not my-new\nmy.new[net]>=1\n"}

    found, unaudited = blame({"requirements.txt": "old  # not my-new\n"}, after, installed)

    assert found == dict.fromkeys(("my-new", "inner", "socks"), ("requirements.txt", 2))
    assert unaudited == []


def test_with_a_lock_file_a_package_is_new_if_its_version_is():
    before = {"uv.lock": LOCK.format("old", 1) + LOCK.format("moved", 0)}
    after = {"uv.lock": LOCK.format("old", 1) + LOCK.format("moved", 1)}
    found = blame(before, after, {"old": [], "moved": [], "pip": []})
    assert found == ({"moved": ("uv.lock", 5)}, [])


def test_a_requirement_that_was_not_looked_up_is_not_called_clean():
    after = {"requirements.txt": "absent\nother==2\nprivate\n"}
    _, unaudited = blame({"requirements.txt": ""}, after, {"other": [], "private": []}, ["private"])
    assert unaudited == ["absent", "other", "private"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("package-lock.json", '{"dependencies": {"@s/a": {"version": "1.2.3"}}}'),
        ("pnpm-lock.yaml", "packages:\n  /@s/a/1.2.3_react@18.0.0:\n    dev: false\n"),
        ("pnpm-lock.yaml", "snapshots:\n  '@s/a@1.2.3(react@18.0.0)': {}\n"),
        ("yarn.lock", '"@s/a@^1", "@s/a@^1.2":\r\n  version "1.2.3"\r\n'),
        ("yarn.lock", '"b@npm:@s/a@^1":\n  version: 1.2.3\n'),
    ],
)
def test_each_form_of_lock_file_is_read(path, text):
    assert set(NpmAudit("npm").pins(path, text)) == {("@s/a", "1.2.3")}


def test_yarn_1_is_read():
    """Parse a report modelled on Yarn 1's source, since it can query only its own registry."""
    advisory = {"module_name": "a", "title": "A\nhole", "url": "u", "vulnerable_versions": "<2"}
    advisory["findings"] = [{"version": "1.0.0"}]
    rows = [{"type": "auditAdvisory", "data": {"advisory": advisory}}, {"type": "auditSummary"}]
    saved = SavedAudit(installed=[], exit_code=8, output="\n".join(map(json.dumps, rows)))
    assert NpmAudit("yarn").read_report(saved).advisories == [
        Advisory("a", "1.0.0", "A hole (u, affects <2).")
    ]


@pytest.mark.parametrize(
    "auditor", [PipAudit("pip"), *map(NpmAudit, ["npm", "pnpm", "yarn"]), CargoAudit("cargo")]
)
@pytest.mark.parametrize(("output", "code"), [("", 1), ("<html>", 0), ("{}", 0), ("[1]", 0)])
def test_nonsense_is_no_report(auditor, output, code):
    with pytest.raises(NoReport):
        auditor.read_report(SavedAudit(installed=[], exit_code=code, output=output))


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("#!/nowhere", "it is not installed"),
        (
            "#!/bin/sh\necho No http://me:word@127.0.0.1/token/x >&2; exit 3",
            "it exited with 3: No http://127.0.0.1",
        ),
    ],
)
async def test_a_broken_audit_fails_no_set_up_and_is_not_run(tmp_path, run_context, program, cause):
    repo = Repo(tmp_path / "project", {"Cargo.toml": "", "go.mod": ""})
    mirror = await Mirror.open(tmp_path / "mirror")
    base = await mirror.fetch(Remote(str(repo.path)), "HEAD")
    repo.commit({"Cargo.toml": "[dependencies]\na = '1'\n", "go.mod": "require a v1.0.0\n"})
    tree = await mirror.tree(await mirror.fetch(Remote(str(repo.path)), "HEAD"))
    recipe = Recipe(
        setup=("chmod +x ~/bin/*", "cargo fetch"),
        env={"PATH": "$HOME/bin:/usr/bin:/bin"},
        tools={"bin/cargo": "#!/bin/sh", "bin/cargo-audit": program},
    )
    assert await with_audit(recipe, mirror, base, await mirror.tree(base)) == recipe
    recipe = await with_audit(recipe, mirror, base, tree)
    provider = UnconfinedProvider(tmp_path / "sandboxes")
    workspace = await Workspace.prepare(
        provider,
        mirror,
        base,
        recipe,
        run_context,
        rules=FILE_RULES,
        repository="a",
        manifests=tree,
    )

    check = await audit(workspace)

    assert (
        check.not_run == f"cargo-audit: {cause}; no audit is known for how set-up installs go.mod"
    )
    assert await audit(replace(workspace, disposable=False)) is None
