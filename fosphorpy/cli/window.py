"""The command's window. It is made while the modules that will draw in it are still loading."""

import importlib
import logging
from contextlib import ExitStack
from typing import Any

from ..core.errors import DeviceError, InputError
from ..core.logs import Warnings, listening
from ..core.options import ROWS, Options
from ..display.gl import window
from ..sources.base import Source
from .arguments import NO_INPUT, USUAL_SIZE
from .head_start import alongside
from .terminal import Signals

_SOON_NEEDED = ("fosphorpy.cli.player", "fosphorpy.display.hosts.glfw", "PIL.ImageFont", "PIL.ImageDraw")
"""Not PyOpenGL: its importer holds Python's import lock while it imports, which can deadlock with another thread."""


def run_start_window(given: dict[str, Any], options: Options, signals: Signals) -> None:
    """With no input, it offers the demo and says how to open something."""
    try:
        window.check_display()
    except window.NoDisplayError:
        raise InputError(NO_INPUT) from None
    keywords = {name: options[name] for name in given if name in ROWS}
    run_window(None, keywords, given.get("size", USUAL_SIZE), signals, Warnings())


def run_window(
    source: Source | None, keywords: dict[str, Any], size: tuple[int, int], signals: Signals, warned: Warnings
) -> None:
    with ExitStack() as on_screen:
        with alongside(lambda: [importlib.import_module(name) for name in _SOON_NEEDED]):
            _check_display()
            handle = on_screen.enter_context(window.opened(*size, "", visible=False))
        from ..display.hosts.glfw import show_in
        from .player import PlaysOnceShown

        with PlaysOnceShown(source, **keywords) as widget, on_screen:  # the window goes first: closing may take long
            signals.stop_with(lambda: widget._pipeline.pump.stop())  # another input may be opened
            viewer = widget._running()
            viewer.ui.shows_start, viewer.ui.shows_channels = source is None, "channels" in keywords
            for text in warned.texts:
                viewer.warn(text)
            with listening(lambda record: viewer.warn(record.getMessage()), logging.WARNING):
                show_in(handle, widget, viewer)


def _check_display() -> None:
    try:
        window.check_display()
    except window.NoDisplayError as error:
        raise DeviceError(f"{error}; --png FILE draws the input without one") from None
