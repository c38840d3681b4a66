"""Sentence embeddings from a small local model, so that "log in" can find `authenticate`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, Self

from bot.codemap.clues import Clues
from bot.codemap.index import declared
from bot.codemap.words import words
from bot.errors import UsageError

_TOKENS = 128
_FILES = ("tokenizer.json", "onnx/model.onnx")
_PASSAGES = 4
_CHARACTERS = 300
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")


class Embedder(Protocol):
    """A scorer of semantic similarity between texts."""

    def similarities(self, query: str, passages: Sequence[str]) -> list[float]:
        """Return each passage's similarity to the query, from -1 to 1. Blocks."""


class Embeddings:
    """A sentence-transformers model with mean pooling, in ONNX form."""

    def __init__(self, tokenizer: Any, session: Any) -> None:
        self._tokenizer = tokenizer
        self._session = session

    @classmethod
    def load(cls, name: str) -> Self:
        """Load a model from a folder, or from the Hugging Face Hub on first use. Blocks."""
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


def closeness(embedder: Embedder, clues: Clues, contents: Mapping[str, bytes]) -> dict[str, float]:
    """Score each file by its most similar passage, scaled from 0 (worst file) to 1 (best)."""
    passages = [
        (path, passage)
        for path, data in contents.items()
        for passage in _key_passages(clues, path, data.decode(errors="replace"))
    ]
    found = embedder.similarities(_as_prose(clues.text), [passage for _, passage in passages])
    scores: dict[str, float] = {}
    for (path, _), similarity in zip(passages, found, strict=True):
        scores[path] = max(similarity, scores.get(path, -1))
    least, most = min(scores.values(), default=0), max(scores.values(), default=0)
    return {path: (score - least) / (most - least or 1) for path, score in scores.items()}


def _key_passages(clues: Clues, path: str, text: str) -> list[str]:
    """Return passages to embed: the opening, declared names, and best matches for the issue."""

    def shared(passage: str) -> float:
        return sum(clues.words.get(word, 0) for word in dict.fromkeys(words(passage)))

    def leading(passages: list[str], top: int) -> list[str]:
        return sorted(passages, key=shared, reverse=True)[:top]

    opening, *rest = _split_passages(text) or [""]
    names = _split_passages(" ".join(declared(text)))
    chosen = [opening, *leading(names, 1), *leading(rest, _PASSAGES - 2)]
    return [f"{_as_prose(path.rpartition('.')[0])}: {_as_prose(passage)}" for passage in chosen]


def _split_passages(text: str) -> list[str]:
    return re.findall(rf"\S.{{0,{_CHARACTERS}}}\S{{0,40}}", " ".join(text.split()))


def _as_prose(text: str) -> str:
    """Rewrite code as prose, which the model was trained on: `logIn(a_b)` becomes `log In a b`."""
    return _WORD_BOUNDARY.sub(" ", text[: 4 * _CHARACTERS]).strip()
