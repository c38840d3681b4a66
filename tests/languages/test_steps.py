import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.languages.base.steps import Step

SHELL = Step((), "ci.yml", env={"NAME": "shop"})


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        ("a && b; c | d", ["a", "b", "c", "d"]),
        ("a \\\n  --flag  # why\n\nb", ["a --flag", "b"]),
        ("a || b\nc", ["a", "c"]),
        ("a 2>&1 > log.txt", ["a"]),
        ("sudo -E apt-get install x", ["apt-get install x"]),
        ("pip install 'a>=1;b' \"c<2\"", ["pip install 'a>=1;b' 'c<2'"]),
        ("createdb $NAME ${NAME}2 ${OTHER:-x}", ["createdb shop shop2 x"]),
        ("upload $TOKEN\nsay $(date)\nsay `date`\nb", ["b"]),
        ("cat <<EOF\npytest\nEOF\nb", ["cat", "b"]),
        ("echo 'never closed\nb", ["b"]),
        ("a\r\nb\r\n", ["a", "b"]),
        ('A="x y" B= C="x y"; a $A $B "$C"', ["a x y 'x y'"]),
        ("A=xx\n" + "A=$A$A\n" * 60 + "a $A\nb", ["b"]),
    ],
)
def test_a_script_is_split_into_the_commands_that_are_known(script, commands):
    steps = SHELL.script(script, "ci.yml")
    assert [step.command for step in steps if step.is_known] == commands


def test_folders_and_variables_last_as_in_a_shell():
    first, second = SHELL.script("export A=1\ncd web; B=2 one\ncd ../api && two", "ci.yml")

    assert (first.folder, first.env) == ("web", {"NAME": "shop", "A": "1", "B": "2"})
    assert (second.folder, second.env) == ("api", {"NAME": "shop", "A": "1"})


@pytest.mark.parametrize(
    "script", ["(cd web && a); b", "pushd web; a; popd; b", "cd web; a; cd $PWD/..; b"]
)
def test_a_script_comes_back_from_a_folder(script):
    assert [step.folder for step in SHELL.script(script, "ci.yml")] == ["web", "."]


def test_a_search_path_can_be_extended_with_the_current_folder():
    (step,) = SHELL.script("cd api; PYTHONPATH=$(pwd):$PYTHONPATH a", "ci.yml")
    assert step.env["PYTHONPATH"] == "$HOME/repo/api:"


@given(st.text("ab=$({})'\"\\ \n;|&<>#-"))
def test_any_text_gives_only_commands_with_a_program(text):
    assert all(step.words for step in SHELL.script(text, "ci.yml"))
