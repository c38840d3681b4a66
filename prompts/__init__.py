"""All text sent to a model, as templates. A missing variable is an error."""

import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import yaml


def render(name: str, /, **values: Any) -> str:
    """Render a whole prompt from the template of that name."""
    return _environment().get_template(f"{name}.md.j2").render(values).strip()


def say(name: str, /, **values: Any) -> str:
    """Render a tool result or a remark between turns, from the macro of that name in remarks/."""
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
def tool_texts(variant: str = "") -> dict[str, dict[str, str]]:
    """Return each tool's `description`, and the description of each of its arguments.

    A variant's file replaces the texts of the tools that it names.
    """
    file = files(__name__) / (f"tools_{variant}.yml" if variant else "tools.yml")
    texts: dict[str, dict[str, str]] = yaml.safe_load(file.read_bytes())
    return tool_texts() | texts if variant else texts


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
    """Wrap text in a tag that ends in the text's digest, so the text cannot close the tag."""
    tag += "-" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    listed = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f"<{tag}{listed}>\n{text}\n</{tag}>"
