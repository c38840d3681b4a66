"""The `submit` tool, which proves and checks a change before it can become a pull request."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal

from bot.agent.models.base import Model
from bot.agent.review import recheck, review
from bot.agent.tool_context import ToolContext
from bot.agent.tools.steps import (
    Line,
    StepNumber,
    Text,
    capture,
    reproduce_with_earlier_test,
    reproduce_with_own_tests,
    require_approved_plan,
)
from bot.agent.tools.toolbox import Answer, Refused
from bot.checks.inspector import DEPENDENCIES
from bot.domain import Claim, Ending, Finding, Note, Post, Proof, Reason, Response, Weakness
from bot.domain.events import Proved, SentBack
from bot.domain.terms import default_claim, terms_for
from bot.git import GitError
from bot.workspace import Capture
from prompts import say

PROOF_TRIES = 4
_CONFLICT_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)
_QUOTED = re.compile(r"^ {0,3}>.*$", re.MULTILINE)
FEEDBACK_ROUNDS = 2
_COMMIT_TYPES = {"check": "chore", "refactor": "refactor", "upgrade": "build"}


class Submission:
    def __init__(self, context: ToolContext, reviewer: Model | None) -> None:
        self._context = context
        self._reviewer = reviewer
        self._journal = context.journal
        self._template_pointed_out = False

    async def submit(
        self,
        title: Line,
        summary: Text,
        new_files: tuple[str, ...] = (),
        no_test_reason: str = "",
        claim: Claim | None = None,
        replies: dict[str, Text] | None = None,
        notes: tuple[Text, ...] = (),
        pull_title: str = "",
        steps_done: tuple[StepNumber, ...] | None = None,
    ) -> Answer:
        context = self._context
        if edited := await context.working_copy.submodules.edited():
            raise Refused("submodules_edited", commits=edited)
        change = await capture(context, new_files)
        ending = Ending(
            title=title,
            pull_title=self._pull_title(pull_title.strip()),
            summary=summary,
            steps_done=steps_done,
            tree=change.tree,
            claim=claim or default_claim(context.task, self._journal.view),
            responses=self._responses(replies or {}),
            notes=self._notes(notes),
        )
        await self._require_no_conflicts(change.tree)
        if change.tree == await context.mirror.tree(context.start):
            if not (context.task.has_pull_request or context.task.goal in ("finish", "backport")):
                raise Refused("nothing_changed", untracked=change.untracked)
            return Answer(say("posted"), ending=ending)
        if (
            context.task.goal == "test"
            and (await context.round_prover.split(change.tree)).changes_product
        ):
            raise Refused("only_tests")
        require_approved_plan(context)
        if forbidden := await context.inspector.forbidden(
            change.tree, context.last_commit_before_run
        ):
            raise Refused("forbidden", findings=forbidden)
        if held := await context.dependency_to_approve(change.tree):
            return Answer.waiting_for(held)
        is_excused = (
            no_test_reason.strip() or context.conflicts
        ) and not self._journal.view.reproduced
        if ending.claim == "fix" and not is_excused:
            await self._require_reproduction(change.tree)
        self._require_template(summary)
        return await self._prove_and_review(change, new_files, no_test_reason.strip(), ending)

    async def _prove_and_review(
        self, change: Capture, new_files: tuple[str, ...], no_test_reason: str, ending: Ending
    ) -> Answer:
        context = self._context
        await context.begin("prove")
        await self._require_clean_lint(change.tree, ending)
        view, base = self._journal.view, context.workspace.base
        terms = terms_for(context.task, view, base, change.tree, ending.claim)
        proof = await context.pr_prover.prove(
            change.tree, terms=terms, repeating=view.said_to_be_flaky
        )
        codes = {reason.code for reason in proof.reasons}
        only_not_red = codes - {"not_covered"} == {"not_red"}
        untestable = only_not_red and bool(no_test_reason)
        counted = only_not_red and bool(proof.tallies)
        is_final = untestable or counted or _is_for_a_maintainer(proof)
        tries = self._tries_left(change.tree, terms.claim)
        refusal = sent_back = None
        if proof.verdict == "unproved" and tries and not is_final:
            refusal = Refused("not_proved", proof=proof, untracked=change.untracked, tries=tries)
        else:
            reason = Reason(code="no_test", detail=no_test_reason) if untestable else None
            title = context.conventions.title(ending.title, _commit_type(terms.claim, proof))
            ending = ending.model_copy(update={"reason": reason, "title": title})
            proof, sent_back = await self._check_and_review(proof, ending)
        await self._journal.append(
            Proved(base=base, tree=change.tree, proof=proof, terms=terms, files=new_files)
        )
        if sent_back:
            refusal = await self._send_back(sent_back, proof)
        if refusal:
            await context.begin("fix")
            raise refusal
        return Answer(say("accepted", proof=proof), ending=ending)

    async def _require_clean_lint(self, tree: str, ending: Ending) -> None:
        """Send new findings back before the proof, which fixing them would only make stale."""
        context = self._context
        # A change that has been through the proof is the better one to fall back on.
        if not all(sent.before_proof for sent in self._journal.view.sent_back):
            return
        findings = [each for check in await context.inspector.lint(tree) for each in check.findings]
        title = context.conventions.title(ending.title, _commit_type(ending.claim))
        titled = ending.model_copy(update={"title": title})
        if news := self._new_findings("checks", findings, titled):
            refusal = await self._send_back(news.model_copy(update={"before_proof": True}), None)
            await context.begin("fix")
            raise refusal

    async def _send_back(self, sent: SentBack, proof: Proof | None) -> Refused:
        await self._context.working_copy.save()  # now, since this reply's next call may edit it
        await self._journal.append(sent)
        return Refused("sent_back", sent=sent, proof=proof)

    async def _check_and_review(
        self, proof: Proof, ending: Ending
    ) -> tuple[Proof, SentBack | None]:
        """Return the proof with its checks added, and any findings for the model to fix."""
        assert ending.tree
        await self._context.begin("review")
        proof = await self._context.inspector.inspect(ending.tree, proof)
        # A maintainer has approved the dependencies already.
        findings = [finding for finding in proof.findings if finding.check != DEPENDENCIES]
        if news := self._new_findings("checks", findings, ending, proof.weaknesses):
            # This change may yet be offered, and no review will have seen it.
            return proof.with_checks(*await recheck(self._context.workspace, ending.tree)), news
        if not self._reviewer:
            return proof, None
        check = await review(self._context, self._reviewer, ending.tree, proof)
        news = self._new_findings("review", check.findings, ending, check.weaknesses)
        return proof.with_checks(check), news

    def _new_findings(
        self,
        by: Literal["checks", "review"],
        findings: Sequence[Finding],
        ending: Ending,
        weaknesses: tuple[Weakness, ...] = (),
    ) -> SentBack | None:
        """Return the findings to send back, or None if none is new or the rounds are used up.

        A finding that the model has seen and not fixed is left for a person to judge.
        """
        earlier = [sent for sent in self._journal.view.sent_back if sent.by == by]
        seen = {(f.check, f.path, f.message) for sent in earlier for f in sent.findings}
        is_new = any((f.check, f.path, f.message) not in seen for f in findings)
        known = {weakness.code for sent in earlier for weakness in sent.weaknesses}
        is_weaker = any(weakness.code not in known for weakness in weaknesses)
        if not (is_new or is_weaker) or len(earlier) >= FEEDBACK_ROUNDS:
            return None
        return SentBack(by=by, findings=tuple(findings), weaknesses=weaknesses, ending=ending)

    def _tries_left(self, tree: str, claim: Claim) -> int:
        """Return how many proof attempts remain; 0 if the last refused one is repeated."""
        refused = [(each.tree, each.terms.claim) for each in self._journal.view.refused]
        return 0 if refused[-1:] == [(tree, claim)] else max(PROOF_TRIES - len(refused) - 1, 0)

    async def _require_reproduction(self, tree: str) -> None:
        reproduced = (
            self._journal.view.reproduced
            or await reproduce_with_own_tests(self._context, tree)
            or await reproduce_with_earlier_test(self._context, tree)
        )
        if not reproduced:
            raise Refused("reproduce_first")
        split = await self._context.red_prover.split(tree)
        # With no tests left there is nothing to reproduce again, and the proof will say so.
        if split.test_tree != reproduced.test_tree and split.tests and not reproduced.flaky:
            paths: Sequence[str] = split.tests
            with suppress(GitError):  # that tree may have been made on another machine
                edits = await self._context.mirror.changes(reproduced.test_tree, split.test_tree)
                paths = [edit.path for edit in edits]
            raise Refused("reproduce_again", paths=paths)

    async def _require_no_conflicts(self, tree: str) -> None:
        for path in self._context.conflicts:
            if _CONFLICT_MARKER.search(await self._context.mirror.read(tree, path) or b""):
                raise Refused("conflict_left", path=path)

    def _require_template(self, summary: str) -> None:
        missing = self._context.conventions.missing_headings(summary)
        if missing and not self._template_pointed_out:
            self._template_pointed_out = True
            raise Refused("follow_template", headings=missing)

    def _pull_title(self, title: str) -> str:
        """Return the new title of the pull request, or "" if it keeps the one that it has."""
        revision = self._context.task.revision
        if title and revision and not revision.title:
            raise Refused("title_is_a_persons")
        return title if revision else ""

    def _responses(self, replies: Mapping[str, str]) -> tuple[Response, ...]:
        ids = [thread.id for thread in self._context.task.threads]
        if ids and set(replies) != set(ids):
            raise Refused("reply_to_each", ids=ids)
        return tuple(Response(thread=each, text=replies[each]) for each in ids)

    def _notes(self, quotes: Sequence[str]) -> tuple[Note, ...]:
        """Turn quotes into notes. Each must quote a writer, so that no outsider can add one."""
        posts = [post for thread in self._context.task.threads for post in thread.posts]
        posts += self._journal.view.later_posts
        notes = []
        for quote in (" ".join(each.split()) for each in quotes):
            source = next((post for post in posts if _writer_said(post, quote)), None)
            if not source:
                raise Refused("not_a_quote", quote=quote)
            notes.append(Note(text=quote, author=source.author, url=source.url))
        return tuple(notes)


def _writer_said(post: Post, words: str) -> bool:
    return post.role == "writer" and words in " ".join(_QUOTED.sub("", post.text).split())


def _is_for_a_maintainer(proof: Proof) -> bool:
    """Check whether all that the proof lacks is a suite, or a claim or tests to be accepted.

    A regression is taken as deliberate if the model has rewritten the test, and weakened none.
    """
    rewritten = {each.id for each in proof.rewrites if each.after not in ("", each.before)}
    is_deliberate = not proof.flags and rewritten.issuperset(proof.regressions)
    allowed = {"not_covered", "claim_not_accepted", *(["regression"] if is_deliberate else [])}
    return allowed.issuperset(reason.code for reason in proof.reasons)


def _commit_type(claim: Claim | None, proof: Proof | None = None) -> str:
    if claim in _COMMIT_TYPES:
        return _COMMIT_TYPES[claim]
    if not proof or proof.verdict != "checked":
        return "fix"
    return "test" if proof.test_files else "docs"
