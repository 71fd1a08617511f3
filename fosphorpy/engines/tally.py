"""The totals that outgrow the device's arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .backend import HUGE, LEAST, SUM, SUM_ERROR, Backend


class Tally:
    """Hits in 64 bits, where the device has 32, and totals that weigh each spectrum by its hop.

    The device gives every spectrum the same weight. A weighted total is the device's times the present hop, plus a
    correction for the spectra that came at other hops.
    """

    def __init__(self, backend: Backend, hop: int) -> None:
        self.backend, self.hop = backend, hop
        self._hits: NDArray[np.int64] | None = None
        self._hit_correction: NDArray[np.int64] | None = None
        self._lit_rows: set[int] = set()
        """Most rows are never hit. Leaving them out saves a live source a long wait at each change of hop."""
        self._power_correction: Any = 0.0
        empty = np.zeros((4, backend.job.settings.fft_size), np.float32)
        empty[LEAST] = HUGE
        backend.write("totals", empty)
        backend.write("recent", empty)
        backend.clear("hits")

    @property
    def mixed(self) -> bool:
        return self._hit_correction is not None

    def change_hop(self, hop: int) -> None:
        hits = self.hits()
        if self._hit_correction is None:
            self._hit_correction = np.zeros(hits.shape, np.int64)
        for row in self._lit_rows:
            self._hit_correction[row] += hits[row] * (self.hop - hop)
        self._power_correction += sums_of(self.backend.read("totals")()) * (self.hop - hop)
        self.hop = hop

    def hits(self) -> NDArray[np.int64]:
        """Levels by bins. The array is the tally's own."""
        counted = self.backend.read("hits")()
        if self._hits is None:
            self._hits = np.zeros(counted.shape, np.int64)
        self._lit_rows.update(np.flatnonzero(counted.max(axis=1)).tolist())
        for row in self._lit_rows:
            self._hits[row] += counted[row] - self._hits[row].astype(np.uint32)
        return self._hits

    def hit_weights(self) -> NDArray[np.int64]:
        hits, correction = self.hits(), self._hit_correction
        weights = np.zeros(hits.shape, np.int64)
        for row in self._lit_rows:
            weights[row] = hits[row] * self.hop + (0 if correction is None else correction[row])
        return weights

    def start_hit_weights(self) -> Callable[[], NDArray[np.int64]]:
        """Like `hit_weights`, but the function does the waiting and the sums, and needs no lock."""
        read, hop, spilled = self.backend.read("hits"), self.hop, self._hits
        correction = None if self._hit_correction is None else self._hit_correction.copy()
        spilled_rows = set(self._lit_rows)

        def finish() -> NDArray[np.int64]:
            counted = read()
            weights = np.zeros(counted.shape, np.int64) if correction is None else correction
            for row in spilled_rows.union(np.flatnonzero(counted.max(axis=1)).tolist()):
                base = np.zeros(counted.shape[1], np.int64) if spilled is None else spilled[row].copy()
                # The difference has a sign, since the tally may have taken in later counts meanwhile.
                weights[row] += (base + (counted[row] - base.astype(np.uint32)).view(np.int32)) * hop
            return weights

        return finish

    def column_weights(self, bin_index: int) -> NDArray[np.int64]:
        """One bin of `hit_weights`, without reading the rest."""
        hits = self.backend.column("hits", bin_index)
        if self._hits is not None:
            hits = self._hits[:, bin_index] + (hits - self._hits[:, bin_index].astype(np.uint32))
        weights = hits.astype(np.int64) * self.hop
        return weights if self._hit_correction is None else weights + self._hit_correction[:, bin_index]

    def weighted_power(self, totals: NDArray[Any]) -> NDArray[np.float64]:
        return sums_of(totals) * self.hop + self._power_correction

    def close(self) -> None:
        self.backend.close()
        self._hits = self._hit_correction = None


def sums_of(totals: NDArray[Any]) -> NDArray[np.float64]:
    return totals[SUM].astype(np.float64) + totals[SUM_ERROR]
