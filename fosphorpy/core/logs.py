"""Listening to the package's own log."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_MOST_WARNINGS = 20
_ABOUT_THE_MACHINE = ("fosphorpy.engines.devices", "fosphorpy.display.painter", "fosphorpy.display.saving")


class _Handler(logging.Handler):
    def __init__(self, take: Callable[[logging.LogRecord], object], level: int) -> None:
        super().__init__(level)
        self._take = take

    def emit(self, record: logging.LogRecord) -> None:
        self._take(record)


@contextmanager
def listening(take: Callable[[logging.LogRecord], object], level: int) -> Iterator[None]:
    logger, handler = logging.getLogger("fosphorpy"), _Handler(take, level)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class Warnings:
    """The first few that bear on a picture, each once, for its caption. Any thread may add one."""

    def __init__(self) -> None:
        self.texts: tuple[str, ...] = ()

    def add(self, text: str) -> None:
        if text not in self.texts and len(self.texts) <= _MOST_WARNINGS:
            self.texts += (text if len(self.texts) < _MOST_WARNINGS else "there were more warnings",)

    @contextmanager
    def collected(self, thread: int | None = None) -> Iterator[None]:
        """From the log; with `thread`, only what that one says."""

        def take(record: logging.LogRecord) -> None:
            if thread in (None, record.thread) and not record.name.startswith(_ABOUT_THE_MACHINE):
                self.add(record.getMessage())

        with listening(take, logging.WARNING):
            yield
