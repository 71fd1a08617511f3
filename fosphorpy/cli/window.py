"""The command's window. It is made while the modules that will draw in it are still loading."""

import importlib
import logging
from contextlib import ExitStack
from typing import Any

from ..core.errors import DeviceError
from ..display.gl import window
from ..sources.base import Source
from .head_start import alongside
from .terminal import Signals, showing_log

_SOON_NEEDED = ("fosphorpy.cli.player", "fosphorpy.display.hosts.glfw", "PIL.ImageFont", "PIL.ImageDraw")
"""Not PyOpenGL: its importer holds Python's import lock while it imports, which can deadlock with another thread."""


def run_window(source: Source, keywords: dict[str, Any], size: tuple[int, int], signals: Signals) -> None:
    with ExitStack() as on_screen:
        with alongside(lambda: [importlib.import_module(name) for name in _SOON_NEEDED]):
            _check_display()
            handle = on_screen.enter_context(window.opened(*size, "", visible=False))
        from ..display.hosts.glfw import show_in
        from .player import PlaysOnceShown

        with PlaysOnceShown(source, **keywords) as widget, on_screen:  # the window goes first: closing may take long
            signals.stop_with(lambda: widget._pipeline.pump.stop())  # a review may open another recording
            notice = widget._viewer.show_notice
            with showing_log(lambda text: notice(text.removeprefix(f"{source.info.name}: ")), logging.WARNING):
                show_in(handle, widget, widget._running())


def _check_display() -> None:
    try:
        window.check_display()
    except window.NoDisplayError as error:
        raise DeviceError(f"{error}; --png FILE draws the input without one") from None
