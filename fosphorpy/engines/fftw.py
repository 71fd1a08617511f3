"""The backend that needs no OpenCL: FFTW and numpy, on pieces that fit the cache."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.encoding import Bytes
from ..core.frame import Floats, Patch, present_arrays
from ..core.levels import CODES_PER_DB, FLOOR_DB, FLOOR_POWER, LEVELS, Grid, to_db
from ..core.memory import MemoryPool
from ..core.threads import ThreadGroup, cores
from . import host_fft
from .backend import (
    CELL_ARRAYS,
    HUGE,
    LEAST,
    PEAK,
    SUM,
    SUM_ERROR,
    Batch,
    Cursor,
    Job,
    Matches,
    Step,
    Zone,
    floor_power_of_two,
)
from .fftw_worker import Worker, rows_of, unbuffered

_MOST_THREADS = 16
_BATCH_POINTS, _THREAD_POINTS = 1 << 22, 1 << 20
_SMALL_PIECE, _LARGE_PIECE = 1 << 17, 1 << 18
"""The small one fits a core's cache. Many threads would queue for Python's lock between its short calls."""
_STRIPES = (16, 128)
"""The least and the most bins whose hits are counted together. Their cells are numbered in 16 bits."""
_FEW_SPECTRA = 96
_GONE = 1e-20


class FftwBackend:
    """A `Backend` whose work is done by the time each call returns. One thread at a time may call it."""

    name = host_fft.NAME

    def __init__(self, job: Job) -> None:
        size = job.settings.fft_size
        self.job = job
        self._threads = ThreadGroup(threads := min(cores(), _MOST_THREADS))
        batch_points = max(_BATCH_POINTS, floor_power_of_two(threads * _THREAD_POINTS))
        self.block_bytes = batch_points * job.encoding.sample_bytes
        self.batch_spectra = batch_points // size
        self.batch_slices = max(16, 2**19 // size, 4 * threads)
        self._arrays: dict[str, Any] = {
            name: np.full((rows, size), 0, kind) for name, (rows, kind) in job.arrays().items()
        }
        self._stripe = min(max(floor_power_of_two(size / threads), _STRIPES[0]), _STRIPES[1])
        piece = _SMALL_PIECE if threads <= 2 else _LARGE_PIECE
        self._workers = [Worker(job, piece, self._stripe) for _ in range(threads)]
        self.grids = {"": Grid()}
        self._cells = {"": np.empty((size // self._stripe, self.batch_spectra, self._stripe), np.uint16)}
        """For each grid, stripe, spectrum and bin: the cell of the stripe that it hits."""
        self._slices: Floats = np.empty((self.batch_slices, 3, size), np.float32)
        self._block: Bytes = np.empty(0, np.uint8)
        self.memory = MemoryPool()
        self._lit_rows = {"": (LEVELS, 0)}

    def set_grid(self, cells: str, grid: Grid | None) -> None:
        if grid is None:
            del self.grids[cells], self._cells[cells], self._lit_rows[cells]
            for name in CELL_ARRAYS:
                del self._arrays[name + cells]
            return
        self._arrays |= {name + cells: np.zeros_like(self._arrays[name]) for name in CELL_ARRAYS}
        self.grids[cells], self._cells[cells], self._lit_rows[cells] = grid, self._cells[""].copy(), (LEVELS, 0)

    def slice_length(self, spectra: int) -> int:
        return max(self._workers[0].spectra, floor_power_of_two(spectra / (4 * self._threads.size)))

    def buffer(self, size: int) -> Bytes:
        return self.memory.take(size)

    def load(self, block: Bytes) -> None:
        self._block = block

    def release(self) -> None:
        """All work is done by the time `run` returns."""

    def run(self, batch: Batch, zone: Zone | None) -> Callable[[], Matches] | None:
        edges = np.clip(np.arange(-batch.phase, batch.spectra + batch.length, batch.length), 0, batch.spectra)
        edges = edges[: np.argmax(edges) + 1]
        slices = self._slices[: len(edges) - 1]
        found: list[Matches] = [np.empty((0, 4), np.uint32)]
        threads = min(self._threads.size, len(slices), 1 + batch.spectra // (2 * self._workers[0].spectra))

        def transform(thread: int) -> None:
            first, last = len(slices) * thread // threads, len(slices) * (thread + 1) // threads
            with unbuffered():
                self._transform(self._workers[thread], batch, edges[first : last + 1], slices[first:last], zone, found)

        self._threads.run(transform, threads)
        ends = np.array([slices[:, LEAST].min(), slices[:, PEAK].max()], np.float32)
        for cells, grid in self.grids.items():
            low, high = rows_of(ends, grid).tolist()
            self._tally(cells, batch.spectra, low, high + 1, threads)
        self._fold(batch, edges, np.maximum(slices, FLOOR_POWER, out=slices))
        return None if zone is None else lambda: np.concatenate(found)

    def _transform(
        self, worker: Worker, batch: Batch, edges: Any, slices: Any, zone: Zone | None, found: list[Matches]
    ) -> None:
        slices[:, PEAK], slices[:, LEAST], slices[:, SUM] = 0, HUGE, 0
        bounds, current = edges.tolist(), 0
        lowest = None if zone is None else _code_power(zone.lower - 1)
        for start in range(bounds[0], bounds[-1], worker.spectra):
            stop = min(start + worker.spectra, bounds[-1])
            power = worker.powers(self._block, batch.first_sample + start * batch.hop, batch.hop, stop - start)
            for cells, grid in self.grids.items():
                worker.find_cells(grid, self._cells[cells][:, start:stop])
            at = start
            while at < stop:
                until = min(stop, bounds[current + 1])
                part, kept = power[at - start : until - start], slices[current]
                peak = part.max(axis=0)
                np.maximum(kept[PEAK], peak, out=kept[PEAK])
                np.minimum(kept[LEAST], part.min(axis=0), out=kept[LEAST])
                kept[SUM] += part.sum(axis=0)
                if zone is not None and (near := peak >= lowest).any():
                    found.append(_scan(part, np.flatnonzero(near), zone, at))
                at = until
                if until == bounds[current + 1]:
                    current += 1

    def _tally(self, cells: str, spectra: int, low: int, high: int, threads: int) -> None:
        hits, found, stripe = self._arrays["hits" + cells], self._cells[cells][:, :spectra], self._stripe
        size = self.job.settings.fft_size
        self._lit_rows[cells] = min(self._lit_rows[cells][0], low), max(self._lit_rows[cells][1], high)
        if spectra < _FEW_SPECTRA:
            columns, flat = np.arange(size), hits.ravel()
            for spectrum in found.swapaxes(0, 1):
                flat[(spectrum // stripe).ravel().astype(np.intp) * size + columns] += 1
            return

        def count(thread: int) -> None:
            for number in range(thread, len(found), threads):
                columns = slice(number * stripe, (number + 1) * stripe)
                hits[low:high, columns] += self._workers[thread].count(found[number], low, high)

        self._threads.run(count, threads)

    def _fold(self, batch: Batch, edges: Any, slices: Any) -> None:
        peak, least = slices[:, PEAK].max(axis=0), slices[:, LEAST].min(axis=0)
        added = slices[:, SUM].sum(axis=0, dtype=np.float64)
        for kept in (self._arrays["totals"], self._arrays["recent"]):
            np.maximum(kept[PEAK], peak, out=kept[PEAK])
            np.minimum(kept[LEAST], least, out=kept[LEAST])
            total = added + kept[SUM] + kept[SUM_ERROR]
            kept[SUM] = total
            kept[SUM_ERROR] = total - kept[SUM]
        for name, cursor in (("overview", batch.overview), ("history", batch.history)):
            if cursor.rows:
                self._draw(self._arrays[name], cursor, edges.tolist(), slices)

    def _draw(self, waterfall: Floats, cursor: Cursor, edges: list[int], slices: Any) -> None:
        row, filled = cursor.row, cursor.filled
        for start, stop, kept in zip(edges, edges[1:], slices, strict=False):
            line = waterfall[row]
            if not filled:
                line[:] = 0
            filled += stop - start
            if self.job.settings.waterfall_mode == "mean":
                line += (kept[SUM] - line * (stop - start)) / np.float32(filled)
            else:
                np.maximum(line, kept[PEAK], out=line)
            if (cursor.phase + stop) % (1 << cursor.shift) == 0:
                row, filled = (row + 1) % cursor.rows, 0

    def halve_overview(self) -> None:
        rows = self._arrays["overview"]
        mean = self.job.settings.waterfall_mode == "mean"
        rows[: len(rows) // 2] = (rows[::2] + rows[1::2]) / 2 if mean else np.maximum(rows[::2], rows[1::2])

    def _persist(self, cells: str, step: Step) -> None:
        # Rows that were never hit stay dark, and are most of the grid.
        hits, seen, density, glow = (self._arrays[name + cells][slice(*self._lit_rows[cells])] for name in CELL_ARRAYS)
        fresh = (hits - seen).astype(np.float32)
        seen[:] = hits
        glow *= np.float32(step.fade)
        np.maximum(glow, np.minimum(fresh, 1), out=glow)
        density *= np.float32(step.keep[cells])
        fresh *= np.float32((1 - step.keep[cells]) / step.spectra)
        density += fresh
        glow *= glow > _GONE
        density *= density > _GONE

    def step(self, step: Step) -> None:
        for cells in self.grids:
            self._persist(cells, step)
        recent = self._arrays["recent"]
        live, average, highest, lowest, _ = self._arrays["traces"]
        live[:] = (recent[SUM] + recent[SUM_ERROR]) / np.float32(step.spectra)
        average += (live - average) * np.float32(step.share)
        np.maximum(highest * np.float32(step.hold), recent[PEAK], out=highest)
        np.minimum(lowest, recent[LEAST], out=lowest)
        recent[:], recent[LEAST] = 0, HUGE

    def present(self, patches: Sequence[Patch], shared: Any = None) -> Callable[[], Floats | None]:
        # Spectra that arrive meanwhile touch only the newest row, which the next frame presents again.
        return partial(present_arrays, dict(self._arrays), patches)

    def read(self, name: str, rows: int | None = None) -> Callable[[], NDArray[Any]]:
        values = self._arrays[name][:rows].copy()
        return lambda: values

    def column(self, name: str, bin_index: int) -> NDArray[Any]:
        return np.array(self._arrays[name][:, bin_index])

    def write(self, name: str, values: NDArray[Any], first_row: int = 0) -> None:
        self._arrays[name][first_row : first_row + len(values)] = values
        if name == "hits":
            self._lit_rows[""] = (0, LEVELS)

    def clear(self, name: str) -> None:
        self._arrays[name][:] = 0

    def take_bad_samples(self) -> int:
        count = sum(worker.bad_samples for worker in self._workers)
        for worker in self._workers:
            worker.bad_samples = 0
        return count

    def close(self) -> None:
        self._threads.close()
        # Now, not when the collector gets to whoever still holds this backend.
        self._arrays, self._workers = {}, []
        self._block = np.empty(0, np.uint8)
        self.memory.clear()
        self._cells, self._slices = {}, np.empty(0, np.float32)


def _code_power(codes: NDArray[np.int32]) -> Floats:
    levels_db = np.minimum(codes / CODES_PER_DB + FLOOR_DB, 380)
    return np.where(codes > 0, 10 ** (levels_db / 10), 0).astype(np.float32)


def _scan(power: Floats, bins: NDArray[np.intp], zone: Zone, first_spectrum: int) -> Matches:
    codes = np.rint((to_db(power[:, bins]) - FLOOR_DB) * CODES_PER_DB).astype(np.int64)
    inside = (codes >= zone.lower[bins]) & (codes < zone.upper)
    spectra = np.flatnonzero(inside.any(axis=1))
    codes, inside = codes[spectra], inside[spectra]
    peaks = np.where(inside, codes << 16 | bins, 0).max(axis=1)
    spans = bins[inside.argmax(axis=1)] << 16 | bins[::-1][inside[:, ::-1].argmax(axis=1)]
    return np.stack((spectra + first_spectrum, inside.sum(axis=1), peaks, spans), axis=1).astype(np.uint32)
