"""The model: a tool call and then its result, through the client that a run uses."""

import secrets
from typing import TYPE_CHECKING

from bot.agent import prices
from bot.agent.conversation import calls_in, text_block
from bot.agent.loop import FIRST_MAX_TOKENS
from bot.agent.model import ModelError, Reply
from bot.agent.price_list import read_price_list
from bot.agent.tools import Answer, Toolbox
from bot.doctor.checkup import Checkup, Diagnosis
from bot.events import Block
from bot.redaction import Redactor
from bot.settings import Settings
from prompts import render

if TYPE_CHECKING:
    from bot.agent.claude import Claude

SECONDS = 90.0
_SEE = "docs/models.md gives the settings for each provider."
_ANOTHER = (
    "Try again. If it is the same, set REPROBOT_MODEL to another model, or mend the endpoint."
)


async def check_model(checkup: Checkup, settings: Settings) -> None:
    if settings.model_provider == "anthropic" and not settings.anthropic_api_key:
        remedy = "Set ANTHROPIC_API_KEY, or REPROBOT_MODEL_PROVIDER. `fix` and `serve` need one."
        checkup.note("model.settings", Diagnosis("skipped", "There is no key for a model.", remedy))
        return
    trial = _Trial(settings, checkup.redact)
    if not await checkup.run("model.settings", trial.connect(), _SEE):
        checkup.skip("model.call", after="model.settings")
        return
    try:
        if not await checkup.run("model.call", trial.call(), _SEE, SECONDS):
            checkup.skip("model.replay", after="model.call")
        elif await checkup.run("model.replay", trial.replay(), _SEE, SECONDS):
            checkup.note("model.features", trial.features())
            checkup.note("model.cache", trial.cache())
        await checkup.run("model.price", trial.price(), _SEE)
    finally:
        await trial.claude.close()


class _Trial:
    claude: "Claude"

    def __init__(self, settings: Settings, redact: Redactor) -> None:
        self.replies: list[Reply] = []
        self._settings = settings
        self._redact = redact
        self._word = f"plum{secrets.token_hex(3)}"
        self._tools = Toolbox(self.read)
        self._messages: list[Block] = []

    async def read(self, path: str) -> Answer:
        return Answer(self._word)

    async def connect(self) -> Diagnosis:
        from bot.agent.claude import Patience, connect  # the SDK is slow to load

        settings = self._settings
        self.claude = connect(settings, Patience(attempts=2, longest_wait=2, silence=SECONDS / 3))
        self._usual = self.claude.dialect
        return Diagnosis("passed", f"{self.claude.name}, from `{settings.model_provider}`.")

    async def call(self) -> Diagnosis:
        reply = await self._ask([text_block(render("doctor_task"))])
        if reply.stop_reason != "tool_use" or not calls_in(reply.content):
            detail = f"Asked to call a tool, it did not, and stopped with `{reply.stop_reason}`."
            return Diagnosis("failed", detail, _ANOTHER)
        return Diagnosis("passed", "It streamed a reply with a tool call.")

    async def replay(self) -> Diagnosis:
        first = self.replies[0].content
        answers = [(call["id"], await self._tools.call(call)) for call in calls_in(first)]
        reply = await self._ask([answer.block(id, self._redact) for id, answer in answers])
        if not any(self._word in block.get("text", "") for block in reply.content):
            detail = "It took the tool's result, but its answer does not show that it read it."
            return Diagnosis("warning", detail, _ANOTHER)
        thought = any("thinking" in block["type"] for block in first)
        signed = "with its signed thinking" if thought else "which had no thinking to sign"
        return Diagnosis("passed", f"It took its reply back, {signed}, and read the tool's result.")

    def features(self) -> Diagnosis:
        usual, now = self._usual, self.claude.dialect
        refused = {
            "the effort setting": usual.effort != now.effort,
            "prompt caching" if now.cache == "off" else "automatic caching": usual.cache
            != now.cache,
            "the current API version": usual.old_version != now.old_version,
        }
        if names := [name for name, dropped in refused.items() if dropped]:
            remedy = "Runs do without, but may cost more or do worse. Update the gateway, if any."
            return Diagnosis("warning", f"The endpoint refuses {', '.join(names)}.", remedy)
        return Diagnosis("passed", "The endpoint takes all that a run asks for.")

    def cache(self) -> Diagnosis:
        first, second = (reply.usage for reply in self.replies)
        remedy = "Without a cache a run costs several times as much. A gateway may be dropping it."
        if second.cache_read:
            return Diagnosis("passed", f"{second.cache_read:,} tokens were read from the cache.")
        if first.cache_write or self.claude.dialect.cache == "off":
            return Diagnosis("warning", "The second request read nothing from the cache.", remedy)
        detail = "Nothing was cached. Some models cache only prompts that are longer than this one."
        return Diagnosis("inconclusive", detail, remedy)

    async def price(self) -> Diagnosis:
        settings, cost = self._settings, sum(reply.cost_usd for reply in self.replies)
        if read_price_list(settings.data_dir / "prices.yml").terms(settings.model).is_guess:
            detail = (
                f"The price of {self.claude.name} is unknown, so it is billed at the dearest rates "
                f"as of {prices.AS_OF}, and budgets run out early. At those this cost ${cost:.4f}."
            )
            return Diagnosis("warning", detail, f"Add it to {settings.data_dir / 'prices.yml'}.")
        return Diagnosis("passed", f"Its price is known. These checks cost ${cost:.4f}.")

    async def _ask(self, content: list[Block]) -> Reply:
        self._messages.append({"role": "user", "content": content})
        reply = await self.claude.reply(
            render("doctor_system"),
            self._tools.definitions(),
            self._messages,
            max_tokens=FIRST_MAX_TOKENS,  # an endpoint may refuse as many as a run asks for
        )
        self.replies.append(reply)
        if reply.fault:
            raise ModelError(f"The reply broke off: {reply.fault}. A proxy may be cutting streams.")
        if reply.refusal:
            raise ModelError(f"The model refused a harmless request ({reply.refusal}).")
        self._messages.append({"role": "assistant", "content": reply.content})
        return reply
