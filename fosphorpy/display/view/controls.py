"""Pointer and key events, handed to the key table, a button or a pane."""

from .actions import Actions
from .controlled import Controlled
from .keys import KEYS
from .panes import PANES
from .panes.pane import Drag, Pane, Wheel

_CLICK_PIXELS = 4


class Controls:
    """Positions are in pixels from the top left. Each method says whether it had a use for the event."""

    def __init__(self) -> None:
        self._drag: Drag | None = None
        self._pressed_at, self._moved, self._wheel = (0.0, 0.0), False, 0.0

    def key(self, do: Actions, key: str) -> bool:
        action = KEYS.get(key) or KEYS.get(key.lower())
        if action:
            getattr(do, action[0])(*action[1:])
        return action is not None

    def press(self, do: Actions, x: float, y: float, secondary: bool) -> bool:
        buttons = (button for layer in reversed(do.scene.over) for button in layer.buttons)
        button, open_menu = next((each for each in buttons if each.rect.holds(x, y)), None), do.ui.menu
        self._drag, self._pressed_at, self._moved = None, (x, y), False
        do.ui.menu, do.ui.dragging = None, False
        if do.ui.help:
            do.toggle_help()
        elif button and button.name != open_menu:  # a menu's own button only closes it
            button.press(do, secondary)
        elif not open_menu:
            self._drag = pane.press(do, x, y, secondary) if (pane := _pane_at(do, y)) else None
            do.ui.dragging = self._drag is not None
            return do.ui.dragging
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
        return pane is not None and pane.wheel(do, Wheel(x, y, steps, direction, shift))


def _pane_at(do: Actions, y: float) -> Pane | None:
    rects = dict(do.scene.layout.rects)
    return next((pane for pane in PANES if rects[pane.name].y <= y < rects[pane.name].bottom), None)
