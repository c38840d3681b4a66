"""The git database: blobs, trees, commits and refs."""

from base64 import b64decode
from datetime import datetime

from standins.github.api.call import Call, Fields, malformed
from standins.github.api.routing import Routes
from standins.github.payloads import git as payloads
from standins.github.refusal import Json, Refusal, found
from standins.github.state.git import ZERO, GitError, Identity, TreeEntry
from standins.github.state.push import push_rejection

routes = Routes()
MODES = ("100644", "100755", "040000", "160000", "120000")
MAX_BLOB_BYTES = 40 * 1024 * 1024


@routes.on("POST ~/git/blobs", "contents", 201)
def create_blob(call: Call) -> Json:
    content = call.body.need("content", str).encode()
    if call.body.choice("encoding", ("utf-8", "base64")) == "base64":
        try:
            content = b64decode(content)
        except ValueError:
            raise malformed("The content is not valid Base64.") from None
    if len(content) > MAX_BLOB_BYTES:
        raise Refusal(422, "Sorry, your input was too large to process.")
    return payloads.pointer(call.repo, "blob", call.repo.git.write_blob(content))


@routes.on("POST ~/git/trees", "contents", 201)
def create_tree(call: Call) -> Json:
    git, base = call.repo.git, call.body.get("base_tree", str)
    if base and not git.resolve(base, "tree"):
        raise Refusal(422, "base_tree is not a valid tree oid")
    present = {entry.path for entry in git.entries(base, recursive=True)} if base else set()
    entries = [_entry(call, Fields(item)) for item in call.body.each("tree", dict)]
    if not entries:
        raise Refusal(422, "Invalid tree info")
    if any(entry.sha == ZERO and entry.path not in present for entry in entries):
        raise Refusal(422, "GitRPC::BadObjectState")
    return get_tree(call, git.write_tree(base, entries))


@routes.on("GET ~/git/trees/{ref:path}", "contents")
def get_tree(call: Call, ref: str) -> Json:
    repo = call.repo
    sha = found(repo.git.resolve(ref, "tree"))
    entries = repo.git.entries(sha, recursive="recursive" in call.query)
    tree = [payloads.tree_entry(repo, entry) for entry in entries]
    return payloads.pointer(repo, "tree", sha) | {"truncated": False, "tree": tree}


@routes.on("POST ~/git/commits", "contents", 201)
def create_commit(call: Call) -> Json:
    """Create a commit. GitHub signs it only if the App gives no author, committer or signature."""
    repo, body = call.repo, call.body
    tree, parents = body.need("tree", str), body.each("parents", str)
    message, signature = body.need("message", str), body.get("signature", str)
    if _consume_object_lag(call) or not _lookup(call, tree, "tree"):
        raise Refusal(422, "Tree SHA does not exist")
    if not all(_lookup(call, parent, "commit") for parent in parents):
        raise Refusal(422, "Parent SHA does not exist or is not a commit object")
    author, committer = _identity(call, "author"), _identity(call, "committer")
    if author or committer or signature:
        author = author or repo.identity(call.by)
        sha = repo.git.write_commit(tree, parents, message, author, committer, signature)
    else:
        sha = repo.signed_commit(tree, parents, message, call.by)
    return get_commit(call, sha)


@routes.on("GET ~/git/commits/{sha}", "contents")
def get_commit(call: Call, sha: str) -> Json:
    return payloads.git_commit(call.repo, call.repo.git.commit(found(_lookup(call, sha, "commit"))))


@routes.on("GET ~/git/ref/{name:path}", "contents")
def get_ref(call: Call, name: str) -> Json:
    return payloads.ref(call.repo, f"refs/{name}", found(call.repo.git.refs().get(name)))


@routes.on("POST ~/git/refs", "contents", 201)
def create_ref(call: Call) -> Json:
    ref = call.body.need("ref", str)
    if not ref.startswith("refs/") or ref.count("/") < 2:
        raise Refusal(422, "Reference name must start with 'refs/' and have at least two slashes.")
    name = ref.removeprefix("refs/")
    if name in call.repo.git.refs():
        raise Refusal(422, "Reference already exists")
    _move(call, name, ZERO, _target(call))
    return get_ref(call, name)


@routes.on("PATCH ~/git/refs/{name:path}", "contents")
def update_ref(call: Call, name: str) -> Json:
    old, new = _current(call, name), _target(call)
    if not call.body.get("force", bool) and call.repo.git.merge_base(old, new) != old:
        raise Refusal(422, "Update is not a fast forward")
    _move(call, name, old, new)
    return get_ref(call, name)


def _lookup(call: Call, sha: str, kind: str) -> str | None:
    """Return `sha` if it is the full id of an object of exactly that kind, else None."""
    return sha if call.repo.git.resolve(sha, kind) == sha else None


def _consume_object_lag(call: Call) -> bool:
    lags = call.repo.object_lag > 0
    call.repo.object_lag -= lags
    return lags


def _entry(call: Call, item: Fields) -> TreeEntry:
    git, path, mode = call.repo.git, item.need("path", str), item.choice("mode", MODES)
    if mode is None or ("sha" in item) == ("content" in item):
        raise Refusal(422, "Must supply a valid tree.mode and either tree.sha or tree.content.")
    if {"", ".", "..", ".git"} & set(path.lower().split("/")):
        raise Refusal(422, "tree.path contains a malformed path component")
    if "content" in item:
        return TreeEntry(path, mode, git.write_blob(item.need("content", str)))
    sha = item.get("sha", str)
    if sha is None:
        return TreeEntry(path, "0", ZERO)
    entry = TreeEntry(path, mode, sha)
    if entry.type != "commit" and not _lookup(call, sha, entry.type):
        raise Refusal(422, f"tree.sha {sha} is not a valid {entry.type}")
    return entry


def _identity(call: Call, role: str) -> Identity | None:
    if role not in call.body:
        return None
    fields = Fields(call.body.need(role, dict))
    date = fields.get("date", str)
    try:
        time = datetime.fromisoformat(date) if date else call.github.now
    except ValueError:
        raise malformed(f"{date} is not a valid date-time.") from None
    return Identity(fields.need("name", str), fields.need("email", str), time)


def _current(call: Call, name: str) -> str:
    sha = call.repo.git.refs().get(name)
    if sha is None:
        raise Refusal(422, "Reference does not exist")
    return sha


def _target(call: Call) -> str:
    sha = _lookup(call, call.body.need("sha", str), "commit")
    if sha is None or _consume_object_lag(call):
        raise Refusal(422, "Object does not exist")
    return sha


def _move(call: Call, name: str, old: str, new: str) -> None:
    if name.startswith("pull/"):
        raise Refusal(422, "refs/pull/* is read-only.")
    refused = push_rejection(call.repo, found(call.token).permissions, f"refs/{name}", old, new)
    if refused and refused.needs_workflows:
        raise Refusal(403, "Resource not accessible by integration")  # REST names no workflow
    if refused:
        raise Refusal(422, refused.detail) if refused.detail else Refusal(403, refused.reason)
    try:
        call.repo.move(f"refs/{name}", new, call.by)
    except GitError:
        raise Refusal(422, "Reference update failed") from None
