"""Every word said to a model. A template that lacks a variable fails rather than guesses."""

import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import yaml


def render(name: str, /, **values: Any) -> str:
    """A whole prompt, from the file of that name."""
    return _environment().get_template(f"{name}.md.j2").render(values).strip()


def say(name: str, /, **values: Any) -> str:
    """A tool's result or a remark between turns, from the macro of that name in remarks/."""
    return str(_remarks()[name](**values)).strip("\n")


@cache
def _remarks() -> dict[str, Any]:
    modules = (
        _environment().get_template(name).module
        for name in _environment().list_templates(
            filter_func=lambda name: name.startswith("remarks/")
        )
    )
    return {name: macro for module in modules for name, macro in vars(module).items()}


@cache
def tool_texts() -> dict[str, dict[str, str]]:
    """For each tool, its `description` and one for each of its arguments."""
    texts: dict[str, dict[str, str]] = yaml.safe_load((files(__name__) / "tools.yml").read_bytes())
    return texts


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["enclose"] = _enclose
    return environment


def _enclose(text: str, tag: str, **attributes: str) -> str:
    """The tag ends in a digest of the text, so the text cannot contain its own closing tag."""
    tag += "-" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    listed = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f"<{tag}{listed}>\n{text}\n</{tag}>"
