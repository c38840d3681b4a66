"""Rulesets: rules for the branches whose names match, unless the App may bypass them."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from standins.github.refusal import Json

_OPERATOR_PHRASES = {
    "starts_with": "start with a matching pattern",
    "ends_with": "end with a matching pattern",
    "contains": "contain a matching pattern",
    "regex": "match a given regex pattern",
}


@dataclass(frozen=True)
class Ruleset:
    id: int
    rules: dict[str, Json | None]  # each type, with its parameters
    branches: str  # a glob
    bypass: str  # the App's bypass mode: `always`, `exempt`, `pull_requests_only` or `never`

    def covers(self, branch: str) -> bool:
        return fnmatchcase(branch, self.branches)

    def binds_app(self, branch: str) -> bool:
        return self.covers(branch) and self.bypass not in ("always", "exempt")


def pattern_violation(subject: str, value: str, parameters: Json) -> str | None:
    operator, pattern = parameters["operator"], parameters["pattern"]
    literal = re.escape(pattern)
    regex = {"starts_with": f"^{literal}", "ends_with": f"{literal}$", "contains": literal}
    negate = parameters.get("negate", False)
    if bool(re.search(regex.get(operator) or pattern, value)) != negate:
        return None
    return f"{subject} must {'not ' * negate}{_OPERATOR_PHRASES[operator]}: {pattern}"
