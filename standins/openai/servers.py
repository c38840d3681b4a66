"""How OpenAI, vLLM, Ollama and llama.cpp differ in what they refuse and how they reply."""

from dataclasses import dataclass

from standins.claude.errors import ApiError, Json


@dataclass(frozen=True)
class Server:
    """What the servers have in common. Vary one with `dataclasses.replace`."""

    model: str
    window: int
    takes_images: bool = False
    takes_tools: bool = True
    needs_key: bool = False
    reasoning_field: str | None = None
    reports_usage: bool = True
    reports_cache: bool = True
    streams_arguments: bool = True
    numbers_calls: bool = True
    """Whether calls are numbered. If not, each has the index 0, and a reply ends in `stop`."""
    gives_call_ids: bool = True

    def check(self, body: Json, *, has_images: bool) -> None:
        """Raise ApiError for a request that only this kind of server refuses."""

    def fit(self, body: Json, prompt: int) -> tuple[int, int]:
        """Return the prompt's tokens as counted, and the most for the reply. Raises ApiError."""
        raise NotImplementedError

    def listing(self) -> Json:
        """Return the model's entry in /v1/models."""
        return {"id": self.model, "object": "model"}

    def error_body(self, error: ApiError) -> Json:
        kind = "server_error" if error.status >= 500 else "invalid_request_error"
        fields = {"message": error.message, "type": kind, "param": None, "code": error.error_code}
        return {"error": fields}


def _limit(body: Json) -> int | None:
    limit: int | None = body.get("max_completion_tokens") or body.get("max_tokens")
    return limit


@dataclass(frozen=True)
class OpenAI(Server):
    reasons: bool = True
    longest_reply: int = 128_000

    def check(self, body: Json, *, has_images: bool) -> None:
        if body["model"] != self.model:
            message = f"The model `{body['model']}` does not exist or you do not have access to it."
            raise ApiError(message, 404, "model_not_found")
        if self.reasons and "max_tokens" in body:
            raise ApiError(
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead.",
                error_code="unsupported_parameter",
            )
        if self.reasons and body.get("tools") and body.get("reasoning_effort") != "none":
            raise ApiError(
                f"Function tools with reasoning_effort are not supported for {self.model} in "
                "/v1/chat/completions. To use function tools, use /v1/responses or set "
                "reasoning_effort to 'none'."
            )
        if not self.reasons and "reasoning_effort" in body:
            raise ApiError("Unrecognized request argument supplied: reasoning_effort")
        if has_images and not self.takes_images:
            raise ApiError("Invalid content type. image_url is only supported by certain models.")

    def fit(self, body: Json, prompt: int) -> tuple[int, int]:
        if (limit := _limit(body) or self.longest_reply) > self.longest_reply:
            raise ApiError(
                f"max_tokens is too large: {limit}. This model supports at most "
                f"{self.longest_reply} completion tokens, whereas you provided {limit}."
            )
        if prompt > self.window:
            raise ApiError(
                f"Input tokens exceed the configured limit of {self.window} tokens. Your messages "
                f"resulted in {prompt} tokens. Please reduce the length of the messages.",
                error_code="context_length_exceeded",
            )
        return prompt, limit


class Vllm(Server):
    def check(self, body: Json, *, has_images: bool) -> None:
        if body["model"] != self.model:
            raise ApiError(f"The model `{body['model']}` does not exist.", 404)
        if body.get("tools") and not self.takes_tools:
            raise ApiError(
                '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to '
                "be set"
            )
        if has_images and not self.takes_images:
            raise ApiError(f"{self.model} is not a multimodal model")

    def fit(self, body: Json, prompt: int) -> tuple[int, int]:
        limit = _limit(body) or 0
        if prompt + limit > self.window:
            # It stops counting at the first token too many, so this is not the prompt's size.
            least = max(self.window - limit, 0) + 1
            raise ApiError(
                f"This model's maximum context length is {self.window} tokens. However, you "
                f"requested {limit} output tokens and your prompt contains at least {least} input "
                f"tokens, for a total of at least {limit + least} tokens."
            )
        return prompt, limit or self.window - prompt

    def listing(self) -> Json:
        return super().listing() | {"max_model_len": self.window}

    def error_body(self, error: ApiError) -> Json:
        kind = {400: "BadRequestError", 404: "NotFoundError"}.get(error.status)
        fields = {"type": kind or "InternalServerError", "code": error.status}
        return {"error": super().error_body(error)["error"] | fields}


class Ollama(Server):
    def check(self, body: Json, *, has_images: bool) -> None:
        if body["model"] != self.model:
            raise ApiError(f"model '{body['model']}' not found", 404)
        if body.get("tools") and not self.takes_tools:
            raise ApiError(f"registry.ollama.ai/library/{self.model} does not support tools")
        if has_images and not self.takes_images:
            raise ApiError("this model does not support image input")

    def fit(self, body: Json, prompt: int) -> tuple[int, int]:
        """Cut the prompt without a word, and ignore `max_completion_tokens`."""
        return min(prompt, self.window), body.get("max_tokens") or 10 * self.window


class LlamaCpp(Server):
    def check(self, body: Json, *, has_images: bool) -> None:
        if body.get("tools") and not self.takes_tools:
            raise ApiError("tools param requires --jinja flag", 500)
        if has_images and not self.takes_images:
            raise ApiError(
                "image input is not supported - hint: if this is unexpected, you may need to "
                "provide the mmproj",
                500,
            )

    def fit(self, body: Json, prompt: int) -> tuple[int, int]:
        if prompt >= self.window:
            raise ApiError(
                f"request ({prompt} tokens) exceeds the available context size "
                f"({self.window} tokens), try increasing it"
            )
        return prompt, min(_limit(body) or self.window, self.window - prompt)

    def listing(self) -> Json:
        return super().listing() | {"meta": {"n_ctx": self.window, "n_ctx_train": 131_072}}

    def error_body(self, error: ApiError) -> Json:
        kind = super().error_body(error)["error"]["type"]
        if "available context size" in error.message:
            kind = "exceed_context_size_error"
        return {"error": {"code": error.status, "message": error.message, "type": kind}}


OPENAI = OpenAI("gpt-5.6", 922_000, takes_images=True, needs_key=True)
VLLM = Vllm("Qwen/Qwen3-8B", 32_768, reasoning_field="reasoning", reports_cache=False)
OLLAMA = Ollama(
    "qwen3:8b",
    4_096,
    reasoning_field="reasoning",
    reports_cache=False,
    streams_arguments=False,
    numbers_calls=False,
)
LLAMA_CPP = LlamaCpp("model.gguf", 32_768, reasoning_field="reasoning_content")
SERVERS = {"openai": OPENAI, "vllm": VLLM, "ollama": OLLAMA, "llama.cpp": LLAMA_CPP}
