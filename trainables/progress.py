"""Tells a person how a long piece of work is getting on, in plain lines that suit a pipe too."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

EVERY = 30.0  # seconds


class Progress:
    """Work that ends within `EVERY` seconds prints nothing."""

    def __init__(self, unit: str, total: int, done: int = 0) -> None:
        self.unit, self.total, self.first = unit, total, done
        self.started = self.told = time.monotonic()

    def reached(self, done: int) -> None:
        now = time.monotonic()
        if now - self.told >= EVERY and self.first < done < self.total:
            left = (now - self.started) * (self.total - done) / (done - self.first)
            log.info(f"{self.unit} {done:,} of {self.total:,}, about {clock(left)} left")
            self.told = now


def clock(seconds: float) -> str:
    """As minutes and seconds."""
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


@contextmanager
def heartbeat(tell: Callable[[], None]) -> Iterator[None]:
    """Calls `tell` now and then, while this thread waits for workers that report only when they validate."""
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(2 * EVERY):
            tell()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
