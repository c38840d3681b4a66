"""The endpoint that lists a repository's collaborators."""

from standins.github.api.call import Call
from standins.github.api.routing import Routes
from standins.github.payloads import account
from standins.github.refusal import Json, Refusal

routes = Routes()
# Each role, lowest first, and the name of the permission that it adds.
PERMISSIONS = {
    "read": "pull",
    "triage": "triage",
    "write": "push",
    "maintain": "maintain",
    "admin": "admin",
}


@routes.on("GET ~/collaborators", "metadata")
def list_collaborators(call: Call) -> list[Json]:
    if call.token is None:
        raise Refusal(401, "Requires authentication")
    if not call.token.can_access(call.repo):
        raise Refusal(403, "Resource not accessible by integration")
    listed: list[Json] = []
    for login in dict.fromkeys([call.repo.owner.casefold(), *call.repo.roles]):
        role, user = call.repo.role(login), account.user(call.github, login)
        if role and user and user["type"] != "Organization":
            rank = list(PERMISSIONS).index(role)
            held = {name: index <= rank for index, name in enumerate(PERMISSIONS.values())}
            listed.append(user | {"role_name": role, "permissions": held})
    wanted = call.query.get("permission", "pull")
    return call.page(each for each in listed if each["permissions"].get(wanted))
