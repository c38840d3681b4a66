"""Checks of the model: a tool call and then its result, through the client that a run uses."""

import secrets
from typing import TYPE_CHECKING

from bot.agent.conversation import calls_in, text_block
from bot.agent.loop import FIRST_MAX_TOKENS
from bot.agent.models import prices
from bot.agent.models.base import Model, ModelError, ModelUnavailable, Reply
from bot.agent.models.prices import read_price_list
from bot.agent.tools.toolbox import Answer
from bot.doctor.checkup import Checkup, Diagnosis
from bot.domain.events import Block
from bot.redaction import Redactor
from bot.run.converse import task_tools
from bot.settings import Settings
from prompts import render
from sandbox.retry import RetryPolicy

if TYPE_CHECKING:
    from bot.agent.models.claude import Claude

SECONDS = 600.0
"""The timeout for one reply. It exceeds a run's idle timeout, so as not to fail a slow server."""
RETRY = RetryPolicy(minutes=0.05)
"""A brief retry policy, since a person is waiting, but enough for one overloaded request."""
_SEE_DOCS = "docs/models.md gives the settings for each provider."
_SLOW_REMEDY = f"If the server is just slow, use a faster server or model. {_SEE_DOCS}"
_TRY_ANOTHER_MODEL = (
    "Try again. If it is the same, set REPROBOT_MODEL to another model, or fix the endpoint."
)


async def check_model(checkup: Checkup, settings: Settings) -> None:
    if settings.model_provider == "anthropic" and not settings.anthropic_api_key:
        remedy = "Set ANTHROPIC_API_KEY, or REPROBOT_MODEL_PROVIDER. `fix` and `serve` need one."
        checkup.record(
            "model.settings", Diagnosis("skipped", "There is no key for a model.", remedy)
        )
        return
    trial = _ModelChecks(settings, checkup.redact)
    if not await checkup.run("model.settings", trial.connect(), _SEE_DOCS):
        checkup.skip("model.call", after="model.settings")
        return
    try:
        if not await checkup.run("model.call", trial.call(), _SLOW_REMEDY, SECONDS):
            checkup.skip("model.replay", after="model.call")
        elif await checkup.run("model.replay", trial.replay(), _SLOW_REMEDY, SECONDS):
            checkup.record("model.features", trial.features())
            checkup.record("model.cache", trial.cache())
        if fallback := trial.claude.fallback:
            remedy = "Set REPROBOT_FALLBACK_MODEL to another model of this provider, or unset it."
            await checkup.run("model.fallback", trial.fall_back(fallback), remedy, SECONDS)
        await checkup.run("model.price", trial.price(), _SEE_DOCS)
    finally:
        await trial.claude.close()


class _ModelChecks:
    claude: "Claude"

    def __init__(self, settings: Settings, redact: Redactor) -> None:
        self.replies: list[Reply] = []
        self._settings = settings
        self._redact = redact
        self._word = f"plum{secrets.token_hex(3)}"
        self._tools = task_tools().definitions()  # a server may fail on one of their schemas
        self._cost = 0.0
        self._messages: list[Block] = []

    async def connect(self) -> Diagnosis:
        from bot.agent.models.claude import connect

        settings = self._settings
        self.claude = connect(settings)
        self._usual = self.claude.dialect
        return Diagnosis("passed", f"{self.claude.name}, from `{settings.model_provider}`.")

    async def call(self) -> Diagnosis:
        reply = await self._ask([text_block(render("doctor_task"))])
        if reply.stop_reason != "tool_use" or not calls_in(reply.content):
            detail = f"Asked to call a tool, it did not, and stopped with `{reply.stop_reason}`."
            return Diagnosis("failed", detail, _TRY_ANOTHER_MODEL)
        return Diagnosis("passed", "It streamed a reply with a tool call.")

    async def replay(self) -> Diagnosis:
        first = self.replies[0].content
        answer = Answer(self._word)  # whatever it called, since no tool is run
        reply = await self._ask(
            [answer.block(call["id"], self._redact) for call in calls_in(first)]
        )
        if not any(self._word in block.get("text", "") for block in reply.content):
            detail = "It took the tool's result, but its answer does not show that it read it."
            return Diagnosis("warning", detail, _TRY_ANOTHER_MODEL)
        thought = any("thinking" in block["type"] for block in first)
        signed = "with its signed thinking" if thought else "which had no thinking to sign"
        return Diagnosis(
            "passed", f"It accepted its earlier reply, {signed}, and read the tool's result."
        )

    def features(self) -> Diagnosis:
        usual, now = self._usual, self.claude.dialect
        refused = {
            "the effort setting": usual.effort != now.effort,
            "thinking": usual.thinking != now.thinking,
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

    async def fall_back(self, fallback: Model) -> Diagnosis:
        await self._reply(fallback, [{"role": "user", "content": [text_block("Say hello.")]}])
        return Diagnosis("passed", f"{fallback.name} answers, and takes over after a refusal.")

    async def price(self) -> Diagnosis:
        settings, cost = self._settings, self._cost
        if read_price_list(settings.data_dir / "prices.yml").spec_for(settings.model).is_guess:
            detail = (
                f"The price of {self.claude.name} is unknown, so it is billed at the most "
                f"expensive rates as of {prices.AS_OF}, and budgets run out early. At those this "
                f"cost ${cost:.4f}."
            )
            return Diagnosis("warning", detail, f"Add it to {settings.data_dir / 'prices.yml'}.")
        return Diagnosis("passed", f"Its price is known. These checks cost ${cost:.4f}.")

    async def _ask(self, content: list[Block]) -> Reply:
        self._messages.append({"role": "user", "content": content})
        reply = await self._reply(self.claude, self._messages)
        self.replies.append(reply)
        self._messages.append({"role": "assistant", "content": reply.content})
        return reply

    async def _reply(self, model: Model, messages: list[Block]) -> Reply:
        # An endpoint may refuse as many tokens as a run asks for.
        system = render("doctor_system")
        reply = await RETRY.call(
            lambda: model.reply(system, self._tools, messages, max_tokens=FIRST_MAX_TOKENS),
            what="the model",
            is_transient=lambda error: isinstance(error, ModelUnavailable),
        )
        self._cost += reply.cost_usd
        if reply.fault:
            raise ModelError(f"The reply could not be used: {reply.fault}.")
        if reply.refusal:
            raise ModelError(f"The model refused a harmless request ({reply.refusal}).")
        return reply
