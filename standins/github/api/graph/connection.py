"""Paged lists, with the limits that GitHub puts on them."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from graphql import GraphQLResolveInfo

from standins.github.api.call import Call
from standins.github.refusal import Json

T = TypeVar("T")
Info = GraphQLResolveInfo[Call]
MAX_PAGE = 100


class Problem(Exception):
    """An entry for a reply's `errors`, with GitHub's `type` for it."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def connection(items: Sequence[T], render: Callable[[T], Json]) -> Callable[..., Json]:
    def resolve(
        info: Info,
        first: int | None = None,
        after: str | None = None,
        last: int | None = None,
        before: str | None = None,
    ) -> Json:
        _check(info.field_name, first, last)
        start = _index(after) + 1 if after else 0
        window = range(len(items))[start : _index(before) if before else None]
        page = window[:first] if last is None else window[max(len(window) - last, 0) :]

        def listed(_: Info) -> list[Json]:
            if first is None and last is None:
                message = f"You must provide a `first` or `last` value for `{info.field_name}`."
                raise Problem("MISSING_PAGINATION_BOUNDARIES", message)
            return [render(items[index]) for index in page]

        return {"nodes": listed, "totalCount": len(items), "pageInfo": _info(page, len(items))}

    return resolve


def _check(name: str, first: int | None, last: int | None) -> None:
    if first is not None and last is not None:
        message = f"Passing both `first` and `last` to paginate `{name}` is not supported."
        raise Problem("INVALID_PAGINATION", message)
    if not 0 <= (size := first or last or 0) <= MAX_PAGE:
        message = f"Requesting {size} records on `{name}` exceeds the limit of {MAX_PAGE} records."
        raise Problem("EXCESSIVE_PAGINATION", message)


def _index(cursor: str) -> int:
    kind, _, index = cursor.partition(":")
    if kind != "cursor" or not index.isdecimal():
        raise Problem(
            "INVALID_CURSOR_ARGUMENTS", f"`{cursor}` does not appear to be a valid cursor."
        )
    return int(index)


def _info(page: range, total: int) -> Json:
    return {
        "hasPreviousPage": page.start > 0,
        "hasNextPage": page.stop < total,
        "startCursor": f"cursor:{page[0]}" if page else None,
        "endCursor": f"cursor:{page[-1]}" if page else None,
    }
