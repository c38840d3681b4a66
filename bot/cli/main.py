"""The `reprobot` command. Each command imports what it needs itself, so that `--help` is quick."""

import atexit
import gc
import io
import logging
import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

import typer

from bot.errors import LOGGER, FirstTimeOnly, ReprobotError, UsageError
from bot.redaction import Redactor
from sandbox.registry import ProviderName

app = typer.Typer(
    help="Turn an issue into a pull request whose test the harness saw fail, and then pass.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


Repo = Annotated[Path, typer.Argument(help="A git repository on this machine.")]
Issue = Annotated[
    str, typer.Option(metavar="FILE|URL|-", help="The issue's text, or its address on GitHub.")
]
Attach = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="A file for the model to have. Can be repeated."),
]
Yes = Annotated[bool, typer.Option("--yes", help="Approve whatever needs approval.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Sandbox = Annotated[
    ProviderName | None,
    typer.Option(help="Where code runs. The default is e2b if E2B_API_KEY is set, else local."),
]
# As in bot.domain, which is too slow to import for `--help`.
Claim = Annotated[
    Literal["fix", "check", "refactor", "upgrade"] | None,
    typer.Option(help="What the change has to show. The default is fix: a test from red to green."),
]


def _run(command: Coroutine[Any, Any, int]) -> NoReturn:
    """Run an async command, and exit with the code that it returns."""
    from bot.cli.wiring import run_async_command

    raise typer.Exit(run_async_command(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"reprobot {version('reprobot')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    live: Annotated[
        bool, typer.Option("--live", help="Use the real model in your settings.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Watch a labelled issue become a pull request, with no accounts."""
    from bot.cli.commands.demo import demo

    raise typer.Exit(demo(live=live, as_json=as_json))


@app.command()
def fix(
    issue: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|URL|-",
            help="The issue's text, or its address on GitHub. Required, but for --pr in a job.",
        ),
    ] = None,
    repo: Repo = Path(),
    sandbox: Sandbox = None,
    attach: Attach = None,
    yes: Yes = False,
    claim: Claim = None,
    pr: Annotated[
        bool,
        typer.Option("--pr", help="Open a pull request for a labelled issue, with GITHUB_TOKEN."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Reproduce and fix an issue, on a new branch from HEAD or as a pull request."""
    if pr:
        if attach or claim or repo != Path():
            raise UsageError(
                "--pr reads the code, the files and the claim from GitHub, so it takes no REPO, "
                "--attach or --claim. For a claim, add a label that `claims` in the config names."
            )
        from bot.cli.commands.fix_pr import fix_pr

        _run(fix_pr(issue, sandbox, yes=yes, as_json=as_json))
    if issue is None:
        raise UsageError("Missing option '--issue'. It takes a file, an issue's address, or -.")
    from bot.cli.commands.fix import fix

    _run(fix(repo, issue, sandbox, attach=attach or (), claim=claim, yes=yes, as_json=as_json))


@app.command()
def reproduce(
    issue: Issue,
    repo: Repo = Path(),
    sandbox: Sandbox = None,
    attach: Attach = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Find a failing test and the cause for an issue. Changes nothing."""
    from bot.cli.commands.reproduce import reproduce

    _run(reproduce(repo, issue, sandbox, attach=attach or (), yes=yes, as_json=as_json))


@app.command()
def prove(
    base: Annotated[str, typer.Option(metavar="REV", help="The commit before the change.")],
    head: Annotated[str, typer.Option(metavar="REV", help="The commit after it.")],
    repo: Repo = Path(),
    sandbox: Sandbox = None,
    flaky: Annotated[
        list[str] | None,
        typer.Option(metavar="TEST", help="A flaky test, to run 30 times on each side."),
    ] = None,
    claim: Claim = None,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="TEST", help="The id of a test that the change breaks on purpose."),
    ] = None,
    fork: Annotated[
        bool, typer.Option("--fork", help="The change is a stranger's: no secrets, no network.")
    ] = False,
    summary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also append the result to this file, as Markdown."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Prove an existing change by running its tests. Calls no model."""
    from bot.cli.commands.prove import prove, terms_of

    terms = terms_of(claim, accept or ())
    _run(
        prove(
            repo,
            base,
            head,
            sandbox,
            terms=terms,
            flaky=flaky or (),
            is_fork=fork,
            summary=summary,
            as_json=as_json,
        )
    )


@app.command()
def locate(
    issue: Issue,
    repo: Repo = Path(),
    rev: Annotated[
        str, typer.Option("--rev", metavar="REV", help="The commit to search.")
    ] = "HEAD",
    top: Annotated[int, typer.Option(metavar="K", min=1, help="How many files to list.")] = 10,
    as_json: Json = False,
) -> None:
    """Rank the files that an issue is likeliest to be about. Needs no key."""
    import asyncio

    from bot.cli.commands.locate import locate

    asyncio.run(locate(repo, issue, rev, top, as_json=as_json))  # `_run` is slower to import


@app.command("eval")
def evaluate(
    tasks: Annotated[Path, typer.Argument(help="Tasks in SWE-bench's format, one on each line.")],
    samples: Annotated[int, typer.Option("--samples", "-n", min=1, help="Runs of each task.")] = 1,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1, help="Runs at once. The default is REPROBOT_MAX_RUNS, or 1 if that is 0."
        ),
    ] = None,
    max_usd: Annotated[float | None, typer.Option(help="A cap on the cost of all runs.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder of results. The default is TASKS-results.")
    ] = None,
    clones: Annotated[
        Path | None, typer.Option(help="A folder of clones, to use in place of GitHub.")
    ] = None,
    attempts: Annotated[
        int | None,
        typer.Option(min=1, help="Attempts in each run. The default is the repository's config."),
    ] = None,
    sandbox: Sandbox = None,
    as_json: Json = False,
) -> None:
    """Measure the agent on a file of tasks. Run it again to resume."""
    from bot.cli.commands.evaluate import EvalOptions, evaluate

    options = EvalOptions(tasks, out, samples, jobs, max_usd, clones, sandbox, as_json, attempts)
    _run(evaluate(options))


@app.command()
def setup(
    url: Annotated[str | None, typer.Option(help="The public URL that leads here.")] = None,
    org: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who owns the App; '' for your own account.")
    ] = None,
    github: Annotated[
        str | None, typer.Option(metavar="URL", help="github.com, or your Enterprise Server.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address that serve will listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="Its port.")] = 8000,
    provider: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="anthropic, openai, bedrock, vertex or foundry."),
    ] = None,
) -> None:
    """Register the GitHub App and save its keys. Run it again to add what you skipped."""
    from bot.cli.setup.command import SetupOptions, setup

    raise typer.Exit(setup(SetupOptions(url, org, github, host, port, provider)))


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
) -> None:
    """Run the GitHub App."""
    from bot.cli.commands.serve import serve

    serve(host, port)


@app.command()
def worker() -> None:
    """Run an extra worker, with no web server. See REPROBOT_DATABASE_URL."""
    from bot.cli.commands.serve import work

    work()


@app.command()
def template(
    name: Annotated[
        str | None,
        typer.Option(help="Its name. The default is reprobot, or reprobot-sandbox for an image."),
    ] = None,
    file: Annotated[Path | None, typer.Option(help="A Dockerfile of your own.")] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Run every step anew.")] = False,
    show: Annotated[bool, typer.Option("--print", help="Only print the Dockerfile.")] = False,
    sandbox: Annotated[
        ProviderName | None,
        typer.Option(help="e2b or container. The default is e2b, unless containers are in use."),
    ] = None,
) -> None:
    """Build the E2B template or container image that has the supported toolchains."""
    from bot.cli.commands.template import template

    _run(template(name, file, cache=not no_cache, show=show, sandbox=sandbox))


@app.command()
def doctor(
    repo: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Instead, run this clone's recipe and tests."),
    ] = None,
    sandbox: Sandbox = None,
    as_json: Json = False,
) -> None:
    """Try each connection, and say how to fix what fails."""
    from bot.cli.commands.doctor import doctor

    _run(doctor(repo, sandbox, as_json=as_json))


runs = typer.Typer(help="Manage the App's runs and their links.", rich_markup_mode=None)
app.add_typer(runs, name="runs")
RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or the start of it.")]


@runs.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, as_json: Json = False) -> None:
    if not context.invoked_subcommand:
        list_runs(as_json=as_json)


@runs.command("list")
def list_runs(
    repo: Annotated[str, typer.Option(metavar="OWNER/NAME", help="Only this repository.")] = "",
    state: Annotated[str, typer.Option(help="Only this outcome, or `unfinished`.")] = "",
    job: Annotated[str, typer.Option(help="Only this kind of job, such as `revise`.")] = "",
    search: Annotated[
        str, typer.Option(metavar="TEXT", help="Words of the title, OWNER/NAME#NUMBER or an id.")
    ] = "",
    days: Annotated[
        int | None, typer.Option(min=1, max=3_650, help="Only the last so many days.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many.")] = 30,
    as_json: Json = False,
) -> None:
    """List runs, newest first."""
    from bot.cli.commands.runs import list_runs
    from bot.store.run_list import RunFilter

    wanted = RunFilter(repo=repo, state=state, job=job, q=search, days=days)
    _run(list_runs(wanted, limit, as_json=as_json))


@runs.command()
def show(
    run: RunId,
    whole: Annotated[bool, typer.Option("--all", help="Fold and shorten nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Print a run's page: its outcome, its proof and every step."""
    from bot.cli.commands.runs import show

    _run(show(run, whole=whole, as_json=as_json))


@runs.command()
def stop(run: RunId) -> None:
    """Stop a run that is queued, running or waiting."""
    from bot.cli.commands.runs import stop

    _run(stop(run))


@runs.command()
def retry(run: RunId) -> None:
    """Resume an unsuccessful run from its work so far."""
    from bot.cli.commands.runs import retry

    _run(retry(run))


@runs.command()
def revoke(run: RunId) -> None:
    """Revoke the links to the pages of this run and of its issue's other runs."""
    from bot.cli.commands.runs import revoke

    _run(revoke(run))


@runs.command()
def publish(run: RunId) -> None:
    """Let GitHub show new links to an issue's runs, after `revoke`."""
    from bot.cli.commands.runs import publish

    _run(publish(run))


def main() -> None:
    # Collect garbage rarely, as imports make many objects and little garbage, and not at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that is not set to UTF-8 loses the symbols, rather than the result.
        sys.stdout.reconfigure(errors="replace")
    logging.getLogger(LOGGER).addFilter(FirstTimeOnly())
    try:
        app(prog_name="reprobot")
    except ReprobotError as error:
        print(f"reprobot: {Redactor()(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
