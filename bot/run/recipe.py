"""Having a model work out a recipe, when detection has failed. It is never shown the task."""

from dataclasses import dataclass
from typing import get_args

from bot.agent.budget import RunLimits
from bot.agent.conversation import Conversation
from bot.agent.loop import Loop
from bot.agent.models.base import Model
from bot.agent.tools.files import Files
from bot.agent.tools.shell import Shell
from bot.agent.tools.steps import Text, give_up
from bot.agent.tools.toolbox import Answer, Refused, Toolbox
from bot.codemap.lookup import layout
from bot.config import RECIPE_KEYS, Config, RunnerName, parse_config
from bot.domain import Ending, Reason
from bot.errors import ReprobotError
from bot.languages.dependencies import FILE_RULES
from bot.run.prepare import Source, prepared
from bot.store import RunContext
from bot.workspace.workspace import exploring
from prompts import render, say
from sandbox import Provider


@dataclass(frozen=True)
class RecipeSearch:
    provider: Provider
    source: Source
    config: Config
    run_context: RunContext

    async def run(self, model: Model, limits: RunLimits, failure: ReprobotError) -> Reason | None:
        """Have the model find a recipe, and store it for `prepared`. Return why not, or None."""
        source, run_context = self.source, self.run_context
        async with exploring(
            self.provider, source.mirror, source.base, run_context, FILE_RULES
        ) as checkout:
            shell = Shell(checkout, self.config.approve, limits)
            tools = Toolbox(shell.bash, Files(checkout).read, self.recipe, give_up)
            runners = [name for name in get_args(RunnerName) if name != "script"]
            files = layout(await source.mirror.files(source.base))
            conversation = Conversation(run_context, model, "set-up")
            await conversation.begin(
                system=render("setup_system", runners=runners),
                tools=tools.definitions(),
                opening=render(
                    "setup_task",
                    root=checkout.root,
                    layout=files,
                    failure=str(failure),
                    limits=limits,
                ),
            )
            reason = (await Loop(conversation, tools, limits).run()).reason
        if reason and reason.traits.outcome == "not_reproduced":
            detail = f"{failure}\n\nA model could not work out a recipe either: {reason.detail}"
            return Reason(code=failure.code, detail=detail)
        return reason

    async def recipe(self, config: Text) -> Answer:
        try:
            given = parse_config(config.encode(errors="replace"), "The recipe")
            if not given.test or not given.model_fields_set <= set(RECIPE_KEYS):
                raise Refused("recipe_keys", keys=RECIPE_KEYS)
            async with prepared(
                self.provider,
                self.source,
                self.config,
                self.run_context,
                approved=None,
                trying=config,
            ) as ready:
                passing = await ready.prover.passing_on_base()
        except ReprobotError as error:
            if error.is_transient:  # not caused by the recipe
                raise
            raise Refused("error", cause=error) from None
        if not passing or any(suite.runner == "script" for suite in given.test):
            raise Refused("no_test_passed")
        await self.run_context.values.put(self.source.recipe_key, config)
        return Answer(say("recipe_accepted"), ending=Ending())
