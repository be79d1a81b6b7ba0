"""The daemon's log: lines for a terminal, JSON for anything else, and no secret in either."""

import logging
import sys

import structlog
from structlog.typing import Processor

from towline.text.secrets import scrub
from towline.text.visible import printable


def set_up_log(level: int = logging.INFO) -> None:
    lines = structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
    form: list[Processor] = (
        [lines] if sys.stderr.isatty() else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *form,
            lambda _logger, _name, line: scrub(printable(str(line))),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
