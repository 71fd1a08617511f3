"""Pointer and key events, handed to the key table, a button or a pane."""

from .actions import Actions
from .controlled import Controlled
from .dialogs import OWN_BUTTONS, accept, type_key
from .entries import ENTRIES
from .keys import KEYS
from .menu import MENU
from .panes import PANES
from .panes.pane import Drag, Pane, Wheel

_CLICK_PIXELS = 4
_KEYS_AT_THE_START = ("/", "f", "f11", "?", "f1", "escape")


class Controls:
    """Positions are in pixels from the top left. Each method says whether it had a use for the event."""

    def __init__(self) -> None:
        self._drag: Drag | None = None
        self._pressed_at, self._moved, self._wheel = (0.0, 0.0), False, 0.0

    def key(self, do: Actions, key: str) -> bool:
        if do.ui.typing:
            type_key(do, do.ui.typing, key)
            return True
        if do.ui.shows_start and key not in _KEYS_AT_THE_START:
            return False
        action = KEYS.get(key) or KEYS.get(key.lower())
        if action:
            action.run(do)
        return action is not None

    def drop(self, do: Actions, path: str) -> None:
        """A file goes to the entry that is asking for one, and is otherwise opened."""
        typing = do.ui.typing
        entry = "review" if path.lower().endswith(".jsonl") and do.scene.status.kind == "file" else "open"
        do.ask(typing.entry if typing and ENTRIES[typing.entry].takes_file else entry, path)
        accept(do)

    def press(self, do: Actions, x: float, y: float, secondary: bool) -> bool:
        button = next(filter(None, (layer.button_at(x, y) for layer in reversed(do.scene.over))), None)
        ui, open_menu, was_typing = do.ui, do.ui.menu, do.ui.typing is not None
        self._drag, self._pressed_at, self._moved = None, (x, y), False
        ui.menu, ui.dragging = None, False
        if was_typing and not (button and button.name in OWN_BUTTONS):
            ui.typing = None
        if ui.help:
            do.toggle_help()
        elif button and (open_menu is None or button.name != open_menu):  # a menu's own button only closes it
            button.press(do, secondary)
        elif not (open_menu or was_typing):
            self._drag = pane.press(do, x, y, secondary) if (pane := _pane_at(do, y)) else None
            ui.dragging = self._drag is not None
            return ui.dragging
        return True

    def move(self, viewer: Controlled, x: float, y: float) -> bool:
        if self._drag is None:
            return False
        do = Actions(viewer)
        if abs(x - self._pressed_at[0]) + abs(y - self._pressed_at[1]) > _CLICK_PIXELS * do.scene.layout.scale:
            self._moved = True
        if self._moved:
            self._drag.move(do, x, y)
        return True

    def release(self, viewer: Controlled, x: float, y: float) -> bool:
        self.move(viewer, x, y)
        drag, self._drag, viewer.ui.dragging = self._drag, None, False
        if drag:
            drag.release(Actions(viewer), self._moved)
            viewer.search_if_due()
        return drag is not None

    def wheel(self, do: Actions, x: float, y: float, steps: float, shift: bool) -> bool:
        steps, direction, pane = min(max(steps, -20), 20), 0, _pane_at(do, y)
        # Touchpads send fractions of a step, which settings that move in whole ones must add up.
        self._wheel += steps
        if abs(self._wheel) >= 1:
            direction, self._wheel = 1 if self._wheel > 0 else -1, 0
        if do.ui.shows_start or do.ui.typing or do.ui.help or do.ui.menu == MENU:
            return True
        return pane is not None and pane.wheel(do, Wheel(x, y, steps, direction, shift))


def _pane_at(do: Actions, y: float) -> Pane | None:
    rects = dict(do.scene.layout.rects)
    return next((pane for pane in PANES if rects[pane.name].y <= y < rects[pane.name].bottom), None)
