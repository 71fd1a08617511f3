"""Matches in sweeps, which come at any times, joined into runs."""

from collections.abc import Callable

import numpy as np

from ..engines.backend import Zone
from ..engines.engine import Scanned
from .runs import COUNT, HIGH, LOW, PEAK, START, STOP, Rules, Run, RunFinder, Units


class SweepRunFinder(RunFinder):
    """Units that follow each other are known by their order, and not by a step."""

    def __init__(
        self, zone: Zone, rules: Rules, on_run: Callable[[Run], None], first_sample: int, quiet_until: float
    ) -> None:
        super().__init__(zone, rules, on_run, first_sample, quiet_until)
        self._dwell_sweeps = 0
        self._last_has_matched = False

    def take(self, scanned: Scanned) -> None:
        assert scanned.starts is not None and scanned.stops is not None
        units = np.zeros((scanned.spectra, 6), np.int64)
        units[:, START], units[:, STOP], units[:, LOW] = scanned.starts, scanned.stops, 1 << 16
        sweeps, counts, peaks, spans = scanned.matches.astype(np.int64).T
        units[sweeps, COUNT:] = np.stack((counts, peaks, *divmod(spans, 1 << 16)), axis=1)
        if not len(units := units[scanned.starts >= self._scanned_to]):
            return
        self._scanned_to = int(units[-1, START]) + 1
        needed = 1.0
        if self._rules.density_hits is not None:
            units = self._whole_dwells(units)
            needed = self._rules.density_hits * self._dwell_sweeps
        if not len(units):
            return
        has_matched = units[:, COUNT] >= needed
        for part in np.split(units, np.flatnonzero(np.diff(has_matched)) + 1):
            goes_on, self._last_has_matched = self._last_has_matched, bool(part[0, COUNT] >= needed)
            if self._last_has_matched:
                self._next_start = int(part[0, START]) if goes_on else self._next_start
                self._extend(part, 0)
            elif not self._may_go_on(int(part[-1, START]) + 1):
                self.close()

    def _whole_dwells(self, units: Units) -> Units:
        """Each has as many sweeps as the first one's length makes it."""
        self._dwell_sweeps = self._dwell_sweeps or max(
            1, round(self._rules.dwell_samples / int(units[0, STOP] - units[0, START]))
        )
        units = np.concatenate((self._held, units))
        whole = len(units) - len(units) % self._dwell_sweeps
        dwells, self._held = units[:whole].reshape(-1, self._dwell_sweeps, 6), units[whole:]
        joins = (np.min, START), (np.max, STOP), (np.sum, COUNT), (np.max, PEAK), (np.min, LOW), (np.max, HIGH)
        return np.stack([join(dwells[..., column], axis=1) for join, column in joins], axis=1)
