"""A conversation with the model, stored only in the journal and append-only."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import structlog

from bot.agent.models.base import (
    CHARACTERS_PER_TOKEN,
    TOKENS_PER_IMAGE,
    Model,
    ModelError,
    ModelUnavailable,
    Reply,
)
from bot.domain import Ending, Post
from bot.domain.blocks import calls_in, image_block, images_in, text_block, text_in, with_content
from bot.domain.events import (
    CACHE_REFRESH,
    AssistantTurn,
    Block,
    ConversationBegan,
    Topic,
    Usage,
    UserTurn,
)
from bot.store import RunContext
from bot.text import clip
from prompts import say

MOST_IMAGES = 20
"""Images from posts and tools together. At 1 MB each, they fit in a request of 32 MB."""
CACHE_SECONDS = 300
"""How long a prompt stays cached, from the start of the last request that used it."""
MARGIN_SECONDS = 60
"""How many seconds before its expiry the cache is refreshed."""
_SHORTEST_RESULT = 600

log = structlog.get_logger()


class Conversation:
    """The newest conversation on one topic in a journal."""

    def __init__(self, run_context: RunContext, model: Model, about: Topic = "task") -> None:
        self.journal = run_context.journal
        self.redact = run_context.redact
        self._model = model
        self._about = about
        self._opening: ConversationBegan | None = None
        self._turns: list[UserTurn | AssistantTurn] = []
        self._events_read = 0
        self._last_sent: Sequence[Block] = ()
        self._cached_until = float("-inf")

    async def begin(
        self,
        system: str,
        tools: Sequence[Block],
        opening: str,
        posts: Sequence[Post] = (),
        subject: str = "",
    ) -> None:
        """Begin a fresh conversation on the topic, which takes the place of any earlier one."""
        # The model's signatures cover the system prompt and the tools. Stored, they stay the
        # same for this conversation whatever a later version of Reprobot would have written.
        await self.journal.append(
            ConversationBegan(
                about=self._about,
                subject=subject,
                model=self._model.name,
                system=system,
                tools=tuple(tools),
            )
        )
        await self.add_user_turn([text_block(self.redact(opening)), *self.images(posts)])

    @property
    def model(self) -> Model:
        """Return the model to ask next, which after a refusal is the fallback, if there is one."""
        if not self._model.fallback:
            return self._model
        replies = self.journal.view.since_last_end.replies(self._about)
        refused = any(reply.stop_reason == "refusal" for reply in replies)
        return self._model.fallback if refused else self._model

    @property
    def opening(self) -> ConversationBegan | None:
        self._read_new_events()
        return self._opening

    @property
    def turns(self) -> list[UserTurn | AssistantTurn]:
        self._read_new_events()
        return self._turns.copy()

    def _read_new_events(self) -> None:
        """Process the events added since the last call. The journal is append-only."""
        for event in self.journal.events[self._events_read :]:
            match event:
                case ConversationBegan(about=self._about):
                    self._opening, self._turns = event, []
                case UserTurn(about=self._about) | AssistantTurn(about=self._about, is_turn=True):
                    self._turns.append(event)
            self._events_read += 1

    def prompt_tokens(self) -> int:
        """Estimate the next request's tokens: the last measured usage plus the turns since."""
        tokens = 0
        for turn in reversed(self.turns):
            if isinstance(turn, UserTurn):
                tokens += sum(map(_tokens, turn.content))
            elif turn.content:
                return tokens + turn.usage.total
        return tokens

    def fitted(self, results: list[Block], tokens: int) -> list[Block]:
        """Cut tool results so that the conversation fits in `tokens` and has at most MOST_IMAGES.

        Images with no room are left out, and then the texts are truncated proportionally.
        """
        room = tokens - self.prompt_tokens()
        if any(map(images_in, results)):
            most = min(self._images_left(), room // TOKENS_PER_IMAGE)
            results = _with_first_images(results, most)
        of_images = TOKENS_PER_IMAGE * sum(len(images_in(block)) for block in results)
        room, needed = room - of_images, sum(map(_tokens, results)) - of_images
        if needed <= room:
            return results
        share = max(room, 0) / needed
        return [
            with_content(
                block, clip(text, max(int(len(text) * share), _SHORTEST_RESULT)), images_in(block)
            )
            for block in results
            for text in [text_in(block)]
        ]

    def images(self, posts: Sequence[Post]) -> list[Block]:
        """Return content blocks for the posts' images, up to MOST_IMAGES per conversation."""
        attached = [(post, image) for post in posts for image in post.images]
        blocks = []
        for post, image in attached[: self._images_left()]:
            blocks += [text_block(say("image", post=post)), image_block(image)]
        return blocks

    def _images_left(self) -> int:
        said = (turn for turn in self.turns if isinstance(turn, UserTurn))
        shown = sum(len(images_in(block)) for turn in said for block in turn.content)
        return max(MOST_IMAGES - shown, 0)

    async def add_user_turn(
        self, content: Sequence[Block], ending: Ending | None = None, relays: Sequence[str] = ()
    ) -> None:
        """Append a user turn to the journal, without calling the model."""
        await self.journal.append(
            UserTurn(about=self._about, content=tuple(content), ending=ending, relays=tuple(relays))
        )

    async def tell_once(self, key: str, text: str) -> None:
        """Append a user turn with this text, unless this conversation has had one with that key."""
        if not any(isinstance(turn, UserTurn) and key in turn.relays for turn in self.turns):
            await self.add_user_turn([text_block(text)], relays=[key])

    async def request_reply(self, max_tokens: int) -> Reply:
        """Request and record the next reply. All are billed; only a complete one is replayed."""
        self._last_sent = [
            {"role": "user" if isinstance(turn, UserTurn) else "assistant", "content": turn.content}
            for turn in self.turns
            if turn.content
        ]
        reply = await self._send(max_tokens, failed_as=None)
        content = reply.content if _can_replay(reply) else ()
        await self._record(reply.stop_reason, reply.usage, reply.cost_usd, content)
        return reply

    def seconds_cached(self) -> float:
        """Return how much longer the last request is known to be in the cache; 0 if it is not."""
        return max(self._cached_until - asyncio.get_running_loop().time(), 0)

    @asynccontextmanager
    async def keep_cached(self, may_go_on: Callable[[], bool]) -> AsyncIterator[None]:
        """Refresh the prompt cache during the block, for as long as another reply may follow.

        A proof often outlasts the cache's five minutes, and writing the prompt again costs 12 to 50
        times as much as reading it. The one-hour cache would instead add 60% to every write, also
        in the many runs that never wait.
        """
        done = asyncio.Event()
        refreshing = asyncio.create_task(self._refresh_until(done, may_go_on))
        try:
            yield
            done.set()
            # A refresh that is under way is paid for, so it may finish and be recorded.
            with suppress(TimeoutError):
                async with asyncio.timeout(MARGIN_SECONDS):
                    await refreshing
        finally:
            refreshing.cancel()

    async def _refresh_until(self, done: asyncio.Event, may_go_on: Callable[[], bool]) -> None:
        """Repeat the last request for one token before each expiry. A read renews the cache."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.seconds_cached() - MARGIN_SECONDS):
                    await done.wait()
            if done.is_set() or not (self.seconds_cached() and may_go_on()):
                return
            try:
                reply = await self._send(max_tokens=1, failed_as=CACHE_REFRESH)
            except (ModelError, ModelUnavailable) as error:
                log.warning("cache_refresh_failed", cause=str(error))
                return
            await self._record(CACHE_REFRESH, reply.usage, reply.cost_usd)

    async def _send(self, max_tokens: int, failed_as: str | None) -> Reply:
        """Send the last request. A failure is billed, so it is recorded with that stop reason."""
        opening, began = self.opening, asyncio.get_running_loop().time()
        assert opening
        try:
            reply = await self.model.reply(
                opening.system, opening.tools, self._last_sent, max_tokens=max_tokens
            )
        except ModelUnavailable as error:
            await self._record(failed_as, error.usage, error.cost_usd)
            raise
        # After a refusal another model may be asked, and each has its own cache.
        cached = reply.stop_reason != "refusal" and (
            reply.usage.cache_read or reply.usage.cache_write
        )
        self._cached_until = began + CACHE_SECONDS if cached else began
        return reply

    async def _record(
        self, stop_reason: str | None, usage: Usage, usd: float, content: tuple[Block, ...] = ()
    ) -> None:
        await self.journal.append(
            AssistantTurn(
                about=self._about,
                content=content,
                stop_reason=stop_reason,
                usage=usage,
                cost_usd=usd,
                model=self.model.name,
            )
        )


def _can_replay(reply: Reply) -> bool:
    if calls_in(reply.content):
        return reply.stop_reason == "tool_use"
    spoke = any(block.get("text", "").strip() for block in reply.content)
    return spoke and reply.stop_reason in ("end_turn", "stop_sequence", "pause_turn")


def _with_first_images(results: Sequence[Block], most: int) -> list[Block]:
    """Keep the first `most` images, and say so in each result that loses its own."""
    kept = []
    for block in results:
        images = images_in(block)
        most -= len(images)
        if images and most < 0:
            text = f"{text_in(block)}\n{say('no_room_for_image', most=MOST_IMAGES)}"
            kept.append(with_content(block, text, []))
        else:
            kept.append(block)
    return kept


def _tokens(block: Block) -> int:
    if images := images_in(block):
        text = text_in(block) if block["type"] == "tool_result" else ""
        return len(images) * TOKENS_PER_IMAGE + len(json.dumps(text)) // CHARACTERS_PER_TOKEN
    return len(json.dumps(block)) // CHARACTERS_PER_TOKEN
