"""Pages for addresses that lead nowhere or have a bad parameter."""

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from bot.web.responses import no_such_run, notice


def add_error_pages(app: FastAPI) -> None:
    """Answer a failed GET with a page. Other methods, such as GitHub's POSTs, get JSON."""

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        if request.method != "GET":
            return await http_exception_handler(request, error)
        if error.status_code == 404 and request.url.path.startswith("/runs/"):
            return no_such_run()
        response = notice(error.status_code, "No such page", "There is no page at this address.")
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return bad_address(f"“{first['loc'][-1]}” is not valid. {first['msg']}.")


def bad_address(cause: str) -> Response:
    return notice(422, "Check the address", cause, link=("?", "Open it without its parameters"))
