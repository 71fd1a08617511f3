"""Pointer and key events, turned into actions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.frame import TRACES
from ...triggers.trigger import thresholds_db
from .actions import Actions, Instrument, next_of
from .bars import CHIPS, chip_value
from .keys import KEYS
from .layout import Pane
from .view import DB_PER_DIV

Drag = Callable[[Actions, float, float], None]
_CLICK_PIXELS = 4
_WHEEL_ZOOM = 1.25


class Controls:
    """Positions are in pixels from the top left. Each method says whether it had a use for the event."""

    def __init__(self) -> None:
        self._pressed: tuple[float, float, bool] | None = None
        self._drag: Drag | None = None
        self._moved = False
        self._wheel = 0.0

    def key(self, instrument: Instrument, key: str) -> bool:
        action = KEYS.get(key) or KEYS.get(key.lower())
        if action:
            getattr(Actions(instrument), action[0])(*action[1:])
        return action is not None

    def press(self, instrument: Instrument, x: float, y: float, secondary: bool) -> bool:
        do, ui = Actions(instrument), instrument.ui
        target, menu = _target(do, x, y), ui.menu
        self._pressed, self._drag, self._moved, ui.menu = None, None, False, None
        if ui.help:
            do.toggle_help()
        elif target:
            self._use(do, target, x, secondary, menu)
        elif not menu:
            self._pressed, self._drag = (x, y, secondary), _drag_from(do, x, y, secondary)
            return self._drag is not None
        return True

    def _use(self, do: Actions, target: tuple[Any, ...], x: float, secondary: bool, open_menu: str | None) -> None:
        match target:
            case ("help",):
                do.toggle_help()
            case ("chip", name):
                do.ui.menu = None if name == open_menu else name
            case ("choose", name, value):
                do.set(**{name: value})
            case ("trace", name) if secondary:
                do.command("clear_trace", name)
            case ("trace", name):
                do.toggle_trace(TRACES.index(name))
            case ("timeline",):
                self._drag, self._moved = _scrub, True
                _scrub(do, x, 0)

    def move(self, instrument: Instrument, x: float, y: float) -> bool:
        if self._drag is None:
            return False
        do = Actions(instrument)
        if (
            self._pressed
            and abs(x - self._pressed[0]) + abs(y - self._pressed[1]) > _CLICK_PIXELS * do.scene.layout.scale
        ):
            self._moved = True
        if self._moved:
            self._drag(do, x, y)
        return True

    def release(self, instrument: Instrument, x: float, y: float) -> bool:
        used = self.move(instrument, x, y)
        pressed, self._pressed, self._drag = self._pressed, None, None
        do = Actions(instrument)
        pane = pressed and do.scene.layout.pane_at(*pressed[:2])
        if pressed and pane and not do.ui.editing_mask:
            if pressed[2]:
                do.command("band_chosen") if self._moved else do.set(band=None)
            elif not self._moved:
                do.place_marker(_peak_near(do, pane, pressed[0]))
                do.command("clicked", pane.hz(pressed[0]))
        return used

    def wheel(self, instrument: Instrument, x: float, y: float, steps: float, shift: bool) -> bool:
        do = Actions(instrument)
        layout, target = do.scene.layout, _target(do, x, y)
        pane, span_s = layout.pane_at(x, y), do.scene.time.span / do.scene.frame.axis.tuning.clock_rate
        steps = min(max(steps, -20), 20)
        # Touchpads send fractions of a step, which settings that move in whole ones must add up.
        self._wheel += steps
        direction = (self._wheel >= 1) - (self._wheel <= -1)
        self._wheel *= not direction
        if target and target[0] == "chip":
            values, current = list(CHIPS[target[1]].values), chip_value(do.scene, target[1])
            index = values.index(current) + direction if current in values else 0
            if direction:
                do.set(**{target[1]: values[min(max(index, 0), len(values) - 1)]})
        elif pane and shift and do.view.frozen:
            do.scroll_history(-steps * span_s / 10)
        elif pane:
            hz, factor = pane.hz(x), _WHEEL_ZOOM**-steps
            do.set_range(
                layout.panes.index(pane), (hz + (pane.low_hz - hz) * factor, hz + (pane.high_hz - hz) * factor)
            )
        elif x < layout.spectrum.x and layout.spectrum.y <= y < layout.spectrum.bottom:
            if direction:
                level, division = layout.level_db(y), next_of(DB_PER_DIV, layout.db_per_div, -direction)
                do.set_levels(level + (layout.top_db - level) * division / layout.db_per_div, division)
        elif x < layout.waterfall.x and layout.waterfall.y <= y < layout.waterfall.bottom:
            do.set(waterfall_span_s=min(max(span_s * _WHEEL_ZOOM**-steps, 1e-3), 86400))
        else:
            return False
        return True


def _target(do: Actions, x: float, y: float) -> tuple[Any, ...] | None:
    return next(
        (target for layer in reversed(do.scene.over) for rect, target in layer.targets if rect.holds(x, y)), None
    )


def _peak_near(do: Actions, pane: Pane, x: float) -> float:
    """A pixel can hide many bins, so a click takes the strongest within a few pixels."""
    axis, reach = do.scene.frame.axis, 3 * do.scene.layout.scale
    first, last = (axis.nearest_bin(pane.hz(x + side)) for side in (-reach, reach))
    return axis.hz(first + int(do.scene.trace_db(do.scene.marker_trace)[first : last + 1].argmax()))


def _scrub(do: Actions, x: float, y: float) -> None:
    rect, info = do.scene.layout.timeline, do.scene.status.info
    do.command("seek", info.first_sample + round((x - rect.x) / rect.width * (info.samples or 0)))


def _drag_from(do: Actions, x0: float, y0: float, secondary: bool) -> Drag | None:
    layout, split = do.scene.layout, do.view.split
    spectrum, waterfall, pane = layout.spectrum, layout.waterfall, layout.pane_at(x0, y0)
    if pane is None:
        if spectrum.height and waterfall.height and spectrum.bottom <= y0 < waterfall.y:
            return lambda do, x, y: do.set_split(split + (y - y0) / (spectrum.height + waterfall.height))
        if spectrum.y <= y0 < spectrum.bottom:
            return lambda do, x, y: do.set_levels(
                layout.top_db + layout.level_db(y0) - layout.level_db(y), layout.db_per_div
            )
        return _pan(do, None, x0, y0) if waterfall.y <= y0 < waterfall.bottom else None
    if pane.spectrum.holds(x0, y0):
        if do.ui.editing_mask and not secondary:
            return _draw_mask(pane, x0, y0)
        if do.scene.trigger and (do.ui.editing_mask or (not secondary and _on_trigger(do, pane, x0, y0))):
            return _move_trigger(do, y0)
    if not secondary:
        return _pan(do, pane, x0, y0)
    duty_level = layout.level_db(y0) - do.scene.shift_db if pane.spectrum.holds(x0, y0) else None

    def choose_band(do: Actions, x: float, y: float) -> None:
        low, high = sorted((pane.hz(x0), min(max(pane.hz(x), pane.low_hz), pane.high_hz)))
        do.ui.duty_level_db = duty_level
        do.set(band=(low, high) if low < high else None)

    return choose_band


def _pan(do: Actions, pane: Pane | None, x0: float, y0: float) -> Drag:
    layout, scrolled = do.scene.layout, do.ui.scroll_s
    pixel_s = do.scene.time.span / max(1, layout.waterfall.height) / do.scene.frame.axis.tuning.clock_rate

    def pan(do: Actions, x: float, y: float) -> None:
        if pane:
            moved = pane.hz(x0) - pane.hz(x)
            do.set_range(layout.panes.index(pane), (pane.low_hz + moved, pane.high_hz + moved))
        if do.view.frozen and y0 >= layout.waterfall.y:
            do.scroll_history(scrolled + (y0 - y) * pixel_s - do.ui.scroll_s)

    return pan


def _trigger_level(do: Actions, y: float) -> float:
    return do.scene.layout.level_db(y) - do.scene.shift_db + do.view.level_offset_db


def _on_trigger(do: Actions, pane: Pane, x: float, y: float) -> bool:
    axis, reach = do.scene.frame.axis, 6 * do.scene.layout.scale
    assert do.scene.trigger
    level = thresholds_db(do.scene.trigger, axis)[axis.nearest_bin(pane.hz(x))]
    return bool(_trigger_level(do, y + reach) <= level <= _trigger_level(do, y - reach))


def _move_trigger(do: Actions, y0: float) -> Drag:
    trigger = do.scene.trigger
    assert trigger

    def move(do: Actions, x: float, y: float) -> None:
        up = _trigger_level(do, y) - _trigger_level(do, y0)
        if trigger.mask:
            do.set(trigger=replace(trigger, mask=np.array(trigger.mask) + (0, up)))
        elif trigger.levels_db:
            do.set(trigger=replace(trigger, levels_db=(trigger.levels_db[0] + up, trigger.levels_db[1] + up)))
        elif trigger.level_db is not None:
            do.set(trigger=replace(trigger, level_db=trigger.level_db + up))

    return move


def _draw_mask(pane: Pane, x0: float, y0: float) -> Drag:
    """Each stroke of the pointer replaces the part of the mask that it passes over."""
    last = [x0, y0]

    def draw(do: Actions, x: float, y: float) -> None:
        x, y = min(max(x, pane.spectrum.x), pane.spectrum.right), min(max(y, pane.spectrum.y), pane.spectrum.bottom)
        if x != last[0]:
            stroke = sorted((pane.hz(px), _trigger_level(do, py)) for px, py in (last, (x, y)))
            old = do.scene.trigger.mask if do.scene.trigger and do.scene.trigger.mask else ()
            do.set_mask([p for p in old if p[0] < stroke[0][0]] + stroke + [p for p in old if p[0] > stroke[1][0]])
            last[:] = x, y

    return draw
