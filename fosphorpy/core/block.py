"""What a source says about its samples, and the blocks in which it hands them over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .axis import Tuning
from .encoding import Bytes, Encoding

ENDLESS = 1 << 62
"""A place that no input reaches."""
_EMPTY: Bytes = np.empty(0, np.uint8)


class Stretch(NamedTuple):
    """Places in the input; the stop is one past the last."""

    start: int
    stop: int

    @property
    def length(self) -> int:
        return self.stop - self.start

    @property
    def middle(self) -> int:
        return (self.start + self.stop) // 2

    @classmethod
    def around(cls, middle: float, length: float) -> "Stretch":
        start = round(middle - length / 2)
        return cls(start, start + round(length))

    def overlap(self, other: "Stretch") -> "Stretch":
        start = max(self.start, other.start)
        return Stretch(start, max(start, min(self.stop, other.stop)))

    def moved_into(self, bounds: "Stretch") -> "Stretch":
        """It keeps its length, as far as that fits."""
        length = min(self.length, bounds.length)
        start = min(max(self.start, bounds.start), bounds.stop - length)
        return Stretch(start, start + length)


class Annotation(NamedTuple):
    """A box on the waterfall. Without edges it spans the whole band."""

    start_sample: int
    stop_sample: int
    low_hz: float | None
    high_hz: float | None
    label: str


@dataclass(frozen=True)
class Info:
    name: str
    encoding: Encoding
    tuning: Tuning
    samples: int | None = None
    first_sample: int = 0
    start_time: float | None = None
    """Unix time of the first sample."""
    container: str = "raw"
    origins: Mapping[str, str] = field(default_factory=dict)
    """Where the format, sample_rate, center_hz, samples and start_time each came from."""
    annotations: tuple[Annotation, ...] = ()
    tunings: tuple[Tuning, ...] = ()
    """All that occur, where there are several and they are known in advance."""
    first_tuning: Tuning | None = None
    """A file's very first, even where the stretch that is read starts beyond it."""
    lost_samples: int = 0
    """Known in advance to be missing."""
    level_offset_db: float | None = None
    """What turns dBFS into dBm, where an instrument states its scale."""
    recordings: tuple[str, ...] = ()
    """The names of all in its archive, collection or capture, where there are several."""
    sweeps: int | None = None
    """Of a log, once it has been read through."""

    @property
    def known_tunings(self) -> Sequence[Tuning]:
        return self.tunings or [self.tuning]

    def relabelled(self, tuning: Tuning, labels: Mapping[str, Any]) -> Tuning:
        """With a corrected rate or centre. A centre corrects a file's first, and its later ones move with it."""
        first_hz = self.first_tuning.center_hz if self.first_tuning else None
        if "center_hz" not in labels or first_hz is None or tuning.center_hz is None:
            return replace(tuning, **labels)
        if labels["center_hz"] is None:  # tunings that were all unknown would merge
            return replace(tuning, **{**labels, "center_hz": tuning.center_hz if self.tunings else None})
        return replace(tuning, **{**labels, "center_hz": labels["center_hz"] + (tuning.center_hz - first_hz)})


@dataclass(frozen=True)
class Block:
    """Whole samples, as the source has them."""

    data: Bytes
    encoding: Encoding
    tuning: Tuning
    position: int
    """The first sample's place in the input. A jump from the block before is a gap."""
    time: float | None = None
    """Unix time of the first sample."""
    gap: bool = False
    """Set for a gap that the position does not show."""
    dropped: int = 0
    """Samples lost just before this block."""
    replay: bool = False
    """Whether these samples have been played before."""
    stride: int = 1
    """Input samples for each of these: more than one once they are decimated."""

    @property
    def samples(self) -> int:
        return len(self.data) // self.encoding.sample_bytes

    @property
    def counted(self) -> int:
        """What it adds to a summary's `samples`."""
        return self.samples

    @property
    def stop(self) -> int:
        """The place in the input after its last sample."""
        return self.position + self.samples * self.stride

    def follows(self, other: "Block") -> bool:
        same = (self.encoding, self.tuning, self.replay) == (other.encoding, other.tuning, other.replay)
        return same and not (self.gap or self.dropped) and self.position == other.stop

    def time_at(self, position: float) -> float | None:
        if self.time is None or self.tuning.sample_rate is None:
            return self.time if position == self.position else None
        return self.time + (position - self.position) / self.stride / self.tuning.sample_rate

    def part(self, start: int, stop: int | None = None) -> Self:
        """The samples from `start` to `stop`, counted within the block."""
        width, position = self.encoding.sample_bytes, self.position + start * self.stride
        data = self.data[start * width : None if stop is None else stop * width]
        gap, dropped = (self.gap, self.dropped) if start == 0 else (False, 0)
        time = self.time_at(position)
        return type(self)(data, self.encoding, self.tuning, position, time, gap, dropped, self.replay, self.stride)

    def between(self, start: int, stop: int = ENDLESS) -> Self:
        """Its samples from one place in the input to another."""
        first, last = (min(max(0, -((self.position - place) // self.stride)), self.samples) for place in (start, stop))
        return self.part(first, last)

    def with_i_first(self) -> "Block":
        """As other programs expect it."""
        if not self.encoding.swap_iq:
            return self
        pairs = self.data.view(self.encoding.dtype).reshape(-1, 2)[:, ::-1]
        return replace(self, data=pairs.ravel().view(np.uint8), encoding=replace(self.encoding, swap_iq=False))

    def emptied(self) -> "Block":
        """Its description alone, which keeps no buffer alive."""
        described = self.encoding, self.tuning, self.position, self.time, self.gap, self.dropped, self.replay
        return Block(_EMPTY, *described, self.stride)


class Clipping:
    """Looks at all of an ordinary recording, and after that only at a part of each block, to keep up with a GPU."""

    def __init__(self) -> None:
        self.seen, self._seen_lately, self._left = False, False, 64 << 20

    def look_at(self, block: Block) -> None:
        part = block.data[: max(self._left // 16 * 16, 1 << 18)]
        self._seen_lately = self._seen_lately or block.encoding.clips(part)
        self.seen, self._left = self.seen or self._seen_lately, self._left - len(part)

    def since_last_asked(self) -> bool:
        seen, self._seen_lately = self._seen_lately, False
        return seen
