import os
import shutil
import sys
from pathlib import Path

import pytest

from sandbox import CLOSED, OPEN, Network, SandboxUnavailable
from sandbox.limits import ResourceLimits
from sandbox.local import LocalProvider
from tests.sandbox.support import (
    PRIVATE,
    FakeInternet,
    fetch,
    needs_bubblewrap,
    processes_named,
    web_server,
)

pytestmark = [pytest.mark.anyio, needs_bubblewrap]

SECRET = "canary-77e1"
MIB = 1 << 20
SCRIPT = "#!/bin/sh\n"
OPERATORS_FILES = {
    "home/.ssh/id": SECRET,
    "home/.local/bin/deploy": f"{SCRIPT}TOKEN={SECRET}",
    "home/.npmrc": f"//mirror.example/:_authToken={SECRET}\nregistry=https://mirror.example/",
    "home/.config/pip/pip.conf": f"""
[global]
index-url = http://me:{SECRET}@mirror.example/simple
constraint = ~/pins.txt
find-links = ~/wheels
""",
    "home/pins.txt": f"--index-url https://me:{SECRET}@mirror.example/\nsix<2",
    "home/wheels/one.whl": "a wheel",
    "home/.toolenv/bin/toolenv": f'{SCRIPT}echo "$HOME/.toolenv/versions/1.0/bin/$2"',
    "home/.toolenv/shims/go": f"{SCRIPT}exit 1",
    "home/.toolenv/versions/1.0/bin/go": f'{SCRIPT}cat "${{0%/*}}/../pkg/tool/version"',
    "home/.toolenv/versions/1.0/pkg/tool/version": "go of the operator",
    "home/.toolenv/versions/1.0/etc/npmrc": SECRET,
    "home/.toolenv/versions/1.0/data/reprobot.db": SECRET,
    "home/project/bin/tool": f"{SCRIPT}echo a loose tool",
    "home/project/bin/.env": SECRET,
    "home/project/lib/settings": SECRET,
}


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    """Make an operator's home folder, with toolchains, mirrors and secrets."""
    top = tmp_path_factory.mktemp("operator")
    for name, text in OPERATORS_FILES.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
        (top / name).chmod(0o755 if text.startswith(SCRIPT) else 0o644)
    shutil.copy("/bin/echo", top / "home/.local/bin/echo")
    (top / "home").chmod(0o700)
    return top / "home"


@pytest.fixture(scope="module")
def provider(operator, request):
    mine = [operator / each for each in (".local/bin", ".toolenv/shims", "project/bin")]
    path = [*mine, Path(sys.prefix, "bin"), Path(shutil.which("bwrap")).parent]
    with web_server() as mirror, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("PIP_", "XDG_"))]:
            patch.delenv(name)
        patch.setenv("HOME", str(operator))
        patch.setenv("PATH", os.pathsep.join(map(str, path)))
        provider = LocalProvider(
            operator / ".toolenv/versions/1.0/sandboxes",
            hidden=[operator / ".toolenv/versions/1.0/data"],
            limits=ResourceLimits(processes=300, memory=256 * MIB, file_size=MIB),
            internet=FakeInternet({"mirror.example": PRIVATE}, {80: mirror.server_port}),
            overlay=getattr(request, "param", None),
        )
        patch.undo()
        yield provider


@pytest.fixture(scope="module", params=["empty", "from a snapshot"])
async def sandbox(provider, request):
    async with provider.start(OPEN) as shared:
        if request.param != "empty":
            await shared.snapshot("lain-on")
        yield shared


async def output(sandbox, command):
    return (await sandbox.run(command, timeout=60)).output.strip()


async def test_commands_are_not_root_inside_or_on_the_host(sandbox):
    assert await output(sandbox, "whoami; awk '/CapEff/ {print $2 + 0}' /proc/self/status") == (
        "user\n0"
    )
    mark = f"999.{os.getpid()}"
    await output(sandbox, f"sleep {mark} & until grep -q sleep /proc/$!/comm; do :; done")
    [pid] = processes_named(mark)
    assert os.stat(f"/proc/{pid}").st_uid != 0


async def test_a_commands_result_lists_the_requests_that_were_refused_it(provider):
    script = "python3 -Sc 'import sys, urllib.request as web; web.urlopen(sys.argv[1])'"
    both = f"{script} http://elsewhere.example; {script} https://elsewhere.example:8443"
    async with provider.start(Network(allow=("mirror.example",))) as sandbox:
        first, second = [await sandbox.run(each, timeout=60) for each in (both, "true")]

    assert first.blocked == ("elsewhere.example:80", "elsewhere.example:8443")
    assert second.blocked == ()


async def test_toolchains_under_a_private_home_work(sandbox, operator):
    said = await output(sandbox, "go; echo; tool; type -P echo")
    assert said == f"go of the operator\na loose tool\n{operator}/.local/bin/echo"


async def test_mirror_settings_and_the_paths_that_they_name_come_along(sandbox):
    command = (
        "echo $PIP_INDEX_URL $npm_config_registry; tail -1 $PIP_CONSTRAINT; ls $PIP_FIND_LINKS"
    )
    said = await output(sandbox, command)
    assert said == "http://mirror.example/simple https://mirror.example/\nsix<2one.whl"
    assert await fetch(sandbox, "http://mirror.example/simple") == "hello"


async def test_no_secret_of_the_operators_is_visible(provider, sandbox, operator):
    async with provider.start(CLOSED) as neighbour:
        await neighbour.write("private", SECRET.encode())
        everything = await output(
            sandbox, f"env; grep -r '' {operator} --binary-files=without-match"
        )
    assert "a wheel" in everything
    assert SECRET not in everything
    assert await output(sandbox, f"ls {operator}/.toolenv/versions/1.0/sandboxes") == ""


async def test_reprobots_own_virtualenv_and_code_are_hidden(sandbox):
    assert await output(sandbox, f"ls {sys.prefix}/pyvenv.cfg {__file__} 2>/dev/null") == ""


async def test_only_its_own_folders_can_be_written(sandbox, operator):
    places = f"/ /usr /etc /dev /run/sandbox {operator}/wheels $HOME /tmp /dev/shm"
    said = await output(sandbox, f"for p in {places}; do touch $p/x 2>&- && echo $p; done")
    assert said.split() == ["/home/user", "/tmp", "/dev/shm"]


async def test_memory_and_file_size_are_limited_for_good(sandbox):
    raise_limits = "ulimit -d unlimited; ulimit -f unlimited\n"
    assert "MemoryError" in await output(sandbox, raise_limits + "python3 -Sc 'bytes(1 << 30)'")
    fill = f"head -c {2 * MIB} /dev/zero >big; wc -c <big"
    assert (await output(sandbox, raise_limits + fill)).endswith(str(MIB))


async def test_a_process_may_reserve_more_memory_than_it_may_use(sandbox):
    assert await output(sandbox, "python3 -Sc 'print(len(bytes(1 << 29)))'") == str(1 << 29)
    use = "python3 -Sc 'import time; held = b\"x\" * (300 << 20); time.sleep(999)'"
    assert (await sandbox.run(use, timeout=20)).exit_code == 137


async def test_shared_memory_counts_against_the_limit(sandbox):
    script = """
import mmap, time
shared = mmap.mmap(-1, 300 << 20)
for page in range(0, len(shared), mmap.PAGESIZE):
    shared[page] = 1
time.sleep(999)
"""
    assert (await sandbox.run(f"python3 -Sc '{script}'", timeout=20)).exit_code == 137


async def test_a_command_stays_the_kernels_first_choice_when_memory_runs_out(sandbox):
    score = "/proc/$$/oom_score_adj"
    lower = f"echo 0 >{score}; until [ $(<{score}) = 1000 ]; do sleep 0.05; done"
    assert (await sandbox.run(lower, timeout=20)).exit_code == 0


async def test_processes_are_limited(sandbox):
    script = """
import _thread, time
_thread.stack_size(1 << 17)
for count in range(400):
    _thread.start_new_thread(time.sleep, (9,))
"""
    assert "can't start new thread" in await output(sandbox, f"python3 -Sc '{script}'")


async def test_a_command_cannot_end_or_read_the_supervisor(sandbox):
    said = await output(sandbox, "kill -KILL 1; kill -INT 1; ls /proc/1/fd /proc/$PPID/fd")
    assert said.count("Permission denied") == 2
    assert await output(sandbox, "echo alive") == "alive"


@pytest.mark.parametrize("provider", [None, False], ids=["overlay", "copy"], indirect=True)
async def test_the_host_follows_nothing_that_a_sandbox_planted(provider, operator):
    plant = f"""
    ln -s {operator}/.ssh folder; ln -s {operator}/.ssh/id file; mkfifo pipe
    mkdir -p locked/in; echo kept >locked/in/file; chmod 0 locked/in/file locked/in locked
    """
    async with provider.start(CLOSED) as first:
        assert await output(first, plant) == ""
        with pytest.raises(FileNotFoundError):
            await first.read("file")
        with pytest.raises(FileNotFoundError):
            await first.write("folder/id", b"overwritten")
        await first.snapshot("planted")
    async with provider.start(CLOSED, snapshot="planted") as copy:
        said = await output(copy, "chmod -R u+rwX locked; cat locked/in/file; readlink folder")
        assert said == f"kept\n{operator}/.ssh"
    await provider.drop_snapshot("planted")
    assert (operator / ".ssh/id").read_text() == SECRET
    assert not list(operator.rglob("locked"))


async def test_a_proxy_setting_that_cannot_be_honoured_stops_the_probe(tmp_path, monkeypatch):
    monkeypatch.setenv("https_proxy", f"socks5://me:{SECRET}@127.0.0.1:1")
    with pytest.raises(SandboxUnavailable, match="HTTPS_PROXY must be a URL") as raised:
        await LocalProvider(tmp_path).probe()
    assert SECRET not in str(raised.value)
