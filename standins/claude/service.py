"""The API without HTTP: request validation, and the state kept between requests."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from standins.claude import replies
from standins.claude.cache import Cache, Markers, find_markers
from standins.claude.errors import Json
from standins.claude.rules import models, parameters, shapes
from standins.claude.rules.history import check_history
from standins.claude.rules.images import check_images
from standins.claude.rules.prompt import Prompt, Reader, read_message
from standins.claude.rules.signatures import check_signatures
from standins.claude.rules.tools import check_tools
from standins.claude.script import Step


@dataclass(frozen=True)
class Accepted:
    prompt: Prompt
    model: models.Model
    markers: Markers
    at: float


class MessagesService:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._reader = Reader()
        self._cache = Cache()
        self._paused: set[bytes] = set()

    def accept(self, body: Json) -> Accepted:
        """Parse and validate a request. Raises ApiError for the first rule that it breaks."""
        request = shapes.parse(shapes.Request, body)
        model = models.find(request.model)
        parameters.check_settings(request, model)
        check_tools(request, model)
        prompt = self._reader.read(request)
        check_images(prompt.images, model)
        check_history(prompt, model, self._paused)
        check_signatures(prompt, model)
        return Accepted(prompt, model, find_markers(prompt), self._clock())

    def read(self, accepted: Accepted) -> Json:
        """Run the prompt through the cache, and return the input token usage."""
        return self._cache.use(accepted.prompt, accepted.markers, accepted.model, accepted.at)

    def write(self, accepted: Accepted, step: Step, usage: Json) -> replies.Reply:
        """Build the step's reply, and record the conversation if it ends in `pause_turn`."""
        prompt = accepted.prompt
        thinks = parameters.thinks(prompt.request, accepted.model)
        reply = replies.compose(step, prompt, usage, thinks=thinks)
        if step.stop_reason == "pause_turn" and reply.parts:
            turn = read_message({"role": "assistant", "content": reply.content()})
            self._paused.add(Prompt(prompt.request, [*prompt.messages, turn]).prefixes[-1])
        return reply
