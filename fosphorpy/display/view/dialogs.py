"""The panel that a value is typed into, and the one that a window with no input starts with."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from ...core.errors import DeviceError, InputError, first_line, printable
from .actions import Actions
from .canvas import Button, Canvas, Rect
from .entries import ENTRIES
from .layout import Layout
from .scene import Scene, Typing
from .theme import Color, theme

_WIDTH, _ROW, _BUTTON_HEIGHT = 460, 18, 24
_MOST_LETTERS, _MOST_ERROR_LINES = 4096, 5
_HOW_TO_OPEN = (
    ("Drop a recording on this window, or start with one of these:", "text"),
    ("fosphorpy capture.sigmf-meta", "accent"),
    ("fosphorpy rtl_tcp://localhost --freq 433.92M", "accent"),
    ("rtl_sdr -s 2.4e6 - | fosphorpy --format cu8 --rate 2.4M", "accent"),
    ("hackrf_sweep -f 2400:2500 | fosphorpy", "accent"),
    ("fosphorpy --help lists the rest.", "dim"),
)
OWN_BUTTONS = ("OK", "Clear", "Cancel", None)
"""A click on anything else gives up the entry."""
_IN_PLACE_OF_FLAGS = {"--span": "span", "--fft-size": "FFT size", "give --rate": "correct it under File in the menu"}
_Buttons = dict[str, Callable[[Actions, bool], object]]


def type_key(do: Actions, typing: Typing, key: str) -> None:
    before, after = typing.text, typing.after
    edited = {
        "backspace": (before[:-1], after),
        "delete": (before, after[1:]),
        "left": (before[:-1], before[-1:] + after),
        "right": (before + after[:1], after[1:]),
        "home": ("", before + after),
        "end": (before + after, ""),
    }
    if key == "enter":
        accept(do)
    elif key == "escape":
        do.ui.typing = None
    elif key in edited:
        do.ui.typing = replace(typing, text=edited[key][0], after=edited[key][1])
    elif key == "space" or len(key) == 1:
        do.ui.typing = with_text(typing, " " if key == "space" else key)


def with_text(typing: Typing, text: str) -> Typing:
    return replace(typing, text=(typing.text + "".join(filter(str.isprintable, text)))[:_MOST_LETTERS])


def accept(do: Actions, secondary: bool = False) -> None:
    """A value that is refused stays, with the reason, so that it can be corrected."""
    typing, do.ui.typing = do.ui.typing, None
    if not (typing and (text := (typing.text + typing.after).strip())):
        return
    entry = ENTRIES[typing.entry]
    try:
        with do.viewer.showing_warnings():
            entry.apply(do, text)
    except (InputError, DeviceError, OSError) as error:
        reason = first_line(error) if isinstance(error, OSError) else printable(error, 600)
        for flag, words in {} if entry.takes_file else _IN_PLACE_OF_FLAGS.items():
            reason = reason.replace(flag, words)
        do.ui.typing = replace(typing, error=reason)


def _clear(do: Actions, secondary: bool) -> None:
    do.ui.typing = do.ui.typing and Typing(do.ui.typing.entry)


def _cancel(do: Actions, secondary: bool) -> None:
    do.ui.typing = None


def entry_panel(scene: Scene, typing: Typing) -> list[Canvas]:
    panel = _entry(scene.layout, scene.view.colormap, typing, ENTRIES[typing.entry].now(scene))
    return [panel, panel.lit_under(scene.ui.pointer, scene.ink)]


@lru_cache(maxsize=2)
def _entry(layout: Layout, colormap: str, typing: Typing, now: str) -> Canvas:
    canvas, ink, font, scale = Canvas(layout.font), theme(colormap).ink, layout.font, layout.scale
    entry, pad, row, tall = ENTRIES[typing.entry], round(12 * scale), round(_ROW * scale), round(_BUTTON_HEIGHT * scale)
    width = min(round(_WIDTH * scale), layout.width - pad)
    room = width - 2 * pad
    lines = [(text, "dim") for text in font.wrap(entry.hint, room, 3)]
    lines += [(text, "alert") for text in font.wrap(typing.error, room, _MOST_ERROR_LINES)]
    height = 3.5 * pad + (1 + len(lines)) * row + 2 * tall
    panel = Rect((layout.width - width) // 2, max(0, min(40 * scale, (layout.height - height) / 2)), width, height)
    canvas.panel(panel, ink, 6 * scale)
    left, y = panel.x + pad, panel.y + pad
    canvas.text(left, y + row / 2 - 2 * scale, entry.title, ink["text"])
    canvas.text(left + room, y + row / 2 - 2 * scale, now and f"now {now}", ink["dim"], 1)
    field = Rect(left, y + row, room, tall)
    canvas.box(field, ink["ground"])
    canvas.outline(field, ink["alert" if typing.error else "accent"], layout.hairline)
    shown = font.fit(typing.text[::-1], (0.7 if typing.after else 1) * (room - pad - 2 * scale))[
        ::-1
    ]  # the caret stays in view
    caret = canvas.text(field.x + pad / 2, field.y + tall / 2, shown, ink["text"])
    canvas.text(
        caret + 2 * scale, field.y + tall / 2, font.fit(typing.after, field.right - caret - pad / 2), ink["text"]
    )
    canvas.box(Rect(caret + scale, field.y + 4 * scale, layout.hairline, tall - 8 * scale), ink["accent"])
    for number, (text, role) in enumerate(lines):
        canvas.text(left, field.bottom + pad / 2 + (number + 0.5) * row, text, ink[role])
    _buttons(canvas, layout, ink, {"OK": accept, "Clear": _clear, "Cancel": _cancel}, left, panel.bottom - pad - tall)
    canvas.buttons.append(Button(panel, None, lambda do, secondary: None))
    return canvas


def start_panel(scene: Scene) -> list[Canvas]:
    panel = _start(scene.layout, scene.view.colormap)
    return [panel] if scene.ui.typing else [panel, panel.lit_under(scene.ui.pointer, scene.ink)]


@lru_cache(maxsize=2)
def _start(layout: Layout, colormap: str) -> Canvas:
    canvas, ink, font, scale = Canvas(layout.font), theme(colormap).ink, layout.font, layout.scale
    whole, row = Rect(0, 0, layout.width, layout.height), round(22 * scale)
    canvas.box(whole, ink["ground"])
    canvas.covers.append(whole)
    width = max(font.width(text) for text, _ in _HOW_TO_OPEN)
    left, top = max(0, layout.width - width) / 2, (layout.height - (len(_HOW_TO_OPEN) + 4) * row) / 2
    canvas.text(left, top + row / 2, "fosphorpy: a real-time spectrum analyser for SDR", ink["band"])
    buttons: _Buttons = {
        "Show the demo": lambda do, secondary: do.open_demo(),
        "Open a file or a radio…": lambda do, secondary: do.ask("open"),
    }
    _buttons(canvas, layout, ink, buttons, left, top + 1.75 * row)
    for number, (text, role) in enumerate(_HOW_TO_OPEN):
        canvas.text(left, top + (number + 4.25) * row, text, ink[role])
    canvas.buttons.append(Button(whole, None, lambda do, secondary: None))
    return canvas


def _buttons(canvas: Canvas, layout: Layout, ink: dict[str, Color], buttons: _Buttons, x: float, y: float) -> None:
    scale = layout.scale
    for name, press in buttons.items():
        rect = Rect(x, y, layout.font.width(name) + round(28 * scale), round(_BUTTON_HEIGHT * scale))
        canvas.box(rect, ink["hover"], 5 * scale)
        canvas.text(rect.x + rect.width / 2, y + rect.height / 2, name, ink["text"], 0.5)
        canvas.buttons.append(Button(rect, name, press))
        x = rect.right + 8 * scale
