"""The strip at the top: the menu, the values that are typed in, and the settings that are chosen from a list."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ....core.options import FFT_SIZES, THEMES
from ....core.units import format_seconds
from ....core.windows import WINDOWS
from ....pipeline.sweep_options import NOT_FOR_SWEEPS
from ..actions import Actions
from ..canvas import Button, Canvas, Rect
from ..entries import ENTRIES
from ..layout import Layout, Room
from ..menu import MENU, menu_panel
from ..scene import Scene
from ..theme import theme
from .pane import Pane, Wheel


class Chip(NamedTuple):
    title: str
    values: Sequence[Any]
    text: Callable[[Any], str]


CHIPS = {
    "fft_size": Chip("FFT", FFT_SIZES, str),
    "window": Chip("Window", WINDOWS, lambda window: window if isinstance(window, str) else "custom"),
    "overlap": Chip("Overlap", (0, 0.5, 0.75, 0.875, 0.9375), lambda share: f"{100 * share:.4g}%"),
    "persistence_s": Chip("Persistence", (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 20, math.inf), format_seconds),
    "waterfall_span_s": Chip(
        "Waterfall", (0.005, 0.02, 0.1, 0.5, 1, 2, 5, 20, 60, 300, 1800, 3600, 6 * 3600, 86400), format_seconds
    ),
    "colormap": Chip("Colours", THEMES, str),
}
"""Each is named by the widget's keyword that it sets."""
_TYPED = {"center": "Centre", "span": "Span", "rbw": "RBW", "ref_level": "Ref", "gain": "Gain"}
_TITLES = _TYPED | {name: chip.title for name, chip in CHIPS.items()}
_CLEAR_WITHOUT_TITLE = ("colormap", "window")
_DROPPED_FIRST = ("colormap", "overlap", "window", "fft_size", "persistence_s", "waterfall_span_s", *reversed(_TYPED))
"""The menu has them all."""
_Texts = tuple[tuple[str, str], ...]
"""The name and the value of each that applies."""


class Toolbar(Pane):
    name = "toolbar"

    def room(self, scene: Scene) -> Room:
        is_shown = scene.settings and not scene.report and self.name not in scene.view.hide
        return Room(32, below=3) if is_shown else Room(below=10)

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        strip, menu = _strip(scene.layout, scene.view.colormap, _texts(scene)), scene.ui.menu
        places = {button.name: button.rect for button in strip.buttons}
        layers = [strip, strip.lit_under(scene.ui.pointer, scene.ink)]
        if menu == MENU:
            return layers + menu_panel(scene, places[MENU])
        return layers + (_choices(scene, menu, places.get(menu, places[MENU])) if menu else [])

    def wheel(self, do: Actions, wheel: Wheel) -> bool:
        buttons = _strip(do.scene.layout, do.view.colormap, _texts(do.scene)).buttons
        name = next((str(button.name) for button in buttons if button.rect.holds(wheel.x, wheel.y)), "")
        if name in CHIPS and wheel.direction:
            values, current = list(CHIPS[name].values), _value(do.scene, name)
            index = values.index(current) + wheel.direction if current in values else 0
            _choose(name, values[min(max(index, 0), len(values) - 1)], do)
        return name in CHIPS


def _value(scene: Scene, name: str) -> Any:
    return getattr(scene.view if name == "colormap" else scene.settings, name)


def _texts(scene: Scene) -> _Texts:
    absent = {*NOT_FOR_SWEEPS, "rbw"} - {"span"} if scene.status.info.tuning.is_swept else set()
    if not scene.status.tunable:
        absent.add("gain")
    typed = [(name, ENTRIES[name].now(scene)) for name in _TYPED if name not in absent]
    return (*typed, *((name, chip.text(_value(scene, name))) for name, chip in CHIPS.items() if name not in absent))


def _choose(name: str, value: Any, do: Actions, secondary: bool = False) -> None:
    do.change_settings(**{name: value})


def _press(name: str, do: Actions, secondary: bool) -> None:
    if name in _TYPED:
        do.ask(name)
    else:
        do.open_menu(name)


def _fitting(layout: Layout, texts: _Texts, room: float, each: float) -> dict[str, tuple[str, str]]:
    """The title and the value of those that there is room for. `each` is the width round one's text."""
    chips = {name: (_TITLES[name] + "  ", text) for name, text in texts}

    def is_too_wide() -> bool:
        return sum(layout.font.width(title + text) + each for title, text in chips.values()) > room

    for name in _CLEAR_WITHOUT_TITLE:
        if name in chips and is_too_wide():
            chips[name] = "", chips[name][1]
    for name in _DROPPED_FIRST:
        if is_too_wide():
            chips.pop(name, None)
    return chips


@lru_cache(maxsize=8)
def _strip(layout: Layout, colormap: str, texts: _Texts) -> Canvas:
    canvas, ink, scale, font = Canvas(layout.font), theme(colormap).ink, layout.scale, layout.font
    pad, gap, y, height = round(7 * scale), round(4 * scale), round(5 * scale), round(22 * scale)

    def button(x: float, name: str, title: str, text: str, press: Callable[[Actions, bool], None]) -> float:
        rect = Rect(x, y, font.width(title + text) + 2 * pad, height)
        canvas.box(rect, ink["hover" if name == MENU else "panel"], 5 * scale)
        canvas.text(canvas.text(x + pad, y + height / 2, title, ink["dim"]), y + height / 2, text, ink["text"])
        canvas.buttons.append(Button(rect, name, press))
        return rect.right + gap

    help_x = layout.width - font.width("?") - 2 * pad - gap
    button(help_x, "help", "", "?", lambda do, secondary: do.toggle_help())
    x = button(gap, MENU, "", "Menu", partial(_press, MENU))
    for name, (title, text) in _fitting(layout, texts, help_x - x, 2 * pad + gap).items():
        x = button(x, name, title, text, partial(_press, name))
    return canvas


def _choices(scene: Scene, name: str, under: Rect) -> list[Canvas]:
    layout, chip = scene.layout, CHIPS[name]
    canvas, scale = Canvas(layout.font), layout.scale
    row = min(round(22 * scale), int(layout.height - under.bottom - 10 * scale) // len(chip.values))
    width = max(under.width, max(layout.font.width(chip.text(value)) for value in chip.values) + 20 * scale)
    panel = Rect(
        min(under.x, layout.width - width), under.bottom + 3 * scale, width, row * len(chip.values) + 6 * scale
    )
    canvas.panel(panel, scene.ink, 5 * scale)
    for number, value in enumerate(chip.values):
        rect = Rect(panel.x, panel.y + 3 * scale + number * row, width, row)
        color = scene.ink["accent" if value == _value(scene, name) else "text"]
        canvas.text(rect.x + 10 * scale, rect.y + row / 2, chip.text(value), color)
        canvas.buttons.append(Button(rect, (name, value), partial(_choose, name, value)))
    return [canvas, canvas.lit_under(scene.ui.pointer, scene.ink)]
