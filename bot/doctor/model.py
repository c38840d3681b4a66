"""Checks of the model: a tool call and then its result, through the client that a run uses."""

import secrets
from collections.abc import Sequence
from contextlib import AsyncExitStack

from bot.agent.loop import FIRST_MAX_TOKENS
from bot.agent.models import prices
from bot.agent.models.base import Client, ModelError, ModelUnavailable, Reply
from bot.agent.models.connect import Models, open_models
from bot.agent.review import review_tools
from bot.agent.tools.toolbox import Answer
from bot.doctor.checkup import Checkup, Diagnosis
from bot.domain.blocks import calls_in, text_block
from bot.domain.events import Block
from bot.redaction import Redactor
from bot.run.converse import task_tools
from bot.settings import Settings, variable
from prompts import render
from sandbox.retry import RetryPolicy

SECONDS = 600.0
"""The timeout for one reply. It exceeds a run's idle timeout, so as not to fail a slow server."""
RETRY = RetryPolicy(minutes=0.05)
"""A brief retry policy, since a person is waiting, but enough for one overloaded request."""
_SEE_DOCS = "docs/models.md gives the settings for each provider."
_SLOW_REMEDY = f"If the server is just slow, use a faster server or model. {_SEE_DOCS}"
_TRY_ANOTHER = "Try again. If it is the same, set {} to another model, or fix the endpoint."


async def check_model(checkup: Checkup, settings: Settings) -> None:
    if settings.model_provider == "anthropic" and not settings.anthropic_api_key:
        remedy = "Set ANTHROPIC_API_KEY, or REPROBOT_MODEL_PROVIDER. `fix` and `serve` need one."
        checkup.record(
            "model.settings", Diagnosis("skipped", "There is no key for a model.", remedy)
        )
        return
    async with AsyncExitStack() as stack:
        checks = _ModelChecks(settings, checkup.redact)
        if not await checkup.run("model.settings", checks.connect(stack), _SEE_DOCS):
            checkup.skip("model.call", after="model.settings")
            return
        if not await checkup.run("model.call", checks.call(), _SLOW_REMEDY, SECONDS):
            checkup.skip("model.replay", after="model.call")
        elif await checkup.run("model.replay", checks.replay(), _SLOW_REMEDY, SECONDS):
            checkup.record("model.features", checks.features())
            checkup.record("model.cache", checks.cache())
            if settings.model_provider == "openai":
                await checkup.run("model.window", checks.window(), _SEE_DOCS)
        for role, model in checks.others.items():
            setting = variable(f"{role}_model")
            remedy = f"Set {setting} to another model of this provider, or unset it."
            await checkup.run(f"model.{role}", checks.other(role, model, remedy), remedy, SECONDS)
        checkup.record("model.price", checks.price())


class _ModelChecks:
    models: Models

    def __init__(self, settings: Settings, redact: Redactor) -> None:
        self.replies: list[Reply] = []
        self._settings = settings
        self._redact = redact
        self._word = f"plum{secrets.token_hex(3)}"
        self._tools = task_tools().definitions()  # a server may fail on one of their schemas
        self._cost = 0.0
        self._messages: list[Block] = []

    @property
    def others(self) -> dict[str, Client]:
        """The models besides the main one, by the first word of their settings."""
        models = self.models
        roles = {"fallback": models.fallback, "review": models.reviewer, "attempt": models.stronger}
        return {role: model for role, model in roles.items() if model}

    async def connect(self, stack: AsyncExitStack) -> Diagnosis:
        self.models = await stack.enter_async_context(open_models(self._settings))
        provider = self._settings.model_provider
        return Diagnosis("passed", f"{self.models.main.name}, from `{provider}`.")

    async def call(self) -> Diagnosis:
        reply = await self._ask([text_block(render("doctor_task"))])
        if mistake := _missing_call(reply):
            return Diagnosis("failed", f"It {mistake}", _TRY_ANOTHER.format("REPROBOT_MODEL"))
        return Diagnosis("passed", "It streamed a reply with a tool call.")

    async def replay(self) -> Diagnosis:
        first = self.replies[0].content
        answer = Answer(self._word)  # whatever it called, since no tool is run
        reply = await self._ask(
            [answer.block(call["id"], self._redact) for call in calls_in(first)]
        )
        if not any(self._word in block.get("text", "") for block in reply.content):
            detail = "It took the tool's result, but its answer does not show that it read it."
            return Diagnosis("warning", detail, _TRY_ANOTHER.format("REPROBOT_MODEL"))
        is_signed = any("signature" in block or "data" in block for block in first)
        signed = ", with its signed thinking," if is_signed else ""
        return Diagnosis(
            "passed", f"It accepted its earlier reply{signed} and read the tool's result."
        )

    def features(self) -> Diagnosis:
        if names := self.models.main.refused_features():
            remedy = "Runs do without, but may cost more or do worse. Update the gateway, if any."
            return Diagnosis("warning", f"The endpoint refuses {', '.join(names)}.", remedy)
        return Diagnosis("passed", "The endpoint takes all that a run asks for.")

    def cache(self) -> Diagnosis:
        first, second = (reply.usage for reply in self.replies)
        remedy = "Without a cache a run costs several times as much. A gateway may be dropping it."
        if second.cache_read:
            return Diagnosis("passed", f"{second.cache_read:,} tokens were read from the cache.")
        if first.cache_write or "prompt caching" in self.models.main.refused_features():
            return Diagnosis("warning", "The second request read nothing from the cache.", remedy)
        detail = "Nothing was cached. Some models cache only prompts that are longer than this one."
        return Diagnosis("inconclusive", detail, remedy)

    async def window(self) -> Diagnosis:
        wanted = self._settings.context_tokens
        remedy = "Raise the server's context length, or lower REPROBOT_CONTEXT_TOKENS to it."
        models = [self.models.main, *self.others.values()]
        windows = {model.name: await model.window() for model in models}
        for name, window in windows.items():
            if window and window < wanted:
                detail = f"{name} has a window of {window:,} tokens, and a run uses {wanted:,}."
                return Diagnosis("warning", detail, remedy)
        if None in windows.values():
            detail = (
                f"The server does not tell its window, and a run uses {wanted:,} tokens. "
                "Ollama silently drops what does not fit."
            )
            return Diagnosis("inconclusive", detail, f"If the window is smaller: {remedy}")
        return Diagnosis("passed", f"The window holds the {wanted:,} tokens that a run uses.")

    async def other(self, role: str, model: Client, remedy: str) -> Diagnosis:
        tools = review_tools().definitions() if role == "review" else self._tools
        asked = {"role": "user", "content": [text_block(render("doctor_task"))]}
        if mistake := _missing_call(await self._reply(model, tools, [asked])):
            return Diagnosis("failed", f"{model.name} {mistake}", remedy)
        return Diagnosis("passed", f"{model.name} streamed a reply with a tool call.")

    def price(self) -> Diagnosis:
        models = [self.models.main, *self.others.values()]
        if unknown := sorted({model.name for model in models if model.spec.is_guess}):
            detail = (
                f"No price is known for {', '.join(unknown)}, so the most expensive rates as of "
                f"{prices.AS_OF} apply, and budgets run out early. At those this cost "
                f"${self._cost:.4f}."
            )
            path = self._settings.data_dir / "prices.yml"
            return Diagnosis("warning", detail, f"Add the prices to {path}: 0 for a free model.")
        return Diagnosis("passed", f"Every price is known. These checks cost ${self._cost:.4f}.")

    async def _ask(self, content: list[Block]) -> Reply:
        self._messages.append({"role": "user", "content": content})
        reply = await self._reply(self.models.main, self._tools, self._messages)
        self.replies.append(reply)
        self._messages.append({"role": "assistant", "content": reply.content})
        return reply

    async def _reply(self, model: Client, tools: Sequence[Block], messages: list[Block]) -> Reply:
        # An endpoint may refuse as many tokens as a run asks for.
        system = render("doctor_system")
        reply = await RETRY.call(
            lambda: model.reply(system, tools, messages, max_tokens=FIRST_MAX_TOKENS),
            what="the model",
            is_transient=lambda error: isinstance(error, ModelUnavailable),
        )
        self._cost += reply.cost_usd
        if reply.fault:
            raise ModelError(f"The reply could not be used: {reply.fault}.")
        if reply.refusal:
            raise ModelError(f"The model refused a harmless request ({reply.refusal}).")
        return reply


def _missing_call(reply: Reply) -> str | None:
    """Return what the model did instead, if its reply is not a tool call."""
    if reply.stop_reason == "tool_use" and calls_in(reply.content):
        return None
    return f"was asked to call a tool, but did not, and stopped with `{reply.stop_reason}`."
