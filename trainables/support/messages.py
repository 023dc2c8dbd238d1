"""Catches what the library logs, so that it can be shown elsewhere, or again."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler

_MAX_MESSAGES = 1000


@contextmanager
def caught_messages(level: int = logging.WARNING) -> Iterator[list[logging.LogRecord]]:
    """They are still logged as usual."""
    (handler := BufferingHandler(_MAX_MESSAGES)).setLevel(level)
    (logger := logging.getLogger("trainables")).addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)
