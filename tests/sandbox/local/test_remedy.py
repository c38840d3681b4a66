import sys

import pytest

from sandbox import CLOSED, SandboxUnavailable
from sandbox.local import LocalProvider, provider
from sandbox.local.remedy import System, to_install, to_start

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("system", "advice"),
    [
        (System(families=("ubuntu", "debian")), "sudo apt install bubblewrap"),
        (System(families=("rocky", "rhel", "fedora")), "sudo dnf install bubblewrap"),
        (System(families=("unheard-of",)), "the package `bubblewrap`"),
        (System(platform="darwin"), "Linux only"),
    ],
)
def test_installing_is_explained_for_the_system(system, advice):
    assert advice in to_install(system)
    assert "E2B_API_KEY" in to_install(system)
    assert "--sandbox container" in to_install(system)


@pytest.mark.parametrize(
    ("system", "advice"),
    [
        (System(apparmor_restricts=True), "apparmor_parser"),
        (System(container=True, root=True), "seccomp=unconfined"),
        (System(root=True), "ordinary user"),
        (System(disabled_sysctl="user.max_user_namespaces=15000"), "sudo sysctl user.max"),
    ],
)
def test_each_obstacle_has_its_own_remedy(system, advice):
    assert advice in to_start(system)
    assert advice not in to_start(System())


@pytest.mark.parametrize("version", [None, "0.4.1"])
async def test_the_probe_asks_for_a_missing_or_ancient_bubblewrap(tmp_path, monkeypatch, version):
    if version:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\necho bubblewrap {version}")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxUnavailable, match=r"needs bubblewrap 0\.5") as raised:
        await LocalProvider(tmp_path / "root").probe()
    assert str(raised.value).endswith(to_install(System.detect()))


@pytest.mark.skipif(sys.platform != "linux", reason="it is never tried elsewhere")
async def test_the_probe_says_why_bubblewrap_did_not_start(tmp_path, monkeypatch):
    script = '#!/bin/sh\ntest "$1" = --version && echo 0.12.0 && exit; echo refused >&2; exit 1'
    (tmp_path / "bwrap").write_text(script)
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxUnavailable, match=r"did not start: (refused|root could)") as raised:
        await LocalProvider(tmp_path / "root").probe()
    assert str(raised.value).endswith(to_start(System.detect()))


@pytest.mark.anyio
async def test_a_file_that_is_replaced_while_it_is_bound_costs_only_another_start(
    tmp_path, monkeypatch
):
    complaint = "bwrap: Can't bind mount /tmp/72 on /var/lib/dpkg/status: No such file or directory"
    complaints, supervise = [complaint] * 2, provider.supervise

    def unlucky(command, *arguments, **options):
        failing = complaints and ["sh", "-c", 'echo "$0"; exit 1', complaints.pop()]
        return supervise(failing or command, *arguments, **options)

    monkeypatch.setattr(provider, "supervise", unlucky)
    async with LocalProvider(tmp_path).start(CLOSED) as sandbox:
        assert (await sandbox.run("echo up", timeout=60)).output == "up\n"
    assert complaints == []
