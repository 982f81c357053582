"""Runs a server or a worker, and shuts it down cleanly on a signal."""

import asyncio
import gc
import signal
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Final

import uvicorn

from pagemeter.api.app import create_app
from pagemeter.api.services import Service
from pagemeter.db import Database
from pagemeter.errors import Code, Problem, SetupError
from pagemeter.observability.logs import configure_logging, log
from pagemeter.server.protocol import HEAD_BYTES_MAX, BoundedProtocol
from pagemeter.server.wiring import ProcessConfig, open_service

# After the drain, this long is left to commit the refunds and to send the responses.
REFUND_SECONDS: Final = 15

Greeter = Callable[[Database, str], Awaitable[None]]


async def serve(config: ProcessConfig, host: str, port: int, greet: Greeter) -> None:
    configure_logging()
    with _listen(host, port) as listener, _cancelled_by_signals():
        async with open_service(config) as service:
            server = _Server(service)
            _on_signals(server.stop)
            url = _url(listener)
            log.info("listening", url=url, provider=config.provider.name, workers=config.workers)
            await greet(service.database, url)
            gc.freeze()  # What is loaded by now stays, so no collection needs to visit it.
            await server.serve([listener])


async def work(config: ProcessConfig, greet: Callable[[], None]) -> None:
    configure_logging()
    with _cancelled_by_signals():
        async with open_service(config):
            log.info("working", provider=config.provider.name, workers=config.workers)
            greet()
            gc.freeze()
            await asyncio.Event().wait()


@contextmanager
def _cancelled_by_signals() -> Iterator[None]:
    """Unwind on a signal, so that the workers and the embedded database are stopped too."""
    task = asyncio.current_task()
    assert task is not None
    _on_signals(lambda: task.cancelling() or task.cancel())
    with suppress(asyncio.CancelledError):
        yield


def _on_signals(handler: Callable[[], object]) -> None:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        numbers.append(signal.SIGHUP)
    for number in numbers:
        asyncio.get_running_loop().add_signal_handler(number, handler)


class _Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        self._service = service
        config = uvicorn.Config(
            create_app(service),
            lifespan="off",
            http=partial(BoundedProtocol, service.settings),  # type: ignore[arg-type]
            h11_max_incomplete_event_size=HEAD_BYTES_MAX,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            # In a container a proxy has no known address. Trusting anyone is safe: the scheme goes
            # only into the URLs that the same client gets, and nothing uses a client's address.
            forwarded_allow_ips="*",
            # Longer than a proxy's usual 60 s, so that the proxy is the one to close.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=int(service.settings.drain_seconds) + REFUND_SECONDS,
        )
        super().__init__(config)

    def stop(self) -> None:
        """The first signal drains, and a second cuts the drain short. The rest is refunded."""
        drain_seconds = 0 if self.should_exit else self._service.settings.drain_seconds
        log.info("stopping", drain_seconds=drain_seconds)
        self.should_exit = True
        self._service.jobs.stopping.set()
        problem = Problem(Code.UNAVAILABLE, "The server is stopping. Try again.", retry_after=1)
        loop = asyncio.get_running_loop()
        loop.call_later(drain_seconds, self._service.requests.interrupt_all, problem)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # uvicorn's own handlers would drop the refunds on a second Ctrl-C.


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise SetupError(
            f"Cannot listen on {host}:{port}: {reason}. Choose another --host or --port."
        ) from None


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
