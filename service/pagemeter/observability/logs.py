"""Structured logs on standard error: JSON lines, or aligned text on a terminal."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from pagemeter.errors import describe

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


def configure_logging() -> None:
    processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _summarise_exception,
    ]
    render: Processor = (
        structlog.dev.ConsoleRenderer(sort_keys=False)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer(default=str)
    )
    structlog.configure(
        processors=[*processors, render],
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler()
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=processors)
    )
    logging.basicConfig(handlers=[libraries], level=logging.WARNING, force=True)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes the body.


def _summarise_exception(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    if raised := event.pop("exc_info", None):
        error = raised[1] if isinstance(raised, tuple) else sys.exception()
        event["error"] = error and describe(error)
    return event
