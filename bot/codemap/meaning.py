"""Sentence embeddings from a small local model, so that "log in" can find `authenticate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, Self

from bot.errors import UsageError

_TOKENS = 128
_FILES = ("tokenizer.json", "onnx/model.onnx")


class Meaning(Protocol):
    def similarities(self, query: str, passages: Sequence[str]) -> list[float]:
        """One for each passage, from -1 to 1. Blocks."""


class Embeddings:
    """A sentence-transformers model with mean pooling, in ONNX form."""

    def __init__(self, tokenizer: Any, session: Any) -> None:
        self._tokenizer = tokenizer
        self._session = session

    @classmethod
    def load(cls, name: str) -> Self:
        """`name` is a folder, or a model on the Hugging Face Hub, fetched once. Blocks."""
        try:
            import huggingface_hub  # noqa: F401
            import onnxruntime
            from tokenizers import Tokenizer, Truncation
        except ImportError as error:
            raise UsageError(
                f"REPROBOT_EMBEDDINGS is set, but {error.name} is not installed. "
                "Install `reprobot[meaning]`, or unset it."
            ) from None
        try:
            words, weights = (_file(name, file) for file in _FILES)
            tokenizer = Tokenizer.from_file(words)
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1  # the other cores are running tests
            session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # these libraries share no narrower class
            raise UsageError(
                f"REPROBOT_EMBEDDINGS is {name}, which cannot be loaded: "
                f"{str(error).strip()[:300]}\nGive a model on the Hugging Face Hub, "
                f"or a folder, that has {' and '.join(_FILES)}."
            ) from None
        tokenizer.padding, tokenizer.truncation = None, Truncation(_TOKENS)
        return cls(tokenizer.compile(), session)

    def similarities(self, query: str, passages: Sequence[str]) -> list[float]:
        wanted = self._embed(query)
        return [float(wanted @ self._embed(passage)) for passage in passages]

    def _embed(self, text: str) -> Any:
        import numpy

        tokens = self._tokenizer.encode(text)
        known = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        names = (each.name for each in self._session.get_inputs())
        inputs = {name: numpy.array([known[name]], dtype=numpy.int64) for name in names}
        vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        return vector / numpy.linalg.norm(vector)


def _file(name: str, file: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if (folder := Path(name).expanduser()).is_dir():
        return str(folder / file)
    kept = try_to_load_from_cache(name, file)
    return kept if isinstance(kept, str) else str(hf_hub_download(name, file))
