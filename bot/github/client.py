"""Requests that carry a live token and survive GitHub's passing faults."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, Protocol, TypeVar

import httpx
import structlog
from pydantic import BaseModel

from bot.github.models import storable
from bot.github.pace import Pace
from bot.github.transport import GitHubError, Transport, limit_wait

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

PAUSES = (0.2, 1.0, 3.0, 10.0, 30.0)
LONGEST_WAIT = 3700.0

log = structlog.get_logger()


class Credentials(Protocol):
    async def token(self) -> str: ...

    def forget(self) -> None:
        """Drop a token that was refused."""


class Client:
    def __init__(
        self,
        transport: Transport,
        credentials: Credentials | None = None,
        pace: Pace | None = None,
        *,
        patient: bool = True,
    ) -> None:
        """A client that is not `patient` has a person waiting, and fails at once."""
        self._pauses = PAUSES if patient else ()
        self._transport = transport
        self.api_url = transport.api_url
        self._credentials = credentials
        self.pace = pace or Pace()

    async def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """For a read, or a write that does no harm when repeated."""
        return await self._persist(lambda: self._send(method, path, method != "GET", **options))

    async def get(self, model: type[M], path: str, **params: str | int) -> M:
        response = await self.request("GET", path, params=params)
        return model.model_validate(response.json(object_hook=storable))

    async def get_all(
        self, model: type[M], path: str, *, under: str = "", **params: str | int
    ) -> list[M]:
        return [item async for item in self.each(model, path, under=under, **params)]

    async def each(
        self, model: type[M], path: str, *, under: str = "", **params: str | int
    ) -> AsyncIterator[M]:
        """Page by page. `under` is the key that holds the list, if the reply is an object."""
        query: Any = {**params, "per_page": 100}
        while True:
            response = await self.request("GET", path, params=query)
            page = response.json(object_hook=storable)
            for item in page[under] if under else page:
                yield model.model_validate(item)
            if "next" not in response.links:
                return
            # Only the query is taken from the link, so the token never goes to another address.
            query = dict(httpx.URL(response.links["next"]["url"]).params)

    async def graphql(self, query: str, **variables: Any) -> Any:
        url, body = self._transport.graphql_url, {"query": query, "variables": variables}

        async def attempt() -> Any:
            response = await self._send("POST", url, query.startswith("mutation"), json=body)
            if errors := response.json().get("errors"):
                said = str(errors[0].get("message"))
                # GraphQL has an hourly limit of its own, so this one holds back nothing else.
                is_limit = str(errors[0].get("type")).startswith("RATE_LIMIT")
                wait = limit_wait(response, said) if is_limit else None
                raise GitHubError(f"GitHub refused a GraphQL request: {said}", 200, wait)
            return response.json()["data"]

        return await self._persist(attempt)

    async def create(
        self, model: type[M], path: str, json: Any, *, find: Callable[[], Awaitable[M | None]]
    ) -> M:
        """Post something unless `find` sees it there. A write can fail and yet take effect."""

        async def attempt() -> M:
            if found := await find():
                return found
            return model.model_validate((await self._send("POST", path, True, json=json)).json())

        return await self._persist(attempt)

    async def _send(self, method: str, path: str, writes: bool, **options: Any) -> httpx.Response:
        await self.pace.wait(to_write=writes)
        token = await self._credentials.token() if self._credentials else None
        try:
            return await self._transport.send(method, path, token, **options)
        except GitHubError as error:
            if error.wait is not None:
                self.pace.hold(min(error.wait, LONGEST_WAIT))
            raise

    async def _persist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        for pause in self._pauses:
            try:
                return await attempt()
            except GitHubError as error:
                if error.spent or not self._worth_retrying(error):
                    raise
                log.warning("retrying a GitHub request", error=str(error))
                await asyncio.sleep(max(pause, error.wait or 0))
        try:
            return await attempt()
        except GitHubError as error:
            error.spent = True
            raise

    def _worth_retrying(self, error: GitHubError) -> bool:
        if error.status == 401 and self._credentials:
            self._credentials.forget()
            return True
        return error.uncertain or (error.wait is not None and error.wait <= LONGEST_WAIT)
