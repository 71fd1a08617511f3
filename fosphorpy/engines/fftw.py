"""The backend that needs no OpenCL: FFTW and numpy, on pieces that fit the cache."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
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

_PIECE_POINTS = 1 << 17
_BATCH_POINTS = 1 << 22
_STRIPE = 128
_FEW_SPECTRA = 96
_DROPPED_BITS = 14
"""What is left of a float32 power tells its level to 0.005 dB, so a table can replace the logarithm."""
_GONE = 1e-20


@lru_cache(maxsize=16)
def _row_table(grid: Grid) -> NDArray[np.uint16]:
    """The histogram row of every power, by the power's leading bits."""
    bits = np.arange(255 << (23 - _DROPPED_BITS), dtype=np.uint32) << _DROPPED_BITS | 1 << (_DROPPED_BITS - 1)
    rows = (to_db(bits.view(np.float32)) - grid.bottom_db) // grid.step_db
    return np.clip(rows, 0, LEVELS - 1).astype(np.uint16)


class _Worker:
    """One thread's plan and scratch."""

    def __init__(self, job: Job) -> None:
        size, self._encoding = job.settings.fft_size, job.encoding
        self.spectra = max(1, _PIECE_POINTS // size)
        self._transform = host_fft.Transform(self.spectra, size)
        self._power = np.empty((self.spectra, size), np.float32)
        self.keys = np.empty((self.spectra, size), np.intp)
        window = job.window()
        self._window = window if job.encoding.real else np.repeat(window, 2)
        self.bad_samples = 0

    def powers(self, block: Bytes, first: int, hop: int, count: int) -> Floats:
        encoding, size = self._encoding, self._power.shape[1]
        width, components = encoding.sample_bytes, 1 if encoding.real else 2
        raw = block[first * width : (first + (count - 1) * hop + size) * width]
        values = raw.view(encoding.dtype)
        if encoding.dtype.kind != "f":
            values = np.subtract(values, encoding.zero, dtype=np.float32)
        elif (bad := encoding.bad(raw)) is not None:
            self.bad_samples += int(bad[: count * hop].sum())
            values = np.where(np.repeat(bad, components), np.float32(0), values)
        if encoding.swap_iq:
            values = values.reshape(-1, 2)[:, ::-1].ravel()
        frames = as_strided(values, (count, size * components), (4 * hop * components, 4), writeable=False)
        points = self._transform.points[:count]
        np.multiply(frames, self._window, out=points if encoding.real else points.view(np.float32))
        parts, power = self._transform.bins(count).view(np.float32).ravel(), self._power[:count]
        np.square(parts, out=parts)
        np.add(parts[::2], parts[1::2], out=power.ravel())
        if encoding.real:
            power[:, :: size // 2] *= 0.25
        return power


class FftwBackend:
    """A `Backend` whose work is done by the time each call returns. One thread at a time may call it."""

    name = host_fft.NAME

    def __init__(self, job: Job) -> None:
        size = job.settings.fft_size
        self.job = job
        self.block_bytes = _BATCH_POINTS * job.encoding.sample_bytes
        self.batch_spectra = _BATCH_POINTS // size
        self.batch_slices = max(16, 2**19 // size)
        self._arrays: dict[str, Any] = {
            name: np.full((rows, size), 0, kind) for name, (rows, kind) in job.arrays().items()
        }
        self._threads = ThreadGroup(min(cores(), 8))  # beyond that the threads mostly wait for the GIL
        self._workers = [_Worker(job) for _ in range(self._threads.size)]
        self.grids = {"": Grid()}
        self._levels = {"": np.empty((self.batch_spectra, size), np.uint16)}
        self._slices: Floats = np.empty((self.batch_slices, 3, size), np.float32)
        self._block: Bytes = np.empty(0, np.uint8)
        self.memory = MemoryPool()
        self._lit_rows = {"": (LEVELS, 0)}

    def set_grid(self, cells: str, grid: Grid | None) -> None:
        if grid is None:
            del self.grids[cells], self._levels[cells], self._lit_rows[cells]
            for name in CELL_ARRAYS:
                del self._arrays[name + cells]
            return
        self._arrays |= {name + cells: np.zeros_like(self._arrays[name]) for name in CELL_ARRAYS}
        self.grids[cells], self._levels[cells], self._lit_rows[cells] = grid, self._levels[""].copy(), (LEVELS, 0)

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
            self._transform(self._workers[thread], batch, edges[first : last + 1], slices[first:last], zone, found)

        self._threads.run(transform, threads)
        ends = np.array([slices[:, LEAST].min(), slices[:, PEAK].max()], np.float32).view(np.int32) >> _DROPPED_BITS
        for cells, grid in self.grids.items():
            low, high = _row_table(grid)[ends].tolist()
            self._tally(cells, batch.spectra, low, high + 1, threads)
        self._fold(batch, edges, np.maximum(slices, FLOOR_POWER, out=slices))
        return None if zone is None else lambda: np.concatenate(found)

    def _transform(
        self, worker: _Worker, batch: Batch, edges: Any, slices: Any, zone: Zone | None, found: list[Matches]
    ) -> None:
        slices[:, PEAK], slices[:, LEAST], slices[:, SUM] = 0, HUGE, 0
        bounds, current = edges.tolist(), 0
        lowest = None if zone is None else _code_power(zone.lower - 1)
        for start in range(bounds[0], bounds[-1], worker.spectra):
            stop = min(start + worker.spectra, bounds[-1])
            power = worker.powers(self._block, batch.first_sample + start * batch.hop, batch.hop, stop - start)
            keys = np.right_shift(power.view(np.int32), _DROPPED_BITS, out=worker.keys[: stop - start])
            for cells, grid in self.grids.items():
                np.take(_row_table(grid), keys, out=self._levels[cells][start:stop], mode="clip")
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
        hits, levels, size = self._arrays["hits" + cells], self._levels[cells][:spectra], self.job.settings.fft_size
        self._lit_rows[cells] = min(self._lit_rows[cells][0], low), max(self._lit_rows[cells][1], high)
        if len(levels) < _FEW_SPECTRA:
            columns, flat = np.arange(size), hits.ravel()
            for spectrum in levels:
                flat[spectrum.astype(np.intp) * size + columns] += 1
            return
        stripe = min(_STRIPE, size)
        lanes = (np.arange(stripe) - low * stripe).astype(np.uint16)

        def count(thread: int) -> None:
            for left in range(thread * stripe, size, threads * stripe):
                places = levels[:, left : left + stripe] * np.uint16(stripe)
                places += lanes
                counts = np.bincount(places.ravel(), minlength=(high - low) * stripe)
                hits[low:high, left : left + stripe] += counts.reshape(-1, stripe).astype(np.uint32)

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
        self._levels, self._slices = {}, np.empty(0, np.float32)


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
