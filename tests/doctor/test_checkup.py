import asyncio

import pytest

from bot.doctor.checkup import Diagnosis
from bot.redaction import Redactor

pytestmark = pytest.mark.anyio


async def test_a_check_that_hangs_or_crashes_fails_and_the_next_still_runs(checkup):
    async def crash():
        raise KeyError("data")

    async def work():
        return Diagnosis("passed", "Fine.")

    await checkup.run("hangs", asyncio.Event().wait(), "Look.", seconds=0.01)
    await checkup.run("crashes", crash(), "Look.")
    await checkup.run("works", work(), "Look.")

    assert "within 0.01 s" in checkup.said("hangs", "failed")
    assert "KeyError" in checkup.said("crashes", "failed")
    assert checkup.having("passed") == ["works"]


def test_what_a_service_says_loses_its_secrets_and_its_terminal_codes(checkup):
    checkup.redact = Redactor(["hunter2hunter2"])
    jwt = "eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiI0MjQyIn0.c2lnbmF0dXJl"
    said = f"\x1b[2Jhunter2\x1b[0mhunter2 \x9b\u202e{jwt} https://me:pw@host\rover"

    checkup.record("echo", Diagnosis("failed", said, "x" * 100_000))

    assert checkup["echo"].detail == "[redacted] [redacted] https://[redacted]@host\nover"
    assert len(checkup["echo"].remedy) < 5_000
