"""The box's samples against time, with two cursors and the symbols between them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ....core.units import Range, counted, format_si
from ....pipeline.examining.box import MOST_VALUES, BoxValues
from ..actions import Actions
from ..canvas import Button, Canvas, Rect
from ..layout import Room
from ..scene import Scene
from ..theme import faded
from ..ticks import decimals, fixed, multiples, round_step
from ..time_axis import time_text
from ..waveform import QUANTITIES, Waveform, draw_curve, waveform
from .pane import WHEEL_ZOOM, Drag, Pane, Wheel

_HEAD, _FOOT, _LEAST_PLOT = 28, 17, 6
_GRAB_PIXELS, _LEAST_SAMPLES = 8, 8


class _Drawn(NamedTuple):
    quantity: str
    wave: Waveform
    look: object
    canvas: Canvas


_drawn: "WeakKeyDictionary[BoxValues, _Drawn]" = WeakKeyDictionary()
"""Kept for as long as each box's samples are."""


class _Scale(NamedTuple):
    plot: Rect
    box: Range
    shown: Range
    cursors: Range

    def x(self, place: float) -> float:
        return self.plot.x + (place - self.shown[0]) / (self.shown[1] - self.shown[0]) * self.plot.width

    def place(self, x: float) -> float:
        return self.shown[0] + (x - self.plot.x) / self.plot.width * (self.shown[1] - self.shown[0])

    def within(self, start: float, length: float) -> Range:
        length = min(length, self.box[1] - self.box[0])
        start = min(max(start, self.box[0]), self.box[1] - length)
        return start, start + length


def _scale(scene: Scene) -> _Scale:
    assert scene.examined.box
    rect, (start, stop), own = dict(scene.layout.rects)[BoxSamples.name], scene.examined.box.stretch, scene.ui.samples
    head, foot = round(_HEAD * scene.layout.scale), round(_FOOT * scene.layout.scale)
    plot = Rect(rect.x, rect.y + head, rect.width, max(1, rect.height - head - foot))
    first, last = shown = own.shown or (start, stop)
    return _Scale(plot, (start, stop), shown, own.cursors or (first + (last - first) / 3, last - (last - first) / 3))


class BoxSamples(Pane):
    name = "samples"

    def room(self, scene: Scene) -> Room:
        return Room(share=0.42) if scene.examined.box and not scene.frame.axis.tuning.is_swept else Room(0)

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        scale, reading, canvas = _scale(scene), scene.examined.reading, Canvas(scene.layout.font)
        if rect.height < (_HEAD + _FOOT + _LEAST_PLOT) * scene.layout.scale:
            if rect.height >= (_HEAD - 4) * scene.layout.scale:
                words = canvas.font.fit("No room for the box's samples; close a table", rect.width)
                canvas.text(rect.x, rect.y + rect.height / 2, words, scene.ink["dim"])
            return [canvas]
        canvas.outline(scale.plot, scene.ink["frame"], scene.layout.hairline)
        if reading and reading.values:
            scene.under.append(_plot(scene, reading.values, scale))
        elif reading:
            (low, high), length = reading.box.band, reading.box.question.stretch.length
            is_large = length * (high - low) / (scene.frame.axis.tuning.sample_rate or 1) > MOST_VALUES / 16
            words = (
                "Too many samples to draw; make the box smaller" if is_large else "Too narrow a box for so short a time"
            )
            middle = scale.plot.x + scale.plot.width / 2, scale.plot.y + scale.plot.height / 2
            canvas.text(*middle, canvas.font.fit(words, scale.plot.width), scene.ink["dim"], 0.5)
        _cursors(canvas, scene, scale)
        _head(canvas, scene, scale, rect)
        return [canvas]

    def press(self, do: Actions, x: float, y: float, secondary: bool) -> Drag | None:
        scale, x0 = _scale(do.scene), x
        if not scale.plot.holds(x, y):
            return None
        near, far = sorted(scale.cursors, key=lambda place: abs(scale.x(place) - x))
        grabs = abs(scale.x(near) - x) <= _GRAB_PIXELS * do.scene.layout.scale

        def move_cursor(do: Actions, x: float, y: float) -> None:
            low, high = sorted(
                (scale.place(x0) if secondary else far, min(max(scale.place(x), scale.box[0]), scale.box[1]))
            )
            if low < high:
                do.ui.samples = replace(do.ui.samples, cursors=(low, high))

        def pan(do: Actions, x: float, y: float) -> None:
            start, stop = scale.shown
            do.ui.samples = replace(
                do.ui.samples, shown=scale.within(start + scale.place(x0) - scale.place(x), stop - start)
            )

        def release(do: Actions, moved: bool) -> None:
            if not (moved or secondary):
                move_cursor(do, x0, y)

        return Drag(move_cursor if secondary or grabs else pan, release)

    def wheel(self, do: Actions, wheel: Wheel) -> bool:
        scale, reading = _scale(do.scene), do.scene.examined.reading
        if wheel.shift or wheel.y < scale.plot.y:
            do.count_symbols(wheel.direction)
            return True
        (start, stop), place = scale.shown, scale.place(wheel.x)
        least = _LEAST_SAMPLES * (reading.values.stride if reading and reading.values else 1)
        factor = max(WHEEL_ZOOM**-wheel.steps, least / (stop - start))
        do.ui.samples = replace(
            do.ui.samples, shown=scale.within(place + (start - place) * factor, (stop - start) * factor)
        )
        return True


def _plot(scene: Scene, values: BoxValues, scale: _Scale) -> Canvas:
    assert scene.examined.box
    quantity, (low, high), last = scene.ui.samples.quantity, scene.examined.box.band, _drawn.get(values)
    look = scale.shown, scene.layout, scene.view.colormap
    if last and (last.quantity, last.look) == (quantity, look):
        return last.canvas
    rate = scene.frame.axis.tuning.sample_rate or 1
    wave = last.wave if last and last.quantity == quantity else waveform(values, quantity, rate, high - low)
    _drawn[values] = drawn = _Drawn(quantity, wave, look, _axes_and_curves(scene, wave, scale))
    return drawn.canvas


def _axes_and_curves(scene: Scene, wave: Waveform, scale: _Scale) -> Canvas:
    layout, ink, plot, tuning = scene.layout, scene.ink, scale.plot, scene.frame.axis.tuning
    canvas, size, quantity, rate = Canvas(layout.font), layout.scale, scene.ui.samples.quantity, tuning.sample_rate or 1
    step = round_step((wave.high - wave.low) * max(0.15, 18 * size / plot.height))
    for value in multiples(wave.low, wave.high, max(90, step) if quantity == "phase" else step):
        y = plot.bottom - (value - wave.low) / (wave.high - wave.low) * plot.height
        canvas.box(Rect(plot.x, min(y, plot.bottom - 1), plot.width, layout.hairline), ink["grid"])
        text = fixed(value, decimals(step)) + ("°" if quantity == "phase" else "")
        if quantity == "frequency" and tuning.sample_rate:
            text = format_si(value, "Hz").replace("-", "\N{MINUS SIGN}")
        if plot.height > 20 * size and canvas.font.width(text) < plot.x - 7 * size:
            canvas.text(plot.x - 7 * size, min(max(y, plot.y + 5 * size), plot.bottom - 5 * size), text, ink["text"], 1)
    start, stop = ((place - scale.box[0]) / rate for place in scale.shown)
    step = round_step(max((stop - start) * 110 * size / plot.width, 0 if tuning.sample_rate else 1))
    for value in multiples(start, stop, step):
        x, text = scale.x(scale.box[0] + value * rate), time_text(tuning, value, step)
        canvas.box(Rect(x, plot.bottom, layout.hairline, 3 * size), ink["dim"])
        if plot.x <= x - canvas.font.width(text) / 2 and x + canvas.font.width(text) / 2 < layout.width:
            canvas.text(x, plot.bottom + 10 * size, text, ink["dim"], 0.5)
    for curve, role in zip(wave.curves, ("min", "max"), strict=False):
        draw_curve(canvas, wave, curve, scale.shown, plot, faded(ink[role], 0.85), 1.2 * size)
    return canvas


def _cursors(canvas: Canvas, scene: Scene, scale: _Scale) -> None:
    plot, hairline, color, symbols = scale.plot, scene.layout.hairline, scene.ink["accent"], scene.ui.samples.symbols
    left, right = map(scale.x, scale.cursors)
    if (width := min(right, plot.right) - max(left, plot.x)) > 0:
        canvas.box(Rect(max(left, plot.x), plot.y, width, plot.height), faded(color, 0.06))
    each = (right - left) / symbols
    for number in range(symbols + 1) if each >= 3 * scene.layout.scale else (0, symbols):
        if plot.x <= (x := left + number * each) <= plot.right:
            canvas.box(Rect(x, plot.y, hairline, plot.height), faded(color, 1 if number in (0, symbols) else 0.4))


def cursor_text(interval: float, symbols: int, rate: float | None) -> str:
    """For an interval in samples."""

    def length(samples: float) -> str:
        return format_si(samples / rate, "s", 4) if rate else f"{samples:.5g} samples"

    def inverse(samples: float, unit: str) -> str:
        return format_si(rate / samples, unit, 4) if rate else f"{1 / samples:.4g} per sample"

    if symbols == 1:
        return f"Δt {length(interval)}   1/Δt {inverse(interval, 'Hz')}"
    return f"Δt {length(interval)}   symbol {length(interval / symbols)}   {inverse(interval / symbols, 'Bd')}"


def _head(canvas: Canvas, scene: Scene, scale: _Scale, rect: Rect) -> None:
    """The cursors' reading, and as many buttons as fit beside it."""
    own, font, size, ink = scene.ui.samples, canvas.font, scene.layout.scale, scene.ink
    y, text = (
        rect.y + 14 * size,
        cursor_text(scale.cursors[1] - scale.cursors[0], own.symbols, scene.frame.axis.tuning.sample_rate),
    )
    canvas.text(rect.right, y, text := font.fit(text, rect.right), ink["accent"], 1)
    buttons: list[tuple[str, Callable[[Actions], object]]] = [
        (name, partial(Actions.show_quantity, name=name)) for name in QUANTITIES
    ]
    buttons += [
        ("\N{MINUS SIGN}", lambda do: do.count_symbols(-1)),
        (counted(own.symbols, "symbol"), lambda do: do.count_symbols(own.symbols)),
        ("+", lambda do: do.count_symbols(1)),
        ("cut", Actions.cut),
        ("close", Actions.remove_box),
    ]
    x = rect.x
    for name, press in buttons:
        plate = Rect(x, y - 10 * size, font.width(name) + 14 * size, 20 * size)
        if plate.right > rect.right - font.width(text) - 8 * size:
            break
        canvas.box(plate, ink["hover" if name == own.quantity else "panel"], 5 * size)
        canvas.text(x + 7 * size, y, name, ink["text"])
        canvas.buttons.append(Button(plate, ("samples", name), partial(_press, press)))
        x = plate.right + (16 if name in (QUANTITIES[-1], "+") else 3) * size


def _press(action: Callable[[Actions], object], do: Actions, secondary: bool) -> None:
    action(do)
