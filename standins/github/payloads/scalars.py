"""JSON values that every resource uses: timestamps, ids and links."""

from base64 import urlsafe_b64encode
from datetime import datetime

from standins.github.refusal import Json


def stamp(time: datetime | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ") if time else None


def node_id(prefix: str, key: int | str) -> str:
    return f"{prefix}_{urlsafe_b64encode(str(key).encode()).decode().rstrip('=')}"


def ids(prefix: str, number: int) -> Json:
    return {"id": number, "node_id": node_id(prefix, number)}


def urls(base: str, names: str = "", **paths: str) -> Json:
    """Return `<name>_url` fields under `base`. Each of `names` is also its own path."""
    paths |= {name: name for name in names.split()}
    return {f"{name}_url": f"{base}/{path}" for name, path in paths.items()}


def links(**targets: str) -> Json:
    return {"_links": {name: {"href": target} for name, target in targets.items()}}
