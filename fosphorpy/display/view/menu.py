"""The menu: its sections on the left, and on the right the chosen one's actions with their keys."""

from functools import lru_cache, partial

from .actions import Actions
from .canvas import Button, Canvas, Rect
from .keys import SECTIONS, Action
from .layout import Layout
from .scene import Scene
from .theme import faded, theme

MENU = "menu"
_MOST_ROWS = max(len(SECTIONS), *map(len, SECTIONS.values()))


def menu_panel(scene: Scene, under: Rect) -> list[Canvas]:
    section = scene.ui.menu_section or next(iter(SECTIONS))
    states = tuple((bool(each.applies(scene)), bool(each.is_on(scene))) for each in SECTIONS[section])
    panel = _panel(scene.layout, scene.view.colormap, under, section, states)
    return [panel, panel.lit_under(scene.ui.pointer, scene.ink)]


def _show_section(title: str, do: Actions, secondary: bool) -> None:
    do.ui.menu, do.ui.menu_section = MENU, title


def _choose(action: Action, do: Actions, secondary: bool) -> None:
    if action.repeats:
        do.ui.menu = MENU
    action.run(do)


@lru_cache(maxsize=4)
def _panel(layout: Layout, colormap: str, under: Rect, section: str, states: tuple[tuple[bool, bool], ...]) -> Canvas:
    """`states` says of each action whether it applies, and whether it is on."""
    canvas, ink, font, scale = Canvas(layout.font), theme(colormap).ink, layout.font, layout.scale
    pad, top = round(9 * scale), under.bottom + round(3 * scale)
    row = min(round(22 * scale), int(layout.height - top - pad) // _MOST_ROWS)
    titles_width = max(map(font.width, SECTIONS)) + 2 * pad
    widest = max(font.width(each.words + each.keys) for actions in SECTIONS.values() for each in actions)
    width = min(titles_width + widest + 5 * pad, layout.width - 2)
    panel = Rect(max(0, min(under.x, layout.width - width - 1)), top, width, row * _MOST_ROWS + pad)
    canvas.panel(panel, ink, 5 * scale)
    canvas.box(Rect(panel.x + titles_width, panel.y, layout.hairline, panel.height), ink["frame"])
    for number, title in enumerate(SECTIONS):
        rect = Rect(panel.x, panel.y + pad // 2 + number * row, titles_width, row)
        if title == section:
            canvas.box(rect, ink["hover"])
        canvas.text(rect.x + pad, rect.y + row / 2, title, ink["accent" if title == section else "text"])
        canvas.buttons.append(Button(rect, ("section", title), partial(_show_section, title)))
    for number, (action, (applies, is_on)) in enumerate(zip(SECTIONS[section], states, strict=True)):
        rect = Rect(panel.x + titles_width, panel.y + pad // 2 + number * row, width - titles_width, row)
        y, alpha = rect.y + row / 2, 1 if applies else 0.4
        if is_on:
            canvas.box(Rect(rect.x + 6 * scale, y - 3 * scale, 6 * scale, 6 * scale), ink["accent"], 3 * scale)
        keys = ", ".join(action.keys.split())
        canvas.text(rect.right - pad, y, keys, faded(ink["accent"], alpha), 1)
        words = font.fit(action.words, rect.width - font.width(keys) - 3.5 * pad)
        canvas.text(rect.x + 2 * pad, y, words, faded(ink["text"], alpha))
        canvas.buttons.append(Button(rect, ("action", action.words), partial(_choose, action)))
    canvas.buttons.append(Button(panel, None, partial(_show_section, section)))
    return canvas
