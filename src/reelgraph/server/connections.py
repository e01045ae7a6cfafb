"""Closing the connections of clients that send nothing, or only part of a request."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# While the server waits for a request, a client must send this much in each period, or finish.
PERIOD_SECONDS, LEAST_BYTES = 10.0, 10_000


class Connection(HttpToolsProtocol):
    """Uvicorn itself times out only the silence that follows an answer."""

    _received = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(PERIOD_SECONDS, self._check, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)

    def _check(self, waited_for: object) -> None:
        """`waited_for` is what the server was waiting for one period ago, if anything."""
        cycle = self.cycle
        is_waiting = not cycle or cycle.response_complete or cycle.more_body
        # A slow client may still be taking a large answer out of the buffer.
        unsent = self.transport.get_write_buffer_size()
        state = (cycle, cycle.response_complete, unsent) if cycle else None
        if is_waiting and state == waited_for and self._received < LEAST_BYTES:
            self.transport.abort()
            return
        self._received = 0
        self._timer = self.loop.call_later(PERIOD_SECONDS, self._check, state)
