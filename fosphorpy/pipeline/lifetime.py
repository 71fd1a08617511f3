"""Pipelines that are still open when the program ends."""

import atexit
import os
import threading
import weakref
from contextlib import ExitStack
from typing import Any

pipelines: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()
_exiting = threading.Event()
_kept_to_the_end: list[Any] = []
"""Freeing one calls its driver, which no daemon thread may be doing as the interpreter goes down."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pipelines.clear)  # their threads and files are the parent's


def stop_daemon_at_exit() -> None:
    """Ends a program's daemon thread silently. Inside a driver when the interpreter goes down, it would abort it."""
    if _exiting.is_set() and (thread := threading.current_thread()).daemon and not thread.name.startswith("fosphorpy"):
        raise SystemExit


@atexit.register
def end_all() -> None:
    """The process is about to end: no pushed sample, event or recording is lost to that. Python prints any error."""
    _exiting.set()
    _kept_to_the_end.extend(filter(None, (reference() for reference in pipelines.valuerefs())))
    with ExitStack() as endings:
        for pipeline in _kept_to_the_end:
            endings.callback(pipeline.end)
