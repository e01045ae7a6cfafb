"""Every failure as one JSON shape, with the status that fits it."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import NamedTuple

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from reelgraph.domain import errors
from reelgraph.domain.results import plain
from reelgraph.sync.refresher import TablePendingError, TooManyFitsError

MAX_MESSAGE_LENGTH = 2_000

_log = logging.getLogger("reelgraph")


class Problem(NamedTuple):
    """`code` is for programs and `message` for people. `field` names the input at fault."""

    code: str
    message: str
    field: str | None


class Failure(NamedTuple):
    error: Problem


class RefusedError(errors.ReelgraphError):
    """A request that the service itself turns down."""

    def __init__(self, status: int, code: str, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.field = status, code, field


def failure(
    status: int,
    code: str,
    message: str,
    field: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    body = Failure(Problem(code, message[:MAX_MESSAGE_LENGTH], field))
    # The name of a refused field may not be valid Unicode. This encoder escapes it.
    return Response(json.dumps(plain(body)), status, headers, "application/json")


def _of_reelgraph(error: Exception) -> Response:
    match error:
        case RefusedError():
            return failure(error.status, error.code, str(error), error.field)
        case errors.UnknownUserError():
            return failure(404, "unknown_user", str(error), "user")
        case errors.UnknownItemError():
            return failure(404, "unknown_item", str(error), "item")
        case errors.NotFoundError():
            return failure(404, "not_found", str(error))
        case errors.AlreadyExistsError():
            return failure(409, "exists", str(error), error.field)
        case TablePendingError() | TooManyFitsError():
            return failure(503, "unavailable", str(error), headers={"Retry-After": "1"})
        case errors.StoreError():
            # The cause names the database's path or address, which is not the client's to know.
            _log.error("%s", error)
            message = "The database cannot be used now. Try again; the server's log has the cause."
            return failure(503, "unavailable", message, headers={"Retry-After": "1"})
    return failure(422, "invalid", str(error), getattr(error, "field", None))


def _of_validation(error: RequestValidationError) -> Response:
    first = error.errors()[0]
    place, *path = first["loc"]
    if first["type"] == "json_invalid":
        message = f"The body is not JSON: {first['ctx']['error']} at character {path[0]}."
        return failure(422, "invalid", message, "body")
    if not path:
        message = "The body must be a JSON object, sent with Content-Type: application/json."
        return failure(422, "invalid", message, place)
    field = ".".join(map(str, path))
    cause = "There is no such field" if first["type"] == "extra_forbidden" else first["msg"]
    return failure(422, "invalid", f"{field}: {cause}.", field)


async def handle(request: Request, error: Exception) -> Response:
    match error:
        case errors.ReelgraphError():
            return _of_reelgraph(error)
        case RequestValidationError():
            return _of_validation(error)
        case HTTPException(__cause__=RefusedError() as cause):
            return _of_reelgraph(cause)
        case HTTPException(status_code=400):
            return failure(422, "invalid", "The body is not UTF-8 JSON, or nests too deep.", "body")
        case HTTPException(status_code=status):
            message = f"There is no {request.method} at this path. See /openapi.json."
            return failure(status, HTTPStatus(status).name.lower(), message, None, error.headers)
    return failure(500, "internal", "Reelgraph has a fault. The server's log has the details.")


HANDLED = (errors.ReelgraphError, RequestValidationError, HTTPException, Exception)
