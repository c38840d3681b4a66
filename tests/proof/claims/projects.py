"""Projects whose changes are proved and checked as `reprobot prove` does it."""

from dataclasses import dataclass

from bot.domain import READY, Terms
from bot.domain.events import CommandRan
from bot.git import Mirror, Remote
from bot.run import prove_commit
from bot.run.prepare import Source
from bot.store import RunContext
from sandbox.unconfined import UnconfinedProvider
from tests.proof.samples import reasons_of
from tests.repos import Repo

CONFIG = ".github/reprobot.yml"


@dataclass
class Project:
    repo: Repo
    run_context: RunContext

    @classmethod
    def of(cls, folder, run_context, files):
        return cls(Repo(folder / "project", files), run_context)

    def edited(self, path, *swaps):
        """Return a change to one of base's files, given pairs of old and new text."""
        text = self.repo.git("show", f"main:{path}") + "\n"
        for old, new in zip(swaps[::2], swaps[1::2], strict=True):
            assert old in text, old
            text = text.replace(old, new)
        return {path: text}

    async def prove(self, change, claim="fix", **terms):
        self.repo.git("checkout", "--quiet", "-B", "change", "main")
        self.repo.commit(change)
        folder, remote = self.repo.path.parent, Remote(str(self.repo.path))
        mirror = await Mirror.open(folder / "mirror")
        base, head = [await mirror.fetch(remote, name) for name in ("main", "change")]
        source = Source("project", mirror, base, base)
        provider = UnconfinedProvider(folder / "sandboxes")
        terms = Terms(claim=claim, **terms)
        return await prove_commit(
            provider, source, self.run_context, head, terms=terms, states_command=False
        )

    @property
    def commands(self):
        return [each.command for each in self.run_context.journal.view.all(CommandRan)]


def complaints(proof):
    """Return all that a proof says against a change, as one text. Any bump is pointed out."""
    found = (each for each in proof.findings if each.check != "dependencies")
    reasons = (f"{code}: {detail}" for code, detail in reasons_of(proof).items())
    findings = (f"{each.check}: {each.place}: {each.message}" for each in found)
    return "\n".join([*reasons, *findings, *(each.detail for each in proof.weaknesses)])


def assert_clean(proof, verdict):
    assert (proof.verdict, complaints(proof)) == (verdict, ""), complaints(proof)


def assert_refused(proof, says):
    assert proof.verdict not in READY, complaints(proof)
    assert says in complaints(proof), complaints(proof)
