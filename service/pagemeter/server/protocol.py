"""An HTTP/1.1 connection that bounds every wait on its client.

It is uvicorn's h11 protocol, because the httptools one loses the body of a request that offers
`Upgrade: h2c`, and buffers headers without limit.
"""

import asyncio
import socket
import struct
import sys
from contextlib import suppress
from http import HTTPStatus
from typing import Any, Final

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from pagemeter.settings import Settings

# The request line and headers together. nginx allows 32 KiB, and a proxy adds some of its own.
HEAD_BYTES_MAX: Final = 64 * 1024
# With a linger time of 0, closing a socket resets its connection.
_RESET_ON_CLOSE: Final = socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)


class _Deadline:
    """Aborts a connection that stays in one phase for too long."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._phase: str | None = None
        self._timer: asyncio.TimerHandle | None = None

    def enter(self, phase: str, seconds: float) -> None:
        if phase != self._phase:
            self.clear()
            self._phase = phase
            self._timer = asyncio.get_running_loop().call_later(seconds, self._transport.abort)

    def clear(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._phase = self._timer = None


class BoundedProtocol(H11Protocol):
    def __init__(self, settings: Settings, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._settings = settings

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Any unsent byte pauses writing, so that the deadline covers a response to its end.
        transport.set_write_buffer_limits(high=0)
        self._reading, self._writing = _Deadline(transport), _Deadline(transport)
        self._update_deadlines()

    def connection_lost(self, exc: Exception | None) -> None:
        if self.cycle and self.cycle.response_started and not self.cycle.response_complete:
            # In HTTP/1.0, which proxies may speak, an orderly close says that a stream is whole.
            with suppress(OSError):
                self.transport.get_extra_info("socket").setsockopt(*_RESET_ON_CLOSE)
        super().connection_lost(exc)
        self._reading.clear()
        self._writing.clear()

    def data_received(self, data: bytes) -> None:
        if self.conn.their_state is h11.IDLE:
            # h11 measures only a head that is incomplete, so it must not get more at once.
            room = max(HEAD_BYTES_MAX + 1 - len(self.conn.trailing_data[0]), 1)
            super().data_received(data[:room])
            data = data[room:]
        if data and not self.transport.is_closing():
            super().data_received(data)
        self._update_deadlines()

    def on_response_complete(self) -> None:
        if not self.flow.write_paused:
            self._writing.clear()
        super().on_response_complete()
        self._update_deadlines()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._writing.enter("response", self._settings.download_seconds)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._update_deadlines()

    def send_400_response(self, msg: str) -> None:
        """uvicorn calls this while it handles h11's error, which knows the right status."""
        if self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            status = HTTPStatus(getattr(sys.exception(), "error_status_hint", 400))
            self.transport.write(
                f"HTTP/1.1 {status.value} {status.phrase}\r\ncontent-type: text/plain\r\n"
                f"connection: close\r\n\r\n{status.phrase}.\n".encode()
            )
        self.transport.close()

    def _should_upgrade(self) -> bool:
        return False  # An offer is declined by answering it, and is not worth a warning.

    def _update_deadlines(self) -> None:
        if self.cycle and not self.cycle.response_complete:
            self._reading.clear()  # The handler has deadlines of its own for the body.
        elif not self.flow.write_paused:
            self._writing.clear()
            if self.conn.their_state is not h11.IDLE:
                self._reading.enter("refused body", self._settings.upload_seconds)
            elif self.conn.trailing_data[0]:
                self._reading.enter("head", self._settings.lease_seconds)
            else:
                self._reading.enter("idle", self.timeout_keep_alive)
