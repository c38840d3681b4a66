import re
from pathlib import Path

import jinja2
import pytest

import bot
import prompts


def test_every_remark_that_the_code_makes_exists_and_every_one_is_made():
    source = "".join(path.read_text() for path in Path(bot.__file__).parent.rglob("*.py"))
    made = set(re.findall(r"\b(?:say|Refused)\(\s*[\"'](\w+)", source))
    remarks = "".join(p.read_text() for p in Path(prompts.__file__).parent.glob("remarks/*"))
    assert made == set(re.findall(r"\{% macro ([a-z]\w*)\(", remarks))


def test_a_missing_variable_is_an_error():
    with pytest.raises(jinja2.UndefinedError):
        prompts.render("task")
    with pytest.raises(jinja2.UndefinedError):
        prompts.say("written")
