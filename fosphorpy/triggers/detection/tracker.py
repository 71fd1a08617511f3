"""Following signals through the rows, until each has ended."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ...engines.tiles import PERIOD_ROWS, Loud
from .backdrop import SteadySignal
from .background import Change, Passage
from .kinship import LIKE_POWER
from .leakage import Places
from .linking import LEAK, LINK_ROWS, NO_MARKS, Marks, flickering, roots_of
from .noise import Noise
from .sightings import NO_RUNS, Sightings
from .signal import NEVER, SURE_EVIDENCE, Signal
from .steady_parts import assumed_part, measured_part

_MOST_TILES = 1 << 17
"""At once, so that they fit the cache. No row has so many."""
_WEAK_STEADY = 8.0
"""Under this multiple of the floor, single rows may miss a signal, so only its periods tell when it began."""


@dataclass(eq=False, slots=True)
class _Track:
    signal: Signal = field(default_factory=Signal)
    first_loud_row: int = NEVER
    last_loud_row: int = -1
    steadies: list[SteadySignal] = field(default_factory=list)


class Tracker:
    """Takes all rows of one stretch, in order. Signals longer than `most_samples` are given in pieces."""

    def __init__(self, row_samples: int, most_samples: int | None, wraps: bool) -> None:
        self.row = 0
        """The first that it has not had."""
        self.spill_samples = 0
        """How far a row's last spectrum reaches beyond the row."""
        self._row_samples, self._most_samples, self._wraps = row_samples, most_samples, wraps
        self._tracks: list[_Track] = []
        self._marks, self._runs = NO_MARKS, NO_RUNS
        """Those of the last few rows. The marks' nodes are places in the list of tracks."""

    def open_signals(self) -> list[Signal]:
        return [track.signal for track in self._tracks if track.signal.evidence >= SURE_EVIDENCE]

    @property
    def settled_row(self) -> int:
        """Every signal that starts before it has been given, or is among the open ones."""
        unsure = (track.first_loud_row for track in self._tracks if track.signal.evidence < SURE_EVIDENCE)
        return min(self.row, min(unsure, default=NEVER))

    def take(self, passage: Passage, loud: Loud, stop_row: int, noise: Noise) -> Iterator[Signal]:
        """Gives those that have ended, in order of `closed_row`."""
        for change in passage.changes:
            self._apply(change, passage)
        while self.row < stop_row:
            first, until = np.searchsorted(loud.row, self.row), min(stop_row, self._next_cut())
            if first + _MOST_TILES < len(loud.row):
                until = min(until, int(loud.row[first + _MOST_TILES]))
            self._add_steadies(passage, until)
            stop = np.searchsorted(loud.row, until)
            self.row = until
            if stop > first or len(self._marks.row):
                self._link(loud.taken(slice(first, stop)), passage, noise)
            yield from self._close(until)
            yield from self._cut()

    def finish(self) -> list[Signal]:
        for track in self._tracks:
            track.steadies.clear()
        return self._close(NEVER)

    def _apply(self, change: Change, passage: Passage) -> None:
        old, new, periods_ago = change
        if old is None:
            assert new
            self._tracks.append(track := self._track_of(new, periods_ago, passage))
        else:
            track = next(track for track in self._tracks if old in track.steadies)
            track.steadies.remove(old)
        if new:
            track.steadies.append(new)
        elif periods_ago and not track.steadies and track.signal.last_row >= 0:
            signal = track.signal
            signal.last_row = max(signal.first_row, self.row - periods_ago * PERIOD_ROWS - 1)
            signal.stop_sample = (signal.last_row + 1) * self._row_samples
        if (steady := new or old) and not (old and new) and self.row:
            # Its loud tiles come just before it is steady, and just after.
            node = self._tracks.index(track)
            marks = self._marks.followed_by(Marks.of(steady, self.row, node, passage.gains[0]))
            if new is None:
                marks = marks.followed_by(Marks.beside(steady, self.row, node))
            self._marks = marks.taken(np.argsort(marks.row, kind="stable"))

    def _track_of(self, steady: SteadySignal, periods_ago: int, passage: Passage) -> _Track:
        signal = Signal(evidence=SURE_EVIDENCE, steady_row=self.row)
        if periods_ago and steady.level.max() < _WEAK_STEADY * passage.backdrop.floor[steady.top_column]:
            rows = range(self.row - periods_ago * PERIOD_ROWS, self.row)
            signal.absorb(self._timed(assumed_part(steady, passage, rows)))
        return _Track(signal, self.row, self.row - 1)

    def _add_steadies(self, passage: Passage, until: int) -> None:
        for track in self._tracks:
            for steady in track.steadies:
                track.signal.absorb(self._timed(measured_part(steady, passage, range(self.row, until))))
                track.last_loud_row = until - 1

    def _timed(self, part: Signal) -> Signal:
        part.start_sample = part.first_row * self._row_samples
        part.stop_sample = (part.last_row + 1) * self._row_samples + self.spill_samples
        return part

    def _link(self, loud: Loud, passage: Passage, noise: Noise) -> None:
        old = len(self._tracks)
        gains = passage.gains[loud.row // PERIOD_ROWS - passage.first_period]
        seen = Sightings(loud, gains, passage.backdrop, noise.tile_count, self._wraps)
        count, marks = len(seen.lengths), self._marks.followed_by(seen.marks(old))
        in_columns = marks.taken(order := marks.by_column())
        roots, doubted = roots_of(in_columns, old + count), order[flickering(in_columns)] - len(self._marks.row)
        evidence = seen.evidence(doubted[doubted >= 0])
        last_rows = np.full(old + count, -1)
        last_rows[roots[old:]] = seen.runs.row
        # Noise that has come and gone within these rows gets no track.
        is_wanted = np.bincount(roots[old:], evidence, old + count) >= SURE_EVIDENCE
        is_wanted |= last_rows >= self.row - LINK_ROWS
        is_wanted[:old] = True
        is_wanted &= roots == np.arange(old + count)
        places = np.where(is_wanted, np.cumsum(is_wanted) - 1, LEAK)[roots]
        known = np.count_nonzero(is_wanted[:old])
        self._regroup(places[:old], last_rows[is_wanted], seen.runs.row[np.flatnonzero(is_wanted[old:])])
        for place, part in seen.parts(places[old:], evidence).items():
            if place < known:
                self._tracks[place].signal.absorb(self._timed(part))
            else:
                self._tracks[place].signal = self._timed(part)
        marks = marks.taken(marks.row >= self.row - LINK_ROWS)
        self._marks = marks._replace(node=np.append(places, LEAK)[marks.node])
        self._runs = self._runs.followed_by(seen.runs)

    def _regroup(self, places: Places, last_rows: Places, new_first_rows: Places) -> None:
        """Joins the tracks that have the same place now, and adds new ones."""
        tracks: list[_Track] = []
        for track, place in zip(self._tracks, places.tolist(), strict=True):
            if place == len(tracks):
                tracks.append(track)
                continue
            kept = tracks[place]
            kept.signal.absorb(track.signal)
            kept.first_loud_row = min(kept.first_loud_row, track.first_loud_row)
            kept.last_loud_row = max(kept.last_loud_row, track.last_loud_row)
            kept.steadies += track.steadies
        self._tracks = tracks + [_Track(first_loud_row=row) for row in new_first_rows.tolist()]
        for track, row in zip(self._tracks, last_rows.tolist(), strict=True):
            track.last_loud_row = max(track.last_loud_row, row)

    def _close(self, row: int) -> list[Signal]:
        is_open = [bool(track.steadies) or track.last_loud_row >= row - LINK_ROWS for track in self._tracks]
        closed = []
        if not all(is_open):
            for track, stays in zip(self._tracks, is_open, strict=True):
                if not stays and track.signal.evidence >= SURE_EVIDENCE and track.signal.last_row >= 0:
                    closed.append(self._measured(track.signal, track.last_loud_row + LINK_ROWS + 1))
            self._tracks = [track for track, stays in zip(self._tracks, is_open, strict=True) if stays]
            places = np.append(np.where(is_open, np.cumsum(is_open) - 1, LEAK), LEAK)
            self._marks = self._marks._replace(node=places[self._marks.node])
        self._runs = self._runs.since(self.row - 2 * LINK_ROWS)
        return sorted(closed, key=lambda signal: (signal.closed_row, signal.onset))

    def _measured(self, signal: Signal, closed_row: int) -> Signal:
        signal.closed_row = closed_row
        signal.count_rows()
        signal.measure()
        signal.on_power = signal.on_power or signal.power
        runs, last_row = self._runs, max(signal.last_row, closed_row - LINK_ROWS - 3)
        own, own_power = slice(*np.searchsorted(runs.row, (last_row, last_row + 3))), signal.on_power
        signal.has_company = any(
            (row > last_row or high < signal.low or low > signal.high)
            and power / LIKE_POWER < own_power < power * LIKE_POWER
            for row, low, high, power in zip(*(values[own].tolist() for values in runs), strict=True)
        )
        return signal

    def _next_cut(self) -> int:
        """No signal can reach its greatest length before this row."""
        if self._most_samples is None:
            return NEVER
        earliest = min((track.signal.start_sample for track in self._tracks), default=NEVER)
        end = min(earliest, self.row * self._row_samples) + self._most_samples
        return max(self.row + 1, -(-end // self._row_samples))

    def _cut(self) -> Iterator[Signal]:
        if self._most_samples is None:
            return
        for track in sorted(self._tracks, key=lambda track: track.signal.onset):
            signal, end = track.signal, track.signal.start_sample + self._most_samples
            if end > self.row * self._row_samples:
                continue
            track.signal = Signal(evidence=signal.evidence, steady_row=signal.steady_row, is_continued=True)
            if signal.last_row == self.row - 1:
                track.signal.start_sample = end
            if signal.evidence >= SURE_EVIDENCE and signal.last_row >= 0:
                signal.stop_sample = min(signal.stop_sample, end)
                yield self._measured(signal, self.row)
