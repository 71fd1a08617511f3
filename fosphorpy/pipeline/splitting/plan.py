"""Where to cut a recording. It follows from the recording's structure alone, and reads no samples.

A *visit* is a stay at one tuning, with any gaps in it. It is cut into *parts* of whole waterfall rows. A *piece* is one
worker's task: a part of a long visit, or several short visits.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from ...core.axis import Axis, Tuning
from ...core.block import Stretch
from ...core.options import Settings
from ...core.summary import overview_rows
from ...sources.file import Unbroken

_LEAST_OVERHEAD, _OVERHEAD_WINDOWS = 1 << 18, 64


@dataclass(frozen=True)
class Part:
    tuning: Tuning
    reads: tuple[Stretch, ...]
    """With a gap between each and the next. At a seam they reach into the neighbouring part."""
    own: Stretch
    """The samples that count as this part's."""
    shift: int
    """Its rows hold 2^shift spectra, as the whole visit's do in the end."""
    kept: bool
    """Whether its totals are wanted, or only its events."""
    seam: int | None
    """Where the next part's first spectrum starts, if no gap or retune lies before that."""
    ends_visit: bool


Piece = tuple[Part, ...]


class Visit:
    """A stay at one tuning: its counts, its cost, and where it can be cut."""

    def __init__(self, stretches: Sequence[Unbroken], settings: Settings, real: bool) -> None:
        self.tuning = stretches[0].tuning
        self.axis = settings.axis(self.tuning, real)
        self._step = settings.sized_for(self.tuning).hop * self.axis.stride
        self._in_band = settings.span is None or self.tuning.holds(settings.span, real)
        self._stretches = [each.stretch for each in stretches]
        self.samples = sum(stretch.length for stretch in self._stretches)
        self.dropped_samples = sum(each.dropped for each in stretches)
        self.spectra = sum(len(self._spectrum_starts(stretch)) for stretch in self._stretches)
        self.cost = self.samples + self.spectra * self.axis.fft_size + _overhead(self.axis)
        """In samples read and points transformed."""

    @property
    def _needed(self) -> int:
        """The samples that a spectrum needs from its start on."""
        return (self.axis.fft_size - 1) * self.axis.stride + self.axis.reach + 1

    def _spectrum_starts(self, stretch: Stretch) -> range:
        """A span's points lie at the multiples of its stride, and need `reach` samples on each side."""
        if not self._in_band:
            return range(0)
        first = -(-(stretch.start + self.axis.reach) // self.axis.stride) * self.axis.stride
        return range(first, stretch.stop - self._needed + 1, self._step)

    def parts(self, count: int, kept: bool) -> Iterator[Part]:
        """Fewer than `count` if it has fewer rows."""
        shift = 0
        while overview_rows(self.axis.fft_size) << shift < self.spectra:
            shift += 1
        rows = -(-self.spectra >> shift)
        cuts = deque(sorted({(rows * number // count) << shift for number in range(count)} - {0}))
        reads: list[Stretch] = []
        own_start, spectra_before = self._stretches[0].start, 0
        for stretch in self._stretches:
            starts, read_start = self._spectrum_starts(stretch), stretch.start
            while cuts and cuts[0] < spectra_before + len(starts):
                seam, own_stop = None, stretch.start
                if index := cuts.popleft() - spectra_before:
                    seam = own_stop = starts[index]
                    reads.append(Stretch(read_start, starts[index - 1] + self._needed))
                    read_start = seam - self.axis.reach
                yield Part(self.tuning, tuple(reads), Stretch(own_start, own_stop), shift, kept, seam, ends_visit=False)
                reads, own_start = [], own_stop
            reads.append(Stretch(read_start, stretch.stop))
            spectra_before += len(starts)
        yield Part(self.tuning, tuple(reads), Stretch(own_start, reads[-1].stop), shift, kept, None, ends_visit=True)


def visits_of(stretches: Iterable[Unbroken], settings: Settings, real: bool) -> list[Visit]:
    return [Visit(list(group), settings, real) for _, group in groupby(stretches, lambda each: each.tuning)]


def _overhead(axis: Axis) -> int:
    """Stands for what starting an engine and reading its totals cost."""
    return max(_LEAST_OVERHEAD, _OVERHEAD_WINDOWS * axis.window_samples)


def piece_count(cost: int, overhead: int) -> int:
    """An executor does not say how many workers it has.

    With the square root, both the pieces' overheads and the wait for the last one shrink as shares of a growing job.
    """
    return math.ceil(math.sqrt(cost / overhead))


def pieces_of(visits: Sequence[Visit], kept: Tuning | None) -> list[Piece]:
    """In the order of the input, and of about the same cost."""
    if not visits:
        return []
    cost = sum(visit.cost for visit in visits)
    target = cost / piece_count(cost, _overhead(visits[0].axis))
    pieces: list[list[Part]] = []
    room = 0.0
    for visit in visits:
        parts = list(visit.parts(max(1, round(visit.cost / target)), visit.tuning == kept))
        if visit.cost <= room:
            pieces[-1] += parts
            room -= visit.cost
        else:
            pieces += [[part] for part in parts]
            room = target - visit.cost
    return [tuple(parts) for parts in pieces]
