"""Starting the OpenCL driver while the command opens its input and its window."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_PATIENCE_S = 2.0
"""A process that ends while a driver is loading may crash. But Ctrl-C can leave an import locked for good."""


@contextmanager
def alongside(work: Callable[[], object]) -> Iterator[None]:
    """For work that only saves time: if it fails, it fails again where it is needed, and is reported there."""
    if sys.platform == "win32":  # under Wine, pyopencl is broken on every thread that is older than its import
        yield
        return

    def run() -> None:
        with suppress(Exception):
            work()

    thread = threading.Thread(target=run, name="fosphorpy-start", daemon=True)
    thread.start()
    try:
        yield
    except BaseException:
        thread.join(_PATIENCE_S)
        raise
    thread.join()


@contextmanager
def head_start(spec: str | None, windowless: bool) -> Iterator[None]:
    def start_driver() -> None:
        from ..engines.devices.early import start_known_device

        start_known_device(spec)

    # Set now, since a driver that reads the environment while another thread changes it may crash.
    os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
    if not windowless:
        from ..display.gl.window import choose_library

        choose_library()
    with alongside(start_driver):
        yield
