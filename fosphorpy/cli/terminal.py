"""Messages, signals and the event log: the command line's dealings with its process."""

import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..core.errors import printable
from ..core.logs import listening
from ..triggers.trigger import Event, event_line

_ENDINGS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


def spell_out_unprintable() -> None:
    """A character that stdout's encoding lacks is then shown by its number, as on stderr."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def has_piped_input() -> bool:
    """A program that is started from a desktop has the null device there, or nothing."""
    if sys.stdin is None or sys.stdin.isatty():
        return False
    with suppress(OSError, ValueError):
        return sys.platform == "win32" or not os.path.samestat(os.fstat(sys.stdin.fileno()), os.stat(os.devnull))
    return True


def _columns() -> int:
    with suppress(OSError):
        return os.get_terminal_size(sys.stderr.fileno()).columns
    return 0


def print_message(message: object) -> None:
    """One line on stderr. A closed stderr is no reason to stop."""
    with suppress(OSError, ValueError, AttributeError):
        # Over a progress bar. Windows' older console would print an escape sequence as it is.
        start = f"\r{' ' * (_columns() - 1)}\r" if sys.stderr.isatty() else ""
        sys.stderr.write(f"{start}fosphorpy: {printable(message)}\n")
        sys.stderr.flush()


@contextmanager
def printing_log(level: int) -> Iterator[None]:
    logger = logging.getLogger("fosphorpy")
    before = logger.level
    logger.setLevel(min(level, before or logging.INFO))
    try:
        with listening(lambda record: print_message(record.getMessage()), level):
            yield
    finally:
        logger.setLevel(before)


class Signals:
    """Ctrl-C and its kin. After `stop_with`, the first only stops the run, so that outputs get written."""

    def __init__(self) -> None:
        self._stop: Callable[[], None] | None = None
        self._numbers: list[signal.Signals] = []
        self.received = 0

    def stop_with(self, stop: Callable[[], None]) -> None:
        if self.received:  # it came inside an import or a finaliser, where Python drops exceptions
            raise KeyboardInterrupt
        self._stop = stop
        # A driver's compiler may have put in handlers of its own, which a second signal finds reset to the default.
        for number in self._numbers:
            signal.signal(number, signal.getsignal(number))

    def _handle(self, number: int, frame: Any) -> None:
        if self.received and signal.Signals(number).name == "SIGHUP":  # a terminal and its shell each send one
            return
        first, self.received = not self.received, number
        if not (first and self._stop):
            raise KeyboardInterrupt
        # The handler may have interrupted the very code whose lock `stop` needs.
        threading.Thread(target=self._stop, daemon=True).start()

    @contextmanager
    def installed(self) -> Iterator[None]:
        if threading.current_thread() is threading.main_thread():
            self._numbers = [each for each in signal.Signals if each.name in _ENDINGS]
        before = {number: signal.getsignal(number) for number in self._numbers}
        for number, handler in before.items():
            if number.name != "SIGHUP" or handler != signal.SIG_IGN:  # nohup has it ignored
                signal.signal(number, self._handle)
        report = sys.unraisablehook
        sys.unraisablehook = lambda lost: None if lost.exc_type is KeyboardInterrupt else report(lost)
        try:
            yield
        finally:
            sys.unraisablehook = report
            for number, handler in before.items():
                signal.signal(number, handler)


@contextmanager
def event_log(path: str | None) -> Iterator[Callable[[Event], None] | None]:
    """Appends, so that a restart loses no earlier event. A line is written whole or not at all."""
    if path is None:
        yield None
    elif path == "-":
        yield lambda event: print(event_line(event), end="", flush=True)
    else:
        with open(path, "ab", buffering=0) as file:

            def write(event: Event) -> None:
                line, size = event_line(event).encode(), os.fstat(file.fileno()).st_size
                try:
                    while line:
                        line = line[file.write(line) :]
                except OSError as error:
                    with suppress(OSError):
                        file.truncate(size)
                    raise OSError(error.errno, error.strerror, path) from error

            yield write
