"""A loopback Messages API that replies from a script and refuses what the real one refuses.

    with serve([call("bash", command="ls"), error(529), say("Done.")]) as claude:
        client = anthropic.Anthropic(base_url=claude.url, api_key=claude.api_key)

`claude.overloads` fails streams at random, apart from the script.
With `other_fronts=OTHER_FRONTS`, it also answers as Bedrock, Vertex AI, Foundry and a third-party
server would, under /bedrock, /vertex/v1, /foundry/anthropic and /imitation.
`python -m standins.claude` takes its replies from the keyboard instead. The rules follow
Anthropic's documentation and SDK; they have not been compared with the live API.
"""

from standins.claude.app import StandIn, serve
from standins.claude.errors import ApiError
from standins.claude.script import FAULTS, Script, Step, call, error, last_results, refuse, say

__all__ = [
    "FAULTS",
    "ApiError",
    "Script",
    "StandIn",
    "Step",
    "call",
    "error",
    "last_results",
    "refuse",
    "say",
    "serve",
]
