"""The strip of settings at the top, and their menus."""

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
from ..layout import Layout, Room
from ..scene import Scene
from ..theme import faded, theme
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
_Texts = tuple[tuple[str, str], ...]
"""The name and the value of each that is shown."""


class Toolbar(Pane):
    name = "toolbar"

    def room(self, scene: Scene) -> Room:
        return Room(32, below=3) if scene.settings and self.name not in scene.view.hide else Room(below=10)

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        strip = partial(_strip, scene.layout, scene.view.colormap, _texts(scene))
        places, pointer = {button.name: button.rect for button in strip(None).buttons}, scene.ui.pointer or (-1, -1)
        layers = [strip(next((name for name, place in places.items() if place.holds(*pointer)), None))]
        if scene.ui.menu and scene.ui.menu in places:
            layers.append(_menu(scene, scene.ui.menu, places[scene.ui.menu]))
        return layers

    def wheel(self, do: Actions, wheel: Wheel) -> bool:
        buttons = _strip(do.scene.layout, do.view.colormap, _texts(do.scene), None).buttons
        name = next((str(button.name) for button in buttons if button.rect.holds(wheel.x, wheel.y)), "")
        if name in CHIPS and wheel.direction:
            values, current = list(CHIPS[name].values), _value(do.scene, name)
            index = values.index(current) + wheel.direction if current in values else 0
            _choose(name, values[min(max(index, 0), len(values) - 1)], do)
        return name in CHIPS


def _value(scene: Scene, name: str) -> Any:
    return getattr(scene.view if name == "colormap" else scene.settings, name)


def _texts(scene: Scene) -> _Texts:
    absent = NOT_FOR_SWEEPS if scene.status.info.tuning.is_swept else {}
    return tuple((name, chip.text(_value(scene, name))) for name, chip in CHIPS.items() if name not in absent)


def _choose(name: str, value: Any, do: Actions, secondary: bool = False) -> None:
    do.change_settings(**{name: value})


def _open_menu(name: str, do: Actions, secondary: bool) -> None:
    do.ui.menu = name


@lru_cache(maxsize=8)
def _strip(layout: Layout, colormap: str, chips: _Texts, lit: object) -> Canvas:
    """`lit` names the button under the pointer."""
    canvas, ink, scale, font = Canvas(layout.font), theme(colormap).ink, layout.scale, layout.font
    pad, gap, y, height = round(9 * scale), round(5 * scale), round(5 * scale), round(22 * scale)

    def button(rect: Rect, name: str, press: Callable[[Actions, bool], None]) -> None:
        canvas.box(rect, ink["hover" if name == lit else "panel"], 5 * scale)
        canvas.buttons.append(Button(rect, name, press))

    help_rect = Rect(layout.width - height - gap, y, height, height)
    button(help_rect, "help", lambda do, secondary: do.toggle_help())
    canvas.text(help_rect.x + height / 2, y + height / 2, "?", ink["text"], 0.5)
    names, texts = zip(*chips, strict=True)
    titles = [CHIPS[name].title + "  " for name in names]
    needed = sum(map(font.width, [*titles, *texts])) + len(texts) * (2 * pad + gap)
    x = layout.spectrum.x if layout.spectrum.x + needed < help_rect.x else gap
    if x + needed > help_rect.x:
        titles, pad, gap = [""] * len(titles), round(5 * scale), round(3 * scale)
    for name, title, text in zip(names, titles, texts, strict=True):
        rect = Rect(x, y, font.width(title + text) + 2 * pad, height)
        if rect.right > help_rect.x - 2:
            break
        button(rect, name, partial(_open_menu, name))
        canvas.text(canvas.text(x + pad, y + height / 2, title, ink["dim"]), y + height / 2, text, ink["text"])
        x = rect.right + gap
    return canvas


def _menu(scene: Scene, name: str, under: Rect) -> Canvas:
    layout, chip, pointer = scene.layout, CHIPS[name], scene.ui.pointer or (-1, -1)
    canvas, scale = Canvas(layout.font), layout.scale
    row = min(round(22 * scale), int(layout.height - under.bottom - 10 * scale) // len(chip.values))
    width = max(under.width, max(layout.font.width(chip.text(value)) for value in chip.values) + 20 * scale)
    panel = Rect(
        min(under.x, layout.width - width), under.bottom + 3 * scale, width, row * len(chip.values) + 6 * scale
    )
    canvas.box(panel, faded(scene.ink["panel"], 1), 5 * scale)
    for number, value in enumerate(chip.values):
        rect = Rect(panel.x, panel.y + 3 * scale + number * row, width, row)
        if rect.holds(*pointer):
            canvas.box(rect, scene.ink["hover"])
        color = scene.ink["accent" if value == _value(scene, name) else "text"]
        canvas.text(rect.x + 10 * scale, rect.y + row / 2, chip.text(value), color)
        canvas.buttons.append(Button(rect, (name, value), partial(_choose, name, value)))
    return canvas
