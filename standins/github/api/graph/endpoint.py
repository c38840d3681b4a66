"""GraphQL query execution: the schema, the root fields and their permission checks."""

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from importlib.resources import files

from graphql import (
    DocumentNode,
    GraphQLError,
    GraphQLInterfaceType,
    GraphQLSchema,
    build_schema,
    execute_sync,
    parse,
    validate,
)

from standins.github.api.auth import TOKEN, require
from standins.github.api.call import Call
from standins.github.api.graph import nodes
from standins.github.api.graph.connection import MAX_PAGE, Info, Problem
from standins.github.api.routing import Routes
from standins.github.payloads.scalars import node_id
from standins.github.refusal import Json, Refusal, found
from standins.github.state.issue import Issue, IssueTracker, Post
from standins.github.state.pull import Pull, ReviewComment

routes = Routes()


@cache
def schema() -> GraphQLSchema:
    built = build_schema(files(__package__).joinpath("schema.graphql").read_text())
    comment = built.type_map["Comment"]
    assert isinstance(comment, GraphQLInterfaceType)
    for kind in built.get_implementations(comment).objects:
        kind.fields.update(comment.fields)
    return built


@lru_cache
def _validated(query: str) -> DocumentNode | list[GraphQLError]:
    """Return the parsed query, or its errors. Validating one costs more than running it."""
    try:
        document = parse(query)
    except GraphQLError as error:
        return [error]
    return validate(schema(), document) or document


@routes.on("POST /graphql", TOKEN)
def run_query(call: Call) -> Json:
    """Run a GraphQL query. The status is 200 even if the query has errors."""
    root = {
        "viewer": {"login": call.by},
        "node": _node,
        "nodes": _nodes,
        "repository": _repository,
        "convertPullRequestToDraft": partial(_set_draft, True),
        "markPullRequestReadyForReview": partial(_set_draft, False),
        "resolveReviewThread": _resolve_thread,
    }
    query, variables = call.body.need("query", str), call.body.get("variables", dict)
    if isinstance(parsed := _validated(query), list):
        return {"errors": [_error(error) for error in parsed]}
    result = execute_sync(schema(), parsed, root, call, variables)
    return {
        **({"data": result.data} if result.data else {}),
        **({"errors": [_error(error) for error in result.errors]} if result.errors else {}),
    }


def _error(error: GraphQLError) -> Json:
    cause = error.original_error
    if isinstance(cause, Problem):
        return {**error.formatted, "type": cause.kind}
    if isinstance(cause, Refusal):
        kind = {403: "FORBIDDEN", 404: "NOT_FOUND"}.get(cause.status, "UNPROCESSABLE")
        return {**error.formatted, "type": kind, "message": cause.body["message"]}
    return dict(error.formatted)


def _repository(info: Info, owner: str, name: str) -> Json:
    repo = info.context.github.find_repo(f"{owner}/{name}")
    if repo is None or (repo.private and not found(info.context.token).can_access(repo)):
        message = f"Could not resolve to a Repository with the name '{owner}/{name}'."
        raise Problem("NOT_FOUND", message)
    return {
        "id": node_id("R", repo.id),
        "nameWithOwner": repo.full_name,
        "issue": partial(_numbered, repo, "an Issue", (Issue,)),
        "pullRequest": partial(_numbered, repo, "a PullRequest", (Pull,)),
        "issueOrPullRequest": partial(_numbered, repo, "an issue or pull request", (Issue, Pull)),
    }


def _numbered(
    repo: IssueTracker, wanted: str, kinds: tuple[type, ...], info: Info, number: int
) -> Json:
    issue = repo.numbered.get(number)
    if issue is None or type(issue) not in kinds:
        raise Problem("NOT_FOUND", f"Could not resolve to {wanted} with the number of {number}.")
    _require_read(info.context, issue)
    return nodes.node(issue)


def _node(info: Info, id: str) -> Json:
    post = _find(info.context, id)
    if isinstance(post, ReviewComment) and id.startswith("PRRT_"):
        return nodes.thread(post)
    return nodes.node(post)


def _nodes(info: Info, ids: list[str]) -> list[Json]:
    if len(ids) > MAX_PAGE:
        message = f"You may not provide more than {MAX_PAGE} node ids; you provided {len(ids)}."
        raise Problem("ARGUMENT_LIMIT", message)
    return [_node(info, id) for id in ids]


def _set_draft(draft: bool, info: Info, input: Json) -> Json:
    pull = _find(info.context, input["pullRequestId"])
    if not isinstance(pull, Pull):
        raise _no_node(input["pullRequestId"])
    _require_write(info.context, pull.repo)
    pull.set_draft(draft, info.context.by)
    return input | {"pullRequest": nodes.node(pull)}


def _resolve_thread(info: Info, input: Json) -> Json:
    first = _find(info.context, input["threadId"])
    if not (isinstance(first, ReviewComment) and input["threadId"].startswith("PRRT_")):
        raise _no_node(input["threadId"])
    _require_write(info.context, first.repo)
    first.resolve(info.context.by)
    return input | {"thread": nodes.thread(first)}


def _find(call: Call, id: str) -> Post:
    for issue in (issue for repo in call.github.repos for issue in repo.numbered.values()):
        if post := dict(_ids_within(issue)).get(id):
            _require_read(call, issue)
            return post
    raise _no_node(id)


def _ids_within(issue: Issue) -> Iterator[tuple[str, Post]]:
    posts: list[Post] = [issue, *issue.comments]
    if isinstance(issue, Pull):
        posts += [*issue.reviews, *issue.review_comments]
        yield from ((node_id("PRRT", first.id), first) for first in issue.threads)
    yield from ((nodes.id_of(post), post) for post in posts)


def _require_read(call: Call, issue: Issue) -> None:
    require(
        call.token, issue.repo, "read", "pull_requests" if isinstance(issue, Pull) else "issues"
    )


def _require_write(call: Call, repo: IssueTracker) -> None:
    for permission in nodes.MUTATIONS_NEED:
        require(call.token, repo, "write", permission)


def _no_node(id: str) -> Problem:
    return Problem("NOT_FOUND", f"Could not resolve to a node with the global id of '{id}'.")
