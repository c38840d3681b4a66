import json
import re
from pathlib import Path

import bot
from bot.domain import Outcome
from bot.domain.reasons import REASONS, Traits


def test_every_code_that_an_error_or_a_reason_is_given_is_in_the_table():
    sources = (path.read_text() for path in Path(bot.__file__).parent.rglob("*.py"))
    given = re.compile(r'(?:^    code = |self\.code = |Reason\(\s*code=)"(\w+)"', re.MULTILINE)
    codes = {code for text in sources for code in given.findall(text)}
    assert {"bad_config", "disk_full", "stuck"} <= codes
    assert codes - REASONS.keys() == set()


def test_a_code_that_another_version_stored_opens_as_a_plain_failure():
    stored = {"kind": "failed", "reason": {"code": "from_the_future", "detail": "Why."}}
    reason = Outcome.model_validate_json(json.dumps(stored)).reason
    assert (reason.code, reason.traits) == ("from_the_future", Traits())
