"""Tests that every provider keeps the promises of sandbox/protocol.py."""

import asyncio
import os
import secrets
from contextlib import ExitStack

import pytest

import standins.e2b
from sandbox import CLOSED, OPEN, Network, SandboxError, SandboxLost, client
from sandbox.container import ContainerProvider
from sandbox.e2b import E2BProvider
from sandbox.local import LocalProvider
from sandbox.protocol import FILE_BYTES, ProviderOptions
from sandbox.registry import ProviderName, provider_class
from sandbox.retry import NO_RETRY
from tests.sandbox.support import (
    PUBLIC,
    FakeInternet,
    eventually,
    fetch,
    needs_bubblewrap,
    processes_named,
    web_server,
)

pytestmark = pytest.mark.anyio

MARKS = {"local": needs_bubblewrap, "e2b": needs_bubblewrap, "container": pytest.mark.runners}
PROVIDERS = [pytest.param(name, marks=MARKS.get(name, ())) for name in map(str, ProviderName)]
CANARY = "canary-5f1d0c"


@pytest.fixture(scope="module")
def site():
    with web_server() as server:
        yield server


@pytest.fixture(scope="module", params=PROVIDERS)
def provider(request, tmp_path_factory, site):
    root = tmp_path_factory.mktemp("a root")
    names = {"allowed.example": PUBLIC, "other.example": PUBLIC}
    internet = FakeInternet(names, {80: site.server_port})
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SOME_SECRET", CANARY)
        if request.param == "local":
            yield LocalProvider(root, internet=internet)
        elif request.param == "container":
            podman = request.getfixturevalue("podman")
            yield ContainerProvider(engine=podman.program, image=podman.image, internet=internet)
        elif request.param == "e2b":
            e2b = stack.enter_context(standins.e2b.serve(root, internet=internet))
            yield E2BProvider(e2b.api_key, api_url=e2b.url, sandbox_url=e2b.url)
        else:
            options = ProviderOptions(root=root, retry=NO_RETRY, settings={})
            yield provider_class(request.param).from_options(options)


@pytest.fixture(scope="module")
async def sandbox(provider):
    async with provider.start(CLOSED) as shared:
        yield shared


async def say(sandbox, command, **options):
    result = await sandbox.run(command, timeout=60, **options)
    assert result.exit_code == 0, result.output
    return result.output.strip()


async def living(sandbox, pids):
    """Return the ids listed in the file `pids` whose processes are still running."""
    check = f"test -s {pids} && for p in $(<{pids}); do ! kill -0 $p 2>/dev/null || echo $p; done"
    return (await say(sandbox, check)).split()


async def test_the_probe_passes_and_the_toolchain_is_stable(provider):
    await provider.probe()
    assert await provider.toolchain() == await provider.toolchain() != ""


async def test_a_result_has_the_exit_code_and_both_streams_in_order(sandbox):
    result = await sandbox.run("echo one; echo two >&2; echo three; exit 7", timeout=60)
    assert (result.exit_code, result.output) == (7, "one\ntwo\nthree\n")
    assert (result.omitted, result.timed_out) == (0, False)
    assert 0 < result.seconds < 60
    assert await sandbox.read(result.log) == b"one\ntwo\nthree\n"
    assert not result.log.startswith(f"{sandbox.home}/repo")


@pytest.mark.parametrize(("command", "code"), [("kill -KILL $$", 137), ("exit 124", 124)])
async def test_a_death_or_an_odd_exit_code_is_not_a_timeout(sandbox, command, code):
    result = await sandbox.run(command, timeout=60)
    assert (result.exit_code, result.timed_out) == (code, False)


async def test_each_command_gets_a_fresh_shell_in_its_folder_with_its_variables(sandbox):
    await say(sandbox, 'mkdir "it\'s here"; export LEFT=over')
    value = "two\nlines, 'quotes', $(no) and é"
    said = await say(sandbox, 'echo "$PWD|$HOME|$LEFT|$V"', cwd="it's here", env={"V": value})
    assert said == f"{sandbox.home}/it's here|{sandbox.home}||{value}"


async def test_the_stamp_changes_only_with_a_watched_file(sandbox):
    await sandbox.write("watched", b"a\0b\0")
    commands = ["echo 1 >a", "cat a; echo 1 >c", "sleep 0.02; echo 2 >a", "touch b", "rm a"]
    stamps = [(await sandbox.run(each, timeout=30, watch="watched")).stamp for each in commands]

    assert stamps[0] == stamps[1]
    assert len(set(stamps)) == 4
    assert (await sandbox.run("rm watched", timeout=30, watch="watched")).stamp == ""


async def test_a_missing_folder_fails_the_command_and_runs_nothing(sandbox):
    result = await sandbox.run("echo ran", timeout=60, cwd="nowhere")
    assert result.exit_code == 1
    assert "nowhere: No such file" in result.output
    assert "ran\n" not in result.output


async def test_a_variable_that_cannot_be_passed_is_an_error_that_says_so(sandbox):
    with pytest.raises(SandboxError, match="null byte"):
        await sandbox.run("true", timeout=60, env={"V": "a\0b"})


async def test_the_hosts_environment_stays_out(sandbox):
    assert os.environ["SOME_SECRET"] == CANARY
    assert CANARY not in await say(sandbox, "env")


async def test_reading_standard_input_meets_its_end(sandbox):
    assert await say(sandbox, "cat; read line || echo nothing\necho next") == "nothing\nnext"


async def test_a_closed_pipe_ends_its_writer_quietly(sandbox):
    assert await say(sandbox, "yes | head -1") == "y"


async def test_a_background_process_holding_stdout_runs_on_and_may_still_write(sandbox):
    waiter = "until test -e go; do sleep 0.01; done; echo late; exec sleep 999"
    first = await sandbox.run(f"({waiter}) & echo $! >waiter; echo early", timeout=60)
    assert (first.output, first.timed_out) == ("early\n", False)
    await say(sandbox, f"touch go; until grep -q late '{first.log}'; do sleep 0.01; done")
    assert len(await living(sandbox, "waiter")) == 1


ESCAPERS = """
sleep 999 & echo $! >{0}
(trap '' TERM HUP; exec sleep 999) & echo $! >>{0}
python3 -Sc 'import os, time; os.setsid(); print(p) if (p := os.fork()) else time.sleep(999)' >>{0}
echo so far; touch {0}.ready
while :; do sleep 1; done
"""


async def test_a_timeout_keeps_the_output_and_ends_only_that_commands_processes(sandbox):
    await say(sandbox, "sleep 999 & echo $! >bystander")
    for seconds in (0.3, 2, 20):  # a busy machine needs longer to start them all
        result = await sandbox.run(ESCAPERS.format("timed"), timeout=seconds)
        if result.output:
            break
    assert (result.timed_out, result.exit_code, result.output) == (True, 124, "so far\n")
    assert await living(sandbox, "timed") == []
    assert len(await living(sandbox, "bystander")) == 1


async def test_a_cancellation_ends_the_commands_processes(sandbox):
    running = asyncio.create_task(sandbox.run(ESCAPERS.format("cancelled"), timeout=600))
    await say(sandbox, "until test -e cancelled.ready; do sleep 0.01; done")
    assert len(await living(sandbox, "cancelled")) == 3
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert await living(sandbox, "cancelled") == []


async def test_long_output_keeps_its_head_and_tail_and_is_whole_in_the_log(sandbox):
    result = await sandbox.run("seq 1000000", timeout=60, keep=1000)
    whole = "".join(f"{number}\n" for number in range(1, 1000001))
    assert result.omitted == len(whole) - 1000
    gap = f"\n[... {result.omitted} bytes omitted ...]\n"
    assert result.output == whole[:500] + gap + whole[-500:]
    assert await sandbox.read(result.log) == whole.encode()


async def test_one_enormous_line_is_cut_too(sandbox):
    result = await sandbox.run("head -c 10000000 /dev/zero | tr '\\0' x; echo y", timeout=60)
    assert len(result.output) < 65_000
    assert result.output.endswith("xy\n")


async def test_binary_output_is_text_in_the_result_and_exact_in_the_log(sandbox):
    result = await sandbox.run(r"printf 'a\xff\xfe\0é'", timeout=60)
    assert result.output == "a\ufffd\ufffd\0é"
    assert await sandbox.read(result.log) == b"a\xff\xfe\0" + "é".encode()


async def test_endless_output_is_timed_out(sandbox):
    result = await sandbox.run("yes", timeout=0.2, keep=100)
    assert result.timed_out
    assert len(result.output) < 200
    await say(sandbox, f"rm '{result.log}'")


async def test_the_log_is_capped_and_the_tail_is_still_the_true_end(sandbox):
    result = await sandbox.run(f"head -c {FILE_BYTES + 999} /dev/zero; echo end", timeout=60)
    assert result.output.endswith("\0end\n")
    assert await say(sandbox, f"wc -c <'{result.log}'; rm '{result.log}'") == str(FILE_BYTES)


async def test_a_script_or_file_may_be_longer_than_any_argument(sandbox):
    text = "x" * 300_000
    await sandbox.write("big/written", f"{text}\n".encode())
    await say(sandbox, f"cat >big/typed <<END\n{text}\nEND\ncmp big/typed big/written")
    assert await sandbox.read("big/typed", limit=10) == b"x" * 10


async def test_files_keep_every_byte_and_their_mode(sandbox):
    path, data = "deep/er/$odd 'name'\n", bytes(range(256)) + b"\r\n"
    await sandbox.write(path, data)
    assert await sandbox.read(f"{sandbox.home}/{path}") == data
    await say(sandbox, "echo a much longer first version >tool; chmod +x tool")
    await sandbox.write("tool", b"echo rewritten")
    assert await say(sandbox, "./tool") == "rewritten"


async def test_file_errors_are_those_of_open(sandbox):
    await say(sandbox, "mkdir folder; touch plain; mkfifo pipe")
    with pytest.raises(FileNotFoundError, match="absent"):
        await sandbox.read("absent")
    with pytest.raises(IsADirectoryError):
        await sandbox.read("folder")
    with pytest.raises(NotADirectoryError):
        await sandbox.write("plain/below", b"")
    for endless in ("pipe", "/dev/zero"):
        with pytest.raises(OSError, match="Not a regular file"):
            await sandbox.read(endless)


async def test_commands_run_side_by_side(sandbox):
    meet = "touch met{0}; until test -e met{1}; do sleep 0.01; done; echo {0}"
    said = await asyncio.gather(say(sandbox, meet.format(1, 2)), say(sandbox, meet.format(2, 1)))
    assert said == ["1", "2"]


async def test_a_call_that_never_returns_meets_a_deadline(sandbox, monkeypatch):
    monkeypatch.setattr(client, "GRACE_SECONDS", 0.4 - 60)  # the command is not timed out first
    with pytest.raises(SandboxLost, match="did not answer"):
        await sandbox.run("kill -STOP $PPID", timeout=60)


async def test_nothing_outlives_a_sandbox_or_reaches_the_next(provider):
    mark = f"999.{secrets.randbelow(10**9)}"
    leave = f"touch left ${{TMPDIR:-/tmp}}/left; (set -m; sleep {mark} &)"
    with pytest.raises(ZeroDivisionError):  # noqa: PT012
        async with provider.start(CLOSED) as first:
            await say(first, leave)
            await eventually(lambda: processes_named(mark) or not os.path.exists("/proc"))
            raise ZeroDivisionError
    assert processes_named(mark) == []
    with pytest.raises(SandboxLost):
        await first.run("true", timeout=60)
    async with provider.start(CLOSED) as second:
        await say(second, "! test -e left && ! test -e ${TMPDIR:-/tmp}/left")


SET_UP = """
python3 -m venv --without-pip env && mkdir source && echo 'print(__file__)' >source/editable.py
echo "$HOME/source" >"$(echo env/lib/python*)/site-packages/editable.pth"
ln -s "$HOME/source" link && printf '\\0%s\\0' "$HOME" >binary && chmod 555 binary
touch -t 200101010000 binary && touch -t 200101020000 later && echo logged-$((6*7))
"""
CHECK = """
. env/bin/activate && python -c 'import editable' && readlink link && tr -d '\\0' <binary
test -x binary && test binary -ot later && ! grep -rqs logged-$((6*7)) "$HOME"
"""


async def test_copies_of_a_snapshot_are_private_and_each_is_at_home(provider):
    async with provider.start(OPEN) as original:
        assert await say(original, SET_UP) == "logged-42"
        await original.snapshot("ready")
        await original.write("afterwards", b"")
    async with (
        provider.start(CLOSED, snapshot="ready") as one,
        provider.start(CLOSED, snapshot="ready") as two,
    ):
        await one.write("source/mine", b"")
        await say(two, "! test -e source/mine && ! test -e afterwards")
        for copy in (one, two):
            paths = [f"{copy.home}/source/editable.py", f"{copy.home}/source", copy.home]
            assert (await say(copy, CHECK)).splitlines() == paths


async def test_a_snapshot_can_be_replaced_and_dropped(provider, sandbox):
    assert not await provider.has_snapshot("v")
    async with provider.start(CLOSED) as original:
        for version in (b"1", b"2"):
            await original.write("version", version)
            await original.snapshot("v")
    assert await provider.has_snapshot("v")
    async with provider.start(CLOSED, snapshot="v") as copy:
        await provider.drop_snapshot("v")
        assert await copy.read("version") == b"2"
    await provider.drop_snapshot("v")
    with pytest.raises(SandboxError, match="no snapshot named 'v'"):
        async with provider.start(CLOSED, snapshot="v"):
            pass
    with pytest.raises(SandboxError, match="cannot name a snapshot"):
        await sandbox.snapshot("../outside")


@pytest.mark.parametrize(
    ("network", "reachable"),
    [
        (OPEN, {"allowed", "other"}),
        (Network(allow=("Allowed.example",)), {"allowed"}),
        (CLOSED, ()),
    ],
    ids=["open", "allow", "closed"],
)
async def test_the_network_is_as_asked(provider, site, network, reachable):
    if not provider.capabilities.confines:
        pytest.skip("it makes no promise about the network")
    site.hits.clear()
    async with provider.start(network) as sandbox:
        for name in ("allowed", "other"):
            answer = await fetch(sandbox, f"http://{name}.example/")
            assert answer.startswith("hello" if name in reachable else "failed:")
        direct = await fetch(sandbox, f"http://127.0.0.1:{site.server_port}/", proxy=False)
        assert "Connection refused" in direct
    assert len(site.hits) == len(reachable)
