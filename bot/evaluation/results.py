"""The folder of results: a line for each finished sample, and the predictions made from them."""

import fcntl
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from bot.domain import Frozen, OutcomeKind, Reason
from bot.errors import UsageError
from bot.evaluation.grading import Grade

RESULTS = "results.jsonl"


class FurtherAttempts(Frozen):
    """What a sample's attempts after the first cost, and what the first alone would have given."""

    count: int
    cost_usd: float
    first_outcome: OutcomeKind
    first_grade: Grade | None
    outage: Reason | None
    """The failure of the model, sandbox or git that ended the last attempt, if one did."""


class SampleResult(Frozen):
    """The result of a finished sample: one line of results.jsonl."""

    instance_id: str
    sample: int
    model: str
    problem: str
    """A digest of the base commit and the problem statement."""
    answers: str
    """A digest of the hidden tests and the reference patch."""
    outcome: OutcomeKind
    reason: Reason | None
    cost_usd: float
    turns: int
    seconds: float
    grade: Grade | None
    """The grade, or None if the task has no hidden tests."""
    patch: str
    attempts_allowed: int | None = None
    """The number given with `--attempts`, if any."""
    attempt_model: str = ""
    """The model that was named for the further attempts, if `--attempts` allowed any."""
    further_attempts: FurtherAttempts | None = None


class ResultsFolder:
    def __init__(self, folder: Path, file: BinaryIO) -> None:
        self.folder = folder
        self._file = file
        self.records = {(each.instance_id, each.sample): each for each in self._read()}
        """The latest result of each sample, by task id and sample number."""

    def add(self, record: SampleResult) -> None:
        self._file.write(record.model_dump_json().encode() + b"\n")
        self._file.flush()
        os.fsync(self._file.fileno())
        self.records[record.instance_id, record.sample] = record

    def write_predictions(self, sample: int, records: Iterable[SampleResult]) -> Path:
        """Write a predictions file, in ASCII: the official harness uses the locale's encoding."""
        rows = (
            {
                "instance_id": record.instance_id,
                "model_name_or_path": f"reprobot-{record.model}",
                "model_patch": record.patch,
            }
            for record in records
        )
        path = self.folder / f"predictions-{sample}.jsonl"
        draft = path.with_suffix(".partial")
        draft.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return draft.replace(path)

    def _read(self) -> Iterator[SampleResult]:
        self._file.seek(0)
        lines = self._file.readlines()
        for number, line in enumerate(lines, 1):
            if not line.endswith(b"\n"):
                # Torn by a crash. Its sample's journal has all that is needed to write it again.
                self._file.truncate(sum(map(len, lines[:-1])))
            elif line.strip():
                yield self._parse(line, number)

    def _parse(self, line: bytes, number: int) -> SampleResult:
        try:
            return SampleResult.model_validate_json(line)
        except ValidationError:
            raise UsageError(
                f"{self.folder / RESULTS}, line {number} is not a sample's result. Delete that "
                "line: the sample is then read from its journal, and costs nothing."
            ) from None


@contextmanager
def open_results(folder: Path) -> Iterator[ResultsFolder]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = (folder / RESULTS).open("a+b")
    except OSError as error:
        raise UsageError(
            f"Results cannot be kept in {folder}: {error.strerror}. Name another folder with --out."
        ) from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(
                f"Another `reprobot eval` is using {folder}. Wait for it, or give another --out."
            ) from None
        yield ResultsFolder(folder, file)
