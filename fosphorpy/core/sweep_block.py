"""The blocks in which a source hands over sweeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .block import Block
from .encoding import LEVELS_DB
from .sweeps import SweepTuning


@dataclass(frozen=True, kw_only=True)
class SweepBlock(Block):
    """A stretch of time, with the sweeps that start in it. There may be none."""

    tuning: SweepTuning
    ticks: int
    starts: NDArray[np.int64]
    """Places in the input, which rise."""
    lengths: NDArray[np.int64]

    @classmethod
    def of(
        cls,
        tuning: SweepTuning,
        position: int,
        stop: int,
        levels: NDArray[np.float32],
        starts: NDArray[np.int64],
        lengths: NDArray[np.int64],
        time: float | None = None,
    ) -> "SweepBlock":
        data = _bytes(levels)
        return cls(
            data, LEVELS_DB, position, time, tuning=tuning, ticks=stop - position, starts=starts, lengths=lengths
        )

    @property
    def levels(self) -> NDArray[np.float32]:
        """In dB, by sweep and bin. A hole is NaN."""
        return self.data.view(np.float32).reshape(len(self.starts), len(self.tuning.bins))

    @property
    def samples(self) -> int:
        return self.ticks

    @property
    def counted(self) -> int:
        return len(self.starts)

    @property
    def nbytes(self) -> int:
        return self.data.nbytes + self.starts.nbytes + self.lengths.nbytes

    def part(self, start: int, stop: int | None = None) -> Self:
        start, stop = min(start, self.ticks), self.ticks if stop is None else min(stop, self.ticks)
        position = self.position + start
        within = slice(*np.searchsorted(self.starts, (position, self.position + stop)).tolist())
        return replace(
            self,
            data=_bytes(self.levels[within]),
            position=position,
            time=self.time_at(position),
            gap=self.gap and not start,
            ticks=max(0, stop - start),
            starts=self.starts[within],
            lengths=self.lengths[within],
        )

    def emptied(self) -> "SweepBlock":
        """It keeps its length."""
        none = np.empty(0, np.int64)
        return replace(self, data=np.empty(0, np.uint8), starts=none, lengths=none)


def joined(blocks: Sequence[SweepBlock]) -> SweepBlock:
    """Of blocks that follow one another."""
    if len(blocks) == 1:
        return blocks[0]
    arrays = {name: np.concatenate([getattr(each, name) for each in blocks]) for name in ("data", "starts", "lengths")}
    return replace(blocks[0], ticks=blocks[-1].stop - blocks[0].position, **arrays)  # type: ignore[arg-type]


def _bytes(levels: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(levels, np.float32).reshape(-1).view(np.uint8)
