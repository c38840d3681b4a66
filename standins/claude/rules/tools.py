"""Rules for tool definitions, and for the schemas that the API has to enforce."""

import re
from collections.abc import Iterator

from standins.claude.errors import ApiError, Json
from standins.claude.rules.models import Model
from standins.claude.rules.shapes import Request, Tool

_BUILT_IN = {"bash_20250124": "bash", "text_editor_20250728": "str_replace_based_edit_tool"}
_UNSUPPORTED = {
    *("oneOf", "not", "minLength", "maxLength", "maxItems", "uniqueItems", "contains"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_STANDARD = {
    *("type", "properties", "required", "additionalProperties", "items", "minItems"),
    *("enum", "const", "anyOf", "allOf", "pattern", "format", "default"),
    *("title", "description", "examples", "deprecated", "readOnly", "writeOnly"),
    *("$ref", "$defs", "definitions", "$schema", "$id", "$comment"),
}
_LOOK_AROUND_OR_BACK_REFERENCE = r"\(\?<?[=!]|\\[1-9]|\\k<"


def check_tools(request: Request, model: Model) -> None:
    for index, tool in enumerate(request.tools):
        _check_tool(tool, f"tools.{index}")
    if len({tool.name for tool in request.tools}) < len(request.tools):
        raise ApiError("tools: Tool names must be unique")
    if sum(tool.strict for tool in request.tools) > 20:
        raise ApiError("tools: at most 20 tools may be strict")
    enforced = {
        f"tools.{index}.input_schema": tool.input_schema
        for index, tool in enumerate(request.tools)
        if tool.strict and tool.input_schema
    }
    if output := request.output_config.format:
        enforced["output_config.format.schema"] = output.json_schema
    for path, schema in enforced.items():
        for node in _nodes(schema):
            if problem := _problem(node, model) or _reference_problem(node, schema):
                raise ApiError(f"{path}: {problem}")
    _check_complexity([node for schema in enforced.values() for node in _nodes(schema)])


def _check_tool(tool: Tool, path: str) -> None:
    schema = tool.input_schema
    if name := _BUILT_IN.get(tool.type or ""):
        if tool.name != name:
            raise ApiError(f"{path}.name: Input should be '{name}'")
        if schema is not None or tool.description:
            raise ApiError(f"{path}: a built-in tool takes no input_schema or description")
    elif schema is None:
        raise ApiError(f"{path}.input_schema: Field required")
    elif schema.get("type") != "object":
        raise ApiError(f"{path}.input_schema.type: Input should be 'object'")
    elif schema.keys() & {"oneOf", "allOf", "anyOf"}:
        raise ApiError(f"{path}.input_schema: oneOf, allOf and anyOf are not allowed at the top")


def _nodes(schema: object) -> Iterator[Json]:
    """Yield a schema and all of its nested schemas."""
    if not isinstance(schema, dict):
        return
    yield schema
    yield from _nodes(schema.get("items"))
    for keyword in ("properties", "$defs", "definitions", "anyOf", "allOf"):
        children = schema.get(keyword) or ()
        for child in children.values() if isinstance(children, dict) else children:
            yield from _nodes(child)


def _problem(node: Json, model: Model) -> str | None:
    kinds = node["type"] if isinstance(node.get("type"), list) else [node.get("type")]
    refused = (
        node.keys() - _STANDARD if model.standard_keywords_only else node.keys() & _UNSUPPORTED
    )
    if refused:
        return f"`{min(refused)}` is not supported"
    if "anyOf" in node and node.keys() & {"type", "properties"}:
        return "`anyOf` is not supported beside `type` or `properties`"
    if "object" in kinds and node.get("additionalProperties") is not False:
        return "each object must set `additionalProperties` to false"
    if node.get("minItems", 0) not in (0, 1):
        return "`minItems` must be 0 or 1"
    if re.search(_LOOK_AROUND_OR_BACK_REFERENCE, str(node.get("pattern", ""))):
        return "look-around and back-references are not supported in `pattern`"
    return None


def _reference_problem(node: Json, root: Json, trail: tuple[str, ...] = ()) -> str | None:
    if (reference := node.get("$ref")) is None:
        return None
    if reference in trail:
        return "recursive schemas are not supported"
    start, *keys = str(reference).split("/")
    target: object = root if start == "#" else None
    for key in keys:
        target = target.get(key) if isinstance(target, dict) else None
    if target is None:
        return f"`$ref` must point inside the schema, which {reference} does not"
    problems = (_reference_problem(inner, root, (*trail, reference)) for inner in _nodes(target))
    return next(filter(None, problems), None)


def _check_complexity(nodes: list[Json]) -> None:
    optional = unions = 0
    for node in nodes:
        for name, parameter in node.get("properties", {}).items():
            optional += name not in node.get("required", ())
            if isinstance(parameter, dict):
                unions += "anyOf" in parameter or isinstance(parameter.get("type"), list)
    if optional > 24:
        raise ApiError(f"Schemas contain too many optional parameters ({optional}; limit: 24)")
    if unions > 16:
        raise ApiError(f"Schemas contain too many union-typed parameters ({unions}; limit: 16)")
