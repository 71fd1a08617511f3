"""Pipelines that are still open when the program ends."""

import atexit
import logging
import os
import threading
import weakref
from typing import Protocol

log = logging.getLogger(__name__)


class Ending(Protocol):
    def end(self) -> None: ...


pipelines: "weakref.WeakSet[Ending]" = weakref.WeakSet()
_exiting = threading.Event()
_kept_to_the_end: list[Ending] = []
"""Or a daemon thread could be inside a driver, freeing one, as the interpreter goes down."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pipelines.clear)  # their threads and files are the parent's


def stop_daemon_at_exit() -> None:
    """Ends a program's daemon thread silently. Inside a driver when the interpreter goes down, it would abort it."""
    if _exiting.is_set() and (thread := threading.current_thread()).daemon and not thread.name.startswith("fosphorpy"):
        raise SystemExit


@atexit.register
def end_all() -> None:
    """The process is about to end: no pushed sample, event or recording is lost to that."""
    _exiting.set()
    _kept_to_the_end.extend(pipelines)
    for pipeline in _kept_to_the_end:
        try:
            pipeline.end()
        except Exception as error:
            log.error("on the way out: %s", error)
