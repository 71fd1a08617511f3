"""A box's samples as curves against time."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from ...core.units import Range
from ...pipeline.examining.box import BoxValues
from .canvas import Canvas, Rect
from .theme import Color

QUANTITIES = ("amplitude", "frequency", "phase", "I/Q")


class Waveform(NamedTuple):
    curves: tuple[Floats, ...]
    first: float
    """The place in the input of each curve's first value."""
    stride: int
    low: float
    high: float


def waveform(values: BoxValues, quantity: str, rate: float, width_hz: float) -> Waveform:
    """Amplitudes have a full scale of 1, phases are in degrees, and frequencies count from the box's middle."""
    samples, first, stride = values.samples, values.first, values.stride
    if quantity == "frequency":
        hz = np.angle(samples[1:] * samples[:-1].conj()) * np.float32(rate / stride / (2 * np.pi))
        return Waveform((hz,), first + stride / 2, stride, -width_hz / 2, width_hz / 2)
    if quantity == "phase":
        return Waveform((np.angle(samples, deg=True),), first, stride, -190, 190)
    sizes = np.abs(samples)
    top = 1.08 * float(sizes.max(initial=0)) or 1.0
    if quantity == "amplitude":
        return Waveform((sizes,), first, stride, 0, top)
    return Waveform((samples.real, samples.imag), first, stride, -top, top)


def draw_curve(
    canvas: Canvas, wave: Waveform, curve: Floats, shown: Range, plot: Rect, color: Color, width: float
) -> None:
    """Where values outnumber pixels, each pixel spans all of its own, so that no short pulse is lost."""
    start, stop = ((place - wave.first) / wave.stride for place in shown)
    first, last = max(0, math.floor(start)), min(len(curve), math.ceil(stop) + 1)
    per_value = plot.width / (stop - start)

    def ys(values: NDArray[np.floating]) -> list[float]:
        return (plot.bottom - np.clip((values - wave.low) / (wave.high - wave.low), 0, 1) * plot.height).tolist()

    if last - first < 2:
        return
    if per_value >= 0.5:
        places = np.concatenate(([max(start, first)], np.arange(first + 1, last - 1), [min(stop, last - 1)]))
        heights = ys(np.interp(places, np.arange(first, last), curve[first:last]))
        points = list(zip((plot.x + (places - start) * per_value).tolist(), heights, strict=True))
        for one, other in zip(points, points[1:], strict=False):
            canvas.line(*one, *other, color, width)
        return
    edges = np.clip(np.ceil(start + np.arange(int(plot.width)) / per_value).astype(int), first, last - 1)
    joins = curve[np.maximum(edges - 1, first)]
    tops = ys(np.maximum(np.maximum.reduceat(curve[:last], edges), joins))
    bottoms = ys(np.minimum(np.minimum.reduceat(curve[:last], edges), joins))
    for column, (top, bottom) in enumerate(zip(tops, bottoms, strict=True)):
        canvas.box(Rect(plot.x + column, top - width / 2, 1, bottom - top + width), color)
