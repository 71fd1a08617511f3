"""The stage that takes a span down to a lower rate. It keeps the count; a device's `Filters` do the sums."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.axis import Tuning
from ..core.block import Block
from ..core.encoding import CF32, Bytes, Encoding
from ..core.span import HEADROOM, Filter, cascade
from ..core.units import Range

TURN = 1 << 64
"""Phases are whole numbers, of which this is one turn."""


class Mixing(NamedTuple):
    position: int
    """Of the block's first sample."""
    step: int
    """The phase that each sample adds."""
    gain: float


class Pass(NamedTuple):
    """What one filter does with a block. Its buffer has `held` old samples, and then the new ones."""

    held: int
    first: int
    """The first sample of the first output."""
    outputs: int
    used: int
    """The samples at the start that are needed no more."""
    left: int


class Filters(Protocol):
    """A mixer and a cascade of filters on one device, with the samples that they hold."""

    most_samples: int

    def buffer(self, size: int) -> Bytes:
        """Memory that the next `run` takes without a copy."""

    def run(
        self, data: Bytes, encoding: Encoding, mixing: Mixing, passes: Sequence[Pass], is_loaded: bool
    ) -> tuple[Bytes, int]:
        """The outputs as cf32, which hold until the next call, and the number of bad samples."""

    def close(self) -> None: ...


MakeFilters = Callable[[tuple[Filter, ...]], Filters]


def rotation(phases: NDArray[np.uint64]) -> NDArray[np.complex128]:
    return np.exp(2j * np.pi / TURN * phases.view(np.int64))


class DownConverter:
    """A `Stage`. Its outputs lie at the multiples of its stride in the input, and are made only of real samples.

    So after a gap the first comes `reach` samples late. At a tuning that lacks the span there are none.
    """

    def __init__(self, span: Range, tuning: Tuning, make_filters: MakeFilters, headroom: float = HEADROOM) -> None:
        self.span, self._make_filters, self._headroom = span, make_filters, headroom
        self._bad_samples = 0
        self._tune(tuning)

    def _tune(self, tuning: Tuning) -> None:
        rate, (low, high) = tuning.sample_rate, self.span
        self._plan, self.stride, self.reach = cascade(rate or 1.0, high - low, self._headroom)
        self._filters, self._input = self._make_filters(self._plan), tuning
        self.tuning = Tuning(rate / self.stride, (low + high) / 2) if rate else Tuning()
        offset = Fraction((low + high) / 2) - Fraction(tuning.band(real=True)[0])
        self._step = round(-offset / Fraction(rate or 1) * TURN) % TURN
        self.reset()

    @property
    def most_samples(self) -> int:
        return self._filters.most_samples

    def reset(self) -> None:
        self._held: list[tuple[int, int]] = []
        """For each filter: the number of the first sample that it holds, at its own rate, and how many it holds."""

    def take_bad_samples(self) -> int:
        count, self._bad_samples = self._bad_samples, 0
        return count

    def buffer(self, size: int) -> Bytes:
        return self._filters.buffer(size)

    def advance(self, position: int, count: int) -> tuple[list[Pass], int]:
        """What each filter must do with these samples, and the place in the input of the first output."""
        passes, held_after = [], []
        for number, each in enumerate(self._plan):
            oldest, held = self._held[number] if self._held else (position, 0)
            position = -(-(oldest + each.half) // each.factor)
            first, total = position * each.factor - each.half - oldest, held + count
            count = max(0, (total - first - len(each.taps)) // each.factor + 1)
            used = min(total, first + count * each.factor)
            passes.append(Pass(held, first, count, used, total - used))
            held_after.append((oldest + used, total - used))
        self._held = held_after
        return passes, position * self.stride

    def apply(self, block: Block, is_loaded: bool = False) -> Block:
        """For timing the kernels alone, `is_loaded` says that the device still has these samples from last time."""
        if block.tuning != self._input:
            self._filters.close()
            self._tune(block.tuning)
        data, encoding, position = block.data[:0], block.encoding, block.position
        if block.samples and block.tuning.holds(self.span, encoding.real):
            data = block.data
            if not encoding.native:
                data, encoding = encoding.decode(data).view(np.uint8), encoding.as_float()
            # A real sine has half its amplitude in its mirror image, which the filters remove.
            mixing = Mixing(position, self._step, (2 if encoding.real else 1) / encoding.full_scale)
            passes, position = self.advance(position, block.samples)
            data, bad = self._filters.run(data, encoding, mixing, passes, is_loaded)
            self._bad_samples += bad
        return Block(
            data, CF32, self.tuning, position, block.time_at(position), replay=block.replay, stride=self.stride
        )

    def close(self) -> None:
        self._filters.close()
