"""Who may ask: the token, and what keeps other websites from using a visitor's browser."""

import hmac
import re
from functools import lru_cache

from fastapi import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from reelgraph.server.config import MAX_QUERY_BYTES, Config, is_loopback
from reelgraph.server.errors import failure

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; font-src 'self';"
    " img-src 'self' data: blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
# For what a browser renders: the page, its files and drawings.
DOCUMENT_HEADERS = {
    "content-security-policy": _POLICY,
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}
DATA_HEADERS = {"x-content-type-options": "nosniff", "cache-control": "no-store"}

# These hold no data, and the page must load before it can ask for the token.
OPEN_PATHS = frozenset({"/", "/healthz", "/livez", "/openapi.json"})


class Guard:
    def __init__(self, app: ASGIApp, config: Config) -> None:
        self._app = app
        self._token = config.token and config.token.encode()
        self._origins = {origin.encode() for origin in config.origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # Routes match the path as it was sent, so that %2F stays inside an id.
        scope["path"] = scope["raw_path"].decode("latin-1")
        return await (self._refusal(scope) or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        path, headers = scope["path"], dict(scope["headers"])
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        # A website can point its own name at this machine, but it cannot know the token.
        if not self._token and not _names_this_machine(host):
            message = "Without a token, this server answers only to localhost and its addresses."
            return failure(403, "forbidden", message, "Host")
        if len(scope["query_string"]) > MAX_QUERY_BYTES:
            message = f"The query is longer than {MAX_QUERY_BYTES:,} bytes. Send it as a body."
            return failure(414, "too_large", message, "query")
        is_open = path in OPEN_PATHS or path.startswith("/static/")
        if origin is None:
            foreign = not is_open and headers.get(b"sec-fetch-site", b"").endswith(b"-site")
        else:
            foreign = origin.partition(b"://")[2] != host and origin not in self._origins
        if foreign:
            message = "Other websites may not use this server. See `serve --allow-origin`."
            return failure(403, "forbidden", message, "Origin")
        if self._token and not is_open:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), self._token):
                message = "Send this server's token, as `Authorization: Bearer TOKEN`."
                challenge = {"WWW-Authenticate": "Bearer"}
                return failure(401, "unauthorized", message, "Authorization", challenge)
        return None


@lru_cache(maxsize=16)
def _names_this_machine(host: bytes) -> bool:
    return is_loopback(re.sub(r":\d+$", "", host.decode("latin-1")).strip("[]"))
