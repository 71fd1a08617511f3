"""Matches from the device, joined into runs. The result does not depend on where batches end."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..engines.backend import Zone
from ..engines.engine import Scanned

START, STOP, COUNT, PEAK, LOW, HIGH = range(6)
Units = NDArray[np.int64]
"""One row for each spectrum, or each dwell of spectra, with the columns above."""


@dataclass
class Run:
    start_sample: int
    stop_sample: int
    peak: int
    """The peak's code << 16 | its bin."""
    low_bin: int
    high_bin: int
    power_db: float | None = None
    snr_db: float | None = None

    @property
    def samples(self) -> int:
        return self.stop_sample - self.start_sample


@dataclass(frozen=True)
class Rules:
    window_samples: int
    """The input samples that one spectrum covers."""
    min_samples: float
    holdoff_samples: float
    gap_samples: float = 0
    most_samples: int | None = None
    bins: slice = field(default_factory=lambda: slice(0, 1 << 16))
    """For the detector: those that an event must touch."""
    dwell_samples: int = 0
    density_hits: float | None = None
    """For a density trigger: the hits in the box that an average spectrum must have."""

    def quiet_after(self, run: Run, quiet_until: float) -> float:
        """For the detectors, whose events overlap: where the hold-off ends once this one is raised."""
        return max(quiet_until, run.stop_sample + self.holdoff_samples) if self.holdoff_samples else quiet_until


class RunFinder:
    """Follows one stretch of input without gaps."""

    def __init__(
        self, zone: Zone, rules: Rules, on_run: Callable[[Run], None], first_sample: int, quiet_until: float
    ) -> None:
        self.zone, self.quiet_until = zone, quiet_until
        self._rules, self._on_run = rules, on_run
        self._open: Run | None = None
        self._is_continued = False
        """Whether the open run is a piece of one that was too long."""
        self._next_start = -1
        """Where a unit must start to carry the open run on without a gap."""
        self._held: Units = np.empty((0, 6), np.int64)
        self._held_spectra = self._held_start = self._hop = 0
        self._scanned_to = first_sample

    @property
    def under_way(self) -> list[Run]:
        """The open run, once it is long enough to be an event."""
        run = self._open
        is_event = run and (self._is_continued or run.samples >= self._rules.min_samples)
        return [run] if run and is_event else []

    def take(self, scanned: Scanned) -> None:
        """Spectra that it has had before, as when a file is read again after a device's failure, are passed over."""
        step, known_until = scanned.hop, scanned.start_sample + scanned.spectra * scanned.hop
        if known_until <= self._scanned_to:
            return
        units, first = self._held[:0], max(scanned.start_sample, self._scanned_to)
        if len(scanned.matches):
            spectra, counts, peaks, spans = scanned.matches[np.argsort(scanned.matches[:, 0])].astype(np.int64).T
            starts = scanned.start_sample + spectra * step
            columns = starts, starts + self._rules.window_samples, counts, peaks, *divmod(spans, 1 << 16)
            units = np.stack(columns, axis=1)[starts >= first]
        self._scanned_to = known_until
        if self._rules.density_hits is not None:
            fresh = scanned._replace(start_sample=first, spectra=(known_until - first) // step)
            units, step, known_until = self._dwell(units, fresh, self._rules.density_hits)
        if len(units):
            for part in np.split(units, np.flatnonzero(np.diff(units[:, START]) != step) + 1):
                self._extend(part, step)
        if not self._may_go_on(known_until):
            self.close()

    def _dwell(self, units: Units, scanned: Scanned, needed: float) -> tuple[Units, int, int]:
        """Gathers spectra into whole dwells, and keeps those that are dense enough."""
        if scanned.hop != self._hop:
            self._held, self._held_spectra = units[:0], 0
            self._held_start, self._hop = scanned.start_sample, scanned.hop
        spectra = max(1, round(self._rules.dwell_samples / scanned.hop))
        step, origin = spectra * scanned.hop, self._held_start
        whole, self._held_spectra = divmod(self._held_spectra + scanned.spectra, spectra)
        self._held_start += whole * step
        units = np.concatenate((self._held, units))
        if len(units):
            dwell = (units[:, START] - origin) // step
            firsts = np.flatnonzero(np.diff(dwell, prepend=-1))
            starts = origin + dwell[firsts] * step
            joins = (np.add, COUNT), (np.maximum, PEAK), (np.minimum, LOW), (np.maximum, HIGH)
            joined = [join.reduceat(units[:, column], firsts) for join, column in joins]
            units = np.stack((starts, starts + step - scanned.hop + self._rules.window_samples, *joined), axis=1)
        done = units[:, START] < self._held_start
        self._held = units[~done]
        return units[done & (units[:, COUNT] >= needed * spectra)], step, self._held_start

    def _may_go_on(self, start: int) -> bool:
        """Whether a unit that starts here would belong to the open run."""
        run, gap = self._open, self._rules.gap_samples
        return run is not None and (start <= self._next_start or (gap > 0 and start <= run.stop_sample + gap))

    def _extend(self, part: Units, step: int) -> None:
        """With units that follow each other."""
        most = self._rules.most_samples
        run, start = self._open, int(part[0, START])
        if start < self._next_start or not self._may_go_on(start):
            self.close()
        elif most and run and start != self._next_start and start >= run.start_sample + most:
            # Its greatest length was reached in a pause.
            self._is_continued = True
            self.close()
            self._is_continued = not self._rules.holdoff_samples
        while len(part):
            if self._open is None:
                part = part[part[:, START] >= self.quiet_until]
                if not len(part):
                    return
                self._open = Run(int(part[0, START]), 0, 0, 1 << 16, 0)
            run = self._open
            count = len(part) if most is None else int(np.searchsorted(part[:, START], run.start_sample + most))
            if count:
                self._add(run, part[:count], step)
            if len(part := part[count:]):
                self._split(run, int(part[0, START]))

    def _add(self, run: Run, units: Units, step: int) -> None:
        run.stop_sample, self._next_start = int(units[-1, STOP]), int(units[-1, START]) + step
        run.peak = max(run.peak, int(units[:, PEAK].max()))
        run.low_bin = min(run.low_bin, int(units[:, LOW].min()))
        run.high_bin = max(run.high_bin, int(units[:, HIGH].max()))

    def _split(self, run: Run, next_start: int) -> None:
        """The next piece starts where this one stops, unless there is a hold-off between them."""
        assert self._rules.most_samples
        pieces = (next_start - run.start_sample) // self._rules.most_samples
        self.close()
        if not self._rules.holdoff_samples:
            start = run.start_sample + pieces * self._rules.most_samples
            self._open, self._is_continued = Run(start, 0, 0, 1 << 16, 0), True

    def close(self) -> None:
        runs, self._open, self._is_continued = self.under_way, None, False
        for run in runs:
            if self._rules.most_samples:
                run.stop_sample = min(run.stop_sample, run.start_sample + self._rules.most_samples)
            if self._rules.holdoff_samples:
                self.quiet_until = run.stop_sample + self._rules.holdoff_samples
            self._on_run(run)
