"""The answers to questions about a run, as pure functions of its journal's events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import TypeVar

from bot.domain import (
    Check,
    Claim,
    CounterExample,
    Ending,
    Outcome,
    Plan,
    Post,
    Proof,
    Reason,
    Task,
    Terms,
)
from bot.domain.attempts import Attempts
from bot.domain.events import (
    Assigned,
    AssistantTurn,
    AttemptBegan,
    Began,
    Block,
    CommandRan,
    ConversationBegan,
    Ended,
    Event,
    FileEdited,
    HandedOver,
    MaintainerMessage,
    PagesFetched,
    Planned,
    Proved,
    Published,
    Pushed,
    RecipeFound,
    Reproduced,
    Reviewed,
    ScreenshotTaken,
    SentBack,
    Stage,
    StageBegan,
    Topic,
    UserTurn,
    WorkSaved,
)
from bot.domain.spend import Meter, Spend

E = TypeVar("E")


@dataclass(frozen=True)
class RunView:
    """A run, or a part of one. Add a question here rather than scan the events elsewhere.

    Questions about the work, its proof and its conversation are answered for the current attempt.
    Those about cost, commands and maintainers are answered for the whole run.
    """

    events: Sequence[Event]

    def all(self, kind: type[E]) -> list[E]:
        # Every turn asks this often, and `isinstance` is many times slower on a pydantic model.
        return [event for event in self.events if type(event) is kind]

    def last(self, kind: type[E]) -> E | None:
        return next((event for event in reversed(self.events) if type(event) is kind), None)

    @property
    def attempts(self) -> Attempts:
        return Attempts(self.events)

    # Parts of the run

    @property
    def this_attempt(self) -> "RunView":
        """The events of the current attempt, after the work that it started with."""
        return RunView(self.attempts.current_events)

    @property
    def since_last_end(self) -> "RunView":
        """The part after the last `Ended`. A run that a person resumes gets fresh limits."""
        return RunView(self.events[self._after_last(Ended) :])

    @property
    def since_resumed(self) -> "RunView":
        """The part from the last message with which a person resumed the run, or else all of it."""
        resumptions = (
            index
            for index, (before, event) in enumerate(pairwise(self.events), 1)
            if isinstance(before, Ended | Published) and isinstance(event, MaintainerMessage)
        )
        return RunView(self.events[max(resumptions, default=0) :])

    @property
    def since_last_post(self) -> "RunView":
        """The part from the last message in which a maintainer wrote something, or else all."""
        posted = (
            i for i, e in enumerate(self.events) if isinstance(e, MaintainerMessage) and e.posts
        )
        return RunView(self.events[max(posted, default=0) :])

    @property
    def since_published(self) -> "RunView":
        """The part that the pull request's record does not yet reflect."""
        return RunView(self.events[self._after_last(Published) :])

    @property
    def until_last_end(self) -> "RunView":
        return RunView(self.events[: self._after_last(Ended)])

    @property
    def until_last_sent_back(self) -> "RunView":
        own = self.this_attempt
        return RunView(own.events[: own._after_last(SentBack)])

    @property
    def completed(self) -> "RunView":
        """The events of this attempt's completed turns. An interrupted turn is run again."""
        kept: list[Event] = []
        pending: list[Event] = []
        for event in self.this_attempt.events:
            pending = [event] if isinstance(event, Began) else [*pending, event]
            is_answer = isinstance(event, UserTurn) and event.about == "task"
            if is_answer or isinstance(event, AttemptBegan):
                kept += pending
                pending = []
        return RunView(kept)

    def _after_last(self, kind: type[Event]) -> int:
        return max((i + 1 for i, e in enumerate(self.events) if type(e) is kind), default=0)

    # Progress and cost

    @property
    def started_at(self) -> datetime:
        return self.events[0].at

    @property
    def task(self) -> Task | None:
        """The task that the service assigned. A run from the command line has none."""
        return next((each.task for each in self.all(Assigned)), None)

    @property
    def has_begun(self) -> bool:
        return bool(self.last(Began))

    @property
    def turns(self) -> int:
        return sum(reply.is_turn for reply in self.all(AssistantTurn))

    @property
    def progress(self) -> int:
        """The number of the model's turns, plus that of the stages and kinds of step reached.

        Steps repeated after a restart add nothing, so crashing at the same place is no progress.
        """
        steps = {e.purpose if isinstance(e, CommandRan) else e.kind for e in self.events}
        return self.turns + len({began.stage for began in self.all(StageBegan)}) + len(steps)

    @property
    def stages(self) -> list[Stage]:
        """The stages that this attempt has begun, in order and with repeats."""
        return [began.stage for began in self.this_attempt.all(StageBegan)]

    @property
    def outcome(self) -> Outcome | None:
        """The newest outcome, even if the run has been resumed since."""
        ends = (e.outcome for e in reversed(self.events) if isinstance(e, Ended | Published))
        return next(ends, None)

    @property
    def just_ended(self) -> Outcome | None:
        """The outcome, if nothing has happened since the run ended."""
        last = self.events[-1] if self.events else None
        return last.outcome if isinstance(last, Ended) else None

    @property
    def last_ended(self) -> Outcome | None:
        """The newest outcome, as it was before any publishing."""
        return ended.outcome if (ended := self.last(Ended)) else None

    @property
    def pending_outcome(self) -> Outcome | None:
        """The outcome that only remains to be published, after a restart or an approval."""
        for event in reversed(self.events):
            match event:
                case MaintainerMessage(approval=Reason(code="approve_push")):
                    ends = reversed(self.all(Ended))
                    return next(each.outcome for each in ends if each.outcome.offers_change)
                case MaintainerMessage():
                    return None
                case Ended():
                    return event.outcome
        return None

    @property
    def cost_usd(self) -> float:
        return sum(reply.cost_usd for reply in self.all(AssistantTurn))

    @property
    def spend(self) -> Spend:
        """The cost, running time and turns, up to now if the run has not ended."""
        return Meter(self.events).spend

    @property
    def commands(self) -> list[CommandRan]:
        return self.all(CommandRan)

    @property
    def recipe(self) -> str:
        """The recipe that a model worked out, if the run uses one."""
        return found.config if (found := self.last(RecipeFound)) else ""

    @property
    def pages_left_out(self) -> list[str]:
        """The documentation pages that could not be fetched and why, one phrase each."""
        return [each for fetched in self.all(PagesFetched) for each in fetched.left_out]

    # The conversation

    @property
    def model(self) -> str:
        """The model that last worked on the task. After a fallback, the reviewer is another."""
        events = self.this_attempt.events
        asked = [e for e in events if isinstance(e, ConversationBegan | AssistantTurn) and e.model]
        on_task = [event for event in asked if event.about == "task"]
        return (on_task or asked)[-1].model if asked else ""

    @property
    def has_shown_task(self) -> bool:
        """Whether a model may have seen the task."""
        return any(began.about == "task" for began in self.all(ConversationBegan))

    @property
    def has_sent_task(self) -> bool:
        """Whether the message with the task has been written, and so can no longer change."""
        return any(turn.about == "task" for turn in self.all(UserTurn))

    def replies(self, about: Topic) -> list[AssistantTurn]:
        return [reply for reply in self.this_attempt.all(AssistantTurn) if reply.about == about]

    @property
    def tool_calls(self) -> dict[str, Block]:
        """Every `tool_use` block, by its id."""
        blocks = (block for reply in self.all(AssistantTurn) for block in reply.content)
        return {block["id"]: block for block in blocks if block["type"] == "tool_use"}

    @property
    def can_resume_conversation(self) -> bool:
        """Whether a conversation about the task is open, and can be sent again without failing."""
        opened = False
        for event in self.events:
            match event:
                case ConversationBegan(about="task") | HandedOver() | AttemptBegan():
                    opened = False
                case Ended(last_attempt=Outcome() as last) if last.attempt != event.outcome.attempt:
                    opened = False  # the newest conversation is another attempt's
                case UserTurn(about="task"):
                    opened = True
                case Ended(outcome=Outcome(reason=Reason() as reason)):
                    opened = opened and reason.traits.can_resume
        return opened

    @property
    def handover_note(self) -> str:
        """The last note that the model wrote, and the newest stand-in for a note after it."""
        notes = self.this_attempt.all(HandedOver)
        since = max((i for i, each in enumerate(notes) if each.is_written), default=0)
        return "\n\n".join(each.note for each in notes[since:][:1] + notes[since + 1 :][-1:])

    @property
    def sandbox_replaced_at(self) -> int | None:
        """The index of the last restart in this conversation, unless a pause explains it."""
        for index in range(len(self.events) - 1, 0, -1):
            event = self.events[index]
            if type(event) is ConversationBegan and event.about == "task":
                break
            if type(event) is Began:
                return None if isinstance(self.events[index - 1], MaintainerMessage) else index
        return None

    # Maintainers

    @property
    def messages(self) -> list[MaintainerMessage]:
        return self.all(MaintainerMessage)

    @property
    def last_message(self) -> MaintainerMessage | None:
        return self.last(MaintainerMessage)

    @property
    def ends_with_message(self) -> bool:
        return isinstance(self.events[-1], MaintainerMessage)

    def has_message(self, key: str) -> bool:
        return any(message.key == key for message in self.messages)

    @property
    def known_urls(self) -> set[str]:
        """The URLs of the posts in the task and in later messages."""
        return {post.url for post in (*(self.task.posts if self.task else ()), *self.later_posts)}

    @property
    def later_posts(self) -> list[Post]:
        """The posts that came after the task was taken."""
        return [post for message in self.messages for post in message.posts]

    @property
    def forwarded(self) -> set[str]:
        """The keys of all that has been forwarded to the model, in any conversation."""
        return {key for turn in self.all(UserTurn) for key in turn.relays}

    def pause_before(self, message: MaintainerMessage) -> Outcome | None:
        """Return the outcome that the message resumed the run from, if it did."""
        return RunView(self.events[: self.events.index(message)]).just_ended

    def is_approved(self, request: Reason) -> bool:
        return any(message.approval == request for message in self.messages)

    def exchanges(self) -> Iterator[Post]:
        """Yield the model's questions and the maintainers' forwarded messages, in order."""
        forwarded = self.forwarded
        for event in self.events:
            match event:
                case UserTurn(ending=Ending(reason=Reason(code="question", detail=question))):
                    yield Post(author="you", role="bot", text=question)
                case MaintainerMessage() if event.key in forwarded:
                    yield from event.posts

    # The work

    @property
    def plan(self) -> Plan | None:
        return planned.plan if (planned := self.this_attempt.last(Planned)) else None

    @property
    def edits(self) -> list[FileEdited]:
        return self.this_attempt.all(FileEdited)

    @property
    def screenshots(self) -> list[ScreenshotTaken]:
        return self.this_attempt.all(ScreenshotTaken)

    @property
    def named_files(self) -> set[str]:
        """The new files that the model has named as part of its change."""
        own = self.this_attempt
        naming: list[Reproduced | Proved] = [*own.all(Reproduced), *own.all(Proved)]
        return {path for event in naming for path in event.files}

    @property
    def saved_work(self) -> WorkSaved | None:
        return self.this_attempt.last(WorkSaved)

    @property
    def saved_patches(self) -> list[bytes]:
        return [saved.patch for saved in self.all(WorkSaved)]

    @property
    def last_push(self) -> Pushed | None:
        return self.last(Pushed)

    @property
    def pushed_commits(self) -> list[str]:
        return [sha for pushed in self.all(Pushed) for sha in pushed.commits]

    @property
    def saved_or_pushed(self) -> WorkSaved | Pushed | None:
        events = reversed(self.this_attempt.events)
        return next((e for e in events if isinstance(e, WorkSaved | Pushed)), None)

    @property
    def work_with_approved_dependencies(self) -> WorkSaved | None:
        """The work as it stood when a maintainer last approved its dependencies."""
        approved = saved = None
        for event in self.this_attempt.events:
            match event:
                case WorkSaved():
                    saved = event
                case MaintainerMessage(approval=Reason(code="approve_dependency")):
                    approved = saved
        return approved

    # The proof

    @property
    def reproduced(self) -> Reproduced | None:
        return self.this_attempt.last(Reproduced)

    @property
    def said_to_be_flaky(self) -> tuple[str, ...]:
        return reproduced.flaky if (reproduced := self.reproduced) else ()

    @property
    def test_edited(self) -> bool:
        """Whether the tests were changed after they first reproduced the problem."""
        own = self.this_attempt
        inherited = any(e.reproduced and e.previous.test_edited for e in own.all(AttemptBegan))
        return inherited or len({each.test_tree for each in own.all(Reproduced)}) > 1

    @property
    def proof(self) -> Proof | None:
        return proved.proof if (proved := self.this_attempt.last(Proved)) else None

    @property
    def last_proved(self) -> tuple[str, str, Proof] | None:
        """The newest proof, after its base and tree."""
        proved = self.this_attempt.last(Proved)
        return (proved.base, proved.tree, proved.proof) if proved else None

    @property
    def named_claim(self) -> Claim | None:
        """The claim that a maintainer last named, since the run was last published."""
        return next((m.claim for m in reversed(self.since_published.messages) if m.claim), None)

    @property
    def latest_claim(self) -> Claim | None:
        """The claim that was last named or submitted, since the run was last published."""
        for event in reversed(self.this_attempt.since_published.events):
            match event:
                case (
                    MaintainerMessage(claim=claim)
                    | Proved(terms=Terms(claim=claim))
                    | SentBack(ending=Ending(claim=claim))
                ) if claim:
                    return claim
        return None

    @property
    def proved_bases(self) -> set[str]:
        return {proved.base for proved in self.all(Proved)}

    def proof_of(self, base: str, tree: str, terms: Terms) -> Proof | None:
        made = reversed(self.this_attempt.all(Proved))
        return next(
            (e.proof for e in made if (e.base, e.tree, e.terms) == (base, tree, terms)), None
        )

    @property
    def counter_examples(self) -> list[CounterExample]:
        """The counter-examples that have been confirmed, in this run or the rounds before it."""
        revision = self.task.revision if self.task else None
        own = (example for each in self.all(Reviewed) for example in each.examples)
        return [*dict.fromkeys([*(revision.examples if revision else ()), *own])]

    def review_of(self, subject: str) -> Check | None:
        return next((each.check for each in self.all(Reviewed) if each.subject == subject), None)

    @property
    def refused(self) -> list[Proved]:
        """The proofs that did not hold, since the run last ended."""
        proofs = self.since_last_end.completed.all(Proved)
        return [e for e in proofs if e.proof.verdict == "unproved" and not e.proof.awaits_claim]

    @property
    def sent_back(self) -> list[SentBack]:
        """The acceptable changes that went back to the model, since the run last ended."""
        return self.since_last_end.completed.all(SentBack)

    @property
    def fallback(self) -> Ending | None:
        """The last change that was sent back, unless it had no proof and later work has had one."""
        events = self.since_last_end.completed.events
        sent = self.sent_back[-1] if self.sent_back else None
        latest = next((e for e in reversed(events) if isinstance(e, SentBack | Proved)), None)
        return sent.ending if sent and (sent is latest or not sent.before_proof) else None
