"""Following signals from sweep to sweep.

Each bin belongs to one signal at most, so a burst across a carrier has the bins around it. What a signal has shown in
its bins so far is its template, and each sweep's match with that is evidence that it is still on, or has ended.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.levels import nearest_code, to_power
from ...core.sweeps import Bins
from .signal import NEVER, TILES, Signal, Strip
from .sweep_floor import Levels, SweepFloor

_GATE, _STEADY_GATE = 2.7, 1.7
"""The score that starts a signal: in one sweep, and in the usual level of the first sweeps."""
_RAISED = 1.0
"""A gap between two bins over the gate is bridged if its mean score is this."""
_FADE = 6.0
"""In noise that scatters widely, signals do too, so a gap's scores may fall short by this much in all."""
_FADING_SCATTER_DB = 2.0
_MOST_SCORE = 8.0
_SURE_EVIDENCE, _LEAST_EVIDENCE, _ENDING_DOUBT = 23.0, 1.5, 10.0
"""All are log-likelihood ratios."""
_YOUNG_SWEEPS = 8
"""Until then, tracks that one run touches are parts of one signal."""
_TEMPLATE_SWEEPS, _FADING_TEMPLATE_SWEEPS = 2, 12


class Sweep(NamedTuple):
    levels: Levels
    start: int
    stop: int


@dataclass(eq=False, slots=True)
class _Track:
    number: int
    low: int
    high: int
    """Its first and last bin. Some of those between may be another's."""
    evidence: float
    age: int = 0
    doubt: float = 0.0
    """The evidence that it has ended."""
    is_on: bool = True
    is_sure: bool = False
    is_split: bool = False
    """Whether it lies around another."""
    is_cut: bool = False
    """Whether it began beside a hole, so that its width is not known."""
    signal: Signal = field(default_factory=Signal)
    """Its rows are ticks, as its samples are."""

    @property
    def width(self) -> int:
        return self.high - self.low + 1


class SweepTracker:
    """Takes sweeps in order, and tells the floor which of their cells hold signals."""

    def __init__(self, bins: Bins, floor: SweepFloor, most_ticks: int | None) -> None:
        self._floor, self._most_ticks = floor, most_ticks
        self._tracks: dict[int, _Track] = {}
        self._ended: list[Signal] = []
        self._range_of = np.repeat(np.arange(len(bins.ranges)), [each.stop - each.start for each in bins.ranges])
        self._owner = np.zeros(len(bins), np.intp)
        """The number of each bin's track, or 0."""
        self._spare_numbers = list(range(len(bins), 0, -1))
        self._template, self._seen = np.zeros((2, len(bins)))
        self._profile = np.zeros((3, len(bins)))
        self._peak_db = np.full(len(bins), -np.inf)
        scores = np.nan_to_num(floor.scores(floor.usual_db))
        for low, high in self._runs(scores, scores > _STEADY_GATE, self._fade / 2):
            self._start(np.arange(low, high + 1), scores, 0).age = _YOUNG_SWEEPS

    @property
    def open_signals(self) -> list[Signal]:
        """Only their times and onsets are known."""
        return [track.signal for track in self._tracks.values()]

    def under_way(self) -> list[Signal]:
        return [self._measured(track) for track in self._tracks.values() if track.is_sure and track.signal.on_rows]

    def take(self, sweep: Sweep) -> list[Signal]:
        """Gives the signals that are now known to have ended."""
        scores = self._floor.scores(sweep.levels)
        is_known = np.isfinite(scores)
        scores = np.where(is_known, np.minimum(np.maximum(scores, -_MOST_SCORE / 2), _MOST_SCORE), 0)
        self._judge(scores, is_known, sweep.start)
        self._find(scores, is_known)
        for track in [each for each in self._tracks.values() if each.evidence >= _SURE_EVIDENCE and not each.is_sure]:
            self._confirm(track)
        self._floor.add(sweep.levels, self._note(sweep, scores, is_known))
        ended, self._ended = self._ended, []
        return ended

    @property
    def _fade(self) -> float:
        return _FADE if self._floor.noise.scatter_db > _FADING_SCATTER_DB else 0

    def _judge(self, scores: Levels, is_known: NDArray[np.bool_], start: int) -> None:
        """Matches each track against the sweep. One that lies wholly in a hole stays as it is."""
        if not self._tracks:
            return
        bins = np.flatnonzero((self._owner > 0) & is_known)
        weights = np.maximum(self._template[bins], 0)
        # The window makes neighbouring bins alike, so a sum of them varies up to twice as much.
        variances = weights**2
        variances[1:] += weights[1:] * weights[:-1] * (bins[1:] - bins[:-1] == 1)
        owners, numbers = self._owner[bins], np.array(list(self._tracks))
        values = None, weights, weights * scores[bins], weights**2, variances
        sums = [np.bincount(owners, each, numbers.max() + 1)[numbers].tolist() for each in values]
        is_fading = self._fade > 0
        for track, known, weight, match, energy, variance in zip(list(self._tracks.values()), *sums, strict=True):
            track.signal.stop_sample = min(track.signal.stop_sample, start)
            track.is_on = False
            if not known:
                continue
            deviation = math.sqrt(variance) + 1e-9
            # It is asked to match a somewhat weaker template, since the first sweep of it was picked for being high.
            expected = max(0.7 * energy / deviation, 1.5)
            evidence = expected * (match / deviation - expected / 2)
            if is_fading:  # a few bins may all fade at once, however strong they are
                evidence = max(evidence, -max(weight / 2, 1))
            track.evidence += evidence
            # Doubt falls faster than it rises, or a weak signal would seldom count as on.
            track.doubt = max(0, track.doubt - (2 * evidence if evidence > 0 else evidence))
            track.is_on = evidence > 0 and not track.doubt
            track.age += 1
            if track.doubt > _ENDING_DOUBT or (not track.is_sure and track.evidence < _LEAST_EVIDENCE):
                self._end(track)

    def _runs(self, scores: Levels, is_hot: NDArray[np.bool_], fade: float) -> list[tuple[int, int]]:
        """The first and last bin of each run that has a hot bin with no owner."""
        hot = np.flatnonzero(is_hot)
        is_free = self._owner[hot] == 0
        if not is_free.any():
            return []
        raised = np.cumsum(scores - _RAISED, dtype=np.float64)
        is_parted = (raised[hot[1:] - 1] - raised[hot[:-1]] < -fade) | (np.diff(self._range_of[hot]) > 0)
        firsts = np.flatnonzero(np.append(True, is_parted))
        wanted = np.logical_or.reduceat(is_free, firsts)
        lasts = np.append(firsts[1:], len(hot)) - 1
        return list(zip(hot[firsts[wanted]].tolist(), hot[lasts[wanted]].tolist(), strict=True))

    def _find(self, scores: Levels, is_known: NDArray[np.bool_]) -> None:
        """Starts a track in the free bins of each run."""
        neutral = np.where(is_known, scores, np.float32(_RAISED))
        for low, high in self._runs(neutral, scores > _GATE, self._fade):
            width = high - low + 1
            for each in self._tracks_in(low, high):
                # A peak of noise would otherwise give its start to the signal that covers it.
                if not each.is_sure and each.signal.on_rows and width > 3 * each.width + 8:
                    self._end(each)
            young = [each for each in self._tracks_in(low, high) if each.age < _YOUNG_SWEEPS]
            is_alike = 3 * sum(each.width for each in young) + 8 >= width or any(each.is_cut for each in young)
            free = low + np.flatnonzero(self._owner[low : high + 1] == 0)
            total, count = max(float(scores[free].sum()), 0), int(is_known[free].sum())
            track = self._start(free, scores, total**2 / (2 * count - 1) / 2)
            track.is_cut = not is_known[max(low - 1, 0) : high + 2].all()
            if is_alike:
                for each in young:
                    self._join(track, each)

    def _tracks_in(self, low: int, high: int) -> list[_Track]:
        return [self._tracks[number] for number in sorted(set(self._owner[low : high + 1].tolist())) if number]

    def _start(self, bins: NDArray[Any], scores: Levels, evidence: float) -> _Track:
        track = _Track(self._spare_numbers.pop(), int(bins[0]), int(bins[-1]), evidence)
        track.is_split = len(bins) < track.width
        self._tracks[track.number] = track
        self._owner[bins], self._template[bins] = track.number, np.minimum(scores[bins], _MOST_SCORE)
        self._seen[bins], self._profile[:, bins], self._peak_db[bins] = 0, 0, -np.inf
        return track

    def _confirm(self, track: _Track) -> None:
        """A fringe of a wider signal, or the next step of one that drifts, becomes a part of it."""
        track.is_sure = True
        reach = 4 if self._fade else 1
        hosts = [
            each
            for each in self._tracks_in(max(track.low - reach, 0), track.high + reach)
            if each.is_sure and each is not track and self._range_of[each.low] == self._range_of[track.low]
        ]
        host = max(hosts, key=lambda each: each.width, default=None)
        if host and len(self._bins_of(track)) <= host.width / 2 + 3:
            self._join(host, track)

    def _join(self, track: _Track, other: _Track) -> None:
        self._owner[self._bins_of(other)] = track.number
        track.low, track.high = min(track.low, other.low), max(track.high, other.high)
        track.is_split = len(self._bins_of(track)) < track.width
        track.evidence, track.age = track.evidence + other.evidence, max(track.age, other.age)
        track.is_sure |= other.is_sure
        track.is_on |= other.is_on
        if not track.signal.is_continued:
            track.signal.absorb(other.signal)
            track.signal.on_rows = max(track.signal.on_rows, other.signal.on_rows)
        self._spare_numbers.append(self._tracks.pop(other.number).number)

    def _bins_of(self, track: _Track) -> NDArray[Any]:
        return track.low + np.flatnonzero(self._owner[track.low : track.high + 1] == track.number)

    def _end(self, track: _Track) -> None:
        if track.is_sure and track.signal.on_rows:
            self._ended.append(self._measured(track))
        self._owner[self._bins_of(track)] = 0
        self._spare_numbers.append(self._tracks.pop(track.number).number)

    def _note(self, sweep: Sweep, scores: Levels, is_known: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Adds the sweep to the signals that are on. Gives the bins that are sure to hold one."""
        covered: set[_Track] = set()
        for track in self._tracks.values():
            if track.is_split and track.is_sure and track.is_on:
                covered.update(each for each in self._tracks_in(track.low, track.high) if each.width < track.width)
        is_measured, is_sure = np.zeros((2, len(scores) + 1), bool)
        for track in self._tracks.values():
            is_sure[track.number] = track.is_sure
            if track.is_on:
                self._extend(track, sweep)
                if track not in covered or not track.signal.on_rows:
                    is_measured[track.number] = True
                    track.signal.on_rows += 1
        bins = np.flatnonzero(is_measured[self._owner] & is_known)
        if len(bins):
            levels, noise = sweep.levels[bins], to_power(self._floor.mean_db[bins])
            self._profile[:, bins] += to_power(levels) - noise, noise, np.ones(len(bins))
            self._peak_db[bins] = np.maximum(self._peak_db[bins], levels)
            most = _FADING_TEMPLATE_SWEEPS if self._fade else _TEMPLATE_SWEEPS
            self._seen[bins] = np.minimum(self._seen[bins] + 1, most)
            self._template[bins] += (scores[bins] - self._template[bins]) / self._seen[bins]
        return is_sure[self._owner]

    def _extend(self, track: _Track, sweep: Sweep) -> None:
        signal, most = track.signal, self._most_ticks
        if most and track.is_sure and sweep.start - signal.start_sample >= most:
            start = sweep.start - (sweep.start - signal.start_sample) % most
            signal.stop_sample = signal.start_sample + most
            self._ended.append(self._measured(track))
            bins = self._bins_of(track)
            self._profile[:, bins], self._peak_db[bins] = 0, -np.inf
            track.signal = signal = Signal(start_sample=start, is_continued=True)
        if signal.first_row == NEVER:
            signal.first_row, signal.start_sample = sweep.start, min(signal.start_sample, sweep.start)
            signal.onset = sweep.start, track.low, track.high, 0.0
        signal.last_row, signal.stop_sample = sweep.start, sweep.stop

    def _measured(self, track: _Track) -> Signal:
        signal, bins = track.signal, self._bins_of(track)
        bins = bins[self._profile[TILES, bins] > 0]
        # Holes, and the bins of other signals, are taken to be like those beside them.
        means = self._profile[:, bins] / self._profile[TILES, bins]
        span = np.arange(bins[0], bins[-1] + 1)
        signal.profile = Strip(int(bins[0]), np.stack([np.interp(span, bins, row) for row in means]) * signal.on_rows)
        top = int(bins[self._peak_db[bins].argmax()])
        signal.peak = nearest_code(self._peak_db[top]), top
        signal.measure()
        return signal
