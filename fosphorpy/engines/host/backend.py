"""The backend that needs no OpenCL: FFTW and numpy, on pieces that fit the cache."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.encoding import Bytes
from ...core.frame import Floats, Patch, present_arrays
from ...core.levels import FLOOR_POWER, LEVELS, Grid
from ...core.memory import MemoryPool
from ...core.threads import ThreadGroup, cores
from ..backend import (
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
from ..tiles import Pooling, ring_rows
from . import fft
from .crew import Crew
from .levels import Levels
from .tiles import HostTiles
from .worker import Cells, Outcome, Worker, rows_of

_MOST_THREADS, _MOST_CORES = 8, 16
_LEAST_CREW_POINTS, _BATCH_POINTS = 1 << 20, 1 << 22
_LEAST_STRIPE, _MOST_STRIPE = 16, 128
"""The least and the most bins whose hits are counted together. Their cells are numbered in 16 bits."""
_FEW_SPECTRA = 96
_GONE = 1e-20


class _Team(NamedTuple):
    """Who works on a batch: threads, or the crew's helpers."""

    size: int
    cells: Mapping[str, Cells]
    is_crew: bool


def _runs(count: int, most: int) -> list[tuple[int, int]]:
    """Of about one length, and none empty."""
    return list(pairwise(sorted({count * number // most for number in range(most + 1)})))


class FftwBackend:
    """A `Backend` whose work is done by the time each call returns. One thread at a time may call it."""

    def __init__(self, job: Job, stands_in: bool = False) -> None:
        """One that `stands_in` for a few seconds must start at once, so it does without pyFFTW and helpers."""
        with_fftw = not stands_in and fft.find_fftw() is not None
        self.name = "FFTW" if with_fftw else "numpy"
        size = job.settings.fft_size
        self.job = job
        threads = min(cores(), _MOST_CORES)
        self._threads = ThreadGroup(threads)
        self.batch_slices = max(16, 2**19 // size, 4 * threads)
        self._arrays: dict[str, Any] = {
            name: np.zeros((rows, size), kind) for name, (rows, kind) in job.arrays().items()
        }
        self._stripe = min(max(floor_power_of_two(size / threads), _LEAST_STRIPE), _MOST_STRIPE)
        transforms = with_fftw and not job.encoding.is_levels
        self._workers = [Worker(job, self._stripe, transforms) for _ in range(min(threads, _MOST_THREADS))]
        self.grids = {"": Grid()}
        self._cells = {"": np.empty((size // self._stripe, _BATCH_POINTS // size, self._stripe), np.uint16)}
        self._crew = Crew(job, 0 if stands_in else threads, self._stripe, with_fftw)
        self._bad_samples = 0
        self._gains: Floats | None = None
        self._block: Bytes = np.empty(0, np.uint8)
        self.memory = MemoryPool()
        self._lit_rows = {"": (LEVELS, 0)}
        self._tiles: HostTiles | None = None

    @property
    def _has_crew(self) -> bool:
        """A further grid's cells would be out of its reach."""
        return self._crew.ready and len(self.grids) == 1

    @property
    def batch_spectra(self) -> int:
        return (self._crew.batch_points if self._has_crew else _BATCH_POINTS) // self.job.settings.fft_size

    @property
    def block_bytes(self) -> int:
        return self.batch_spectra * self.job.settings.fft_size * self.job.encoding.sample_bytes

    def set_grid(self, cells: str, grid: Grid | None) -> None:
        if grid is None:
            del self.grids[cells], self._cells[cells], self._lit_rows[cells]
            for name in CELL_ARRAYS:
                del self._arrays[name + cells]
            return
        self._arrays |= {name + cells: np.zeros_like(self._arrays[name]) for name in CELL_ARRAYS}
        self.grids[cells], self._cells[cells], self._lit_rows[cells] = grid, np.empty_like(self._cells[""]), (LEVELS, 0)

    def set_gains(self, gains: Floats | None) -> None:
        self._gains = gains

    def slice_length(self, spectra: int) -> int:
        return max(self._workers[0].spectra, floor_power_of_two(spectra / (4 * self._threads.size)))

    def buffer(self, size: int) -> Bytes:
        return self.memory.take(size)

    def load(self, block: Bytes) -> None:
        self._block = block

    def release(self) -> None:
        """All work is done by the time `run` returns."""

    def tiles(self) -> HostTiles:
        if self._tiles is None:
            size = self.job.settings.fft_size
            rows = ring_rows(size, max(self._crew.batch_points, _BATCH_POINTS) // size)
            self._tiles = HostTiles(size, rows, self._threads)
        return self._tiles

    def run(self, batch: Batch, zone: Zone | None, pooling: Pooling | None = None) -> Callable[[], Matches] | None:
        started = time.monotonic()
        edges = [0, *range(batch.length - batch.phase, batch.spectra, batch.length), batch.spectra]
        if self.job.encoding.is_levels:
            return self._run_levels(batch, edges, zone)
        wanted = min(1 + batch.spectra // (2 * self._workers[0].spectra), len(edges) - 1)
        if self._has_crew and batch.spectra >= _LEAST_CREW_POINTS // self.job.settings.fft_size:
            team = _Team(min(wanted, self._crew.size), {"": self._crew.cells}, is_crew=True)
        else:
            team = _Team(min(wanted, len(self._workers)), self._cells, is_crew=False)
        outcomes = self._transform(team, batch, edges, zone, pooling.offset if pooling else None)
        if pooling:
            self.tiles().take(pooling, [part for outcome in outcomes for part in outcome.pooled])
        slices = np.concatenate([outcome.slices for outcome in outcomes])
        self._bad_samples += sum(outcome.bad_samples for outcome in outcomes)
        ends = np.array([slices[:, LEAST].min(), slices[:, PEAK].max()], np.float32)
        for cells, grid in self.grids.items():
            low, high = rows_of(ends, grid).tolist()
            self._tally(team, cells, batch.spectra, low, high + 1)
        self._fold(batch, edges, np.maximum(slices, FLOOR_POWER, out=slices))
        self._crew.note_work(time.monotonic() - started)
        return None if zone is None else lambda: np.concatenate([outcome.matches for outcome in outcomes])

    def _run_levels(self, batch: Batch, edges: list[int], zone: Zone | None) -> Callable[[], Matches] | None:
        given = self._block.view(np.float32)[batch.first_sample :].reshape(-1, self.job.settings.fft_size)
        levels = Levels(given[: batch.spectra])
        for cells, grid in self.grids.items():
            self._note_lit(cells, *levels.tally(self._arrays["hits" + cells], grid))
        self._fold(batch, edges, levels.slices(edges))
        return None if zone is None else partial(levels.matches, zone)

    def _note_lit(self, cells: str, low: int, high: int) -> None:
        self._lit_rows[cells] = min(self._lit_rows[cells][0], low), max(self._lit_rows[cells][1], high)

    def _side_by_side(self, team: _Team, method: str, tasks: Sequence[tuple[object, ...]]) -> list[Any]:
        """The results of a `Worker` method for each of these arguments."""
        if team.is_crew and self._crew.ready and (answers := self._crew.work(method, tasks)):
            return answers

        def work(turn: int, number: int) -> Any:
            return getattr(self._workers[turn], method)(*tasks[number])

        return self._threads.in_turns(work, len(tasks), len(self._workers))

    def _transform(
        self, team: _Team, batch: Batch, edges: list[int], zone: Zone | None, pool_offset: int | None
    ) -> list[Outcome]:
        width, stop = self.job.encoding.sample_bytes, (batch.spectra - 1) * batch.hop + self.job.settings.fft_size
        samples = self._block[batch.first_sample * width :][: stop * width]
        if team.is_crew:
            self._threads.copy(samples, self._crew.samples)
            samples = self._crew.samples
        cells = [(grid, team.cells[name]) for name, grid in self.grids.items()]
        shares = [edges[first : last + 1] for first, last in _runs(len(edges) - 1, team.size)]
        tasks = [(samples, batch.hop, own, cells, zone, pool_offset, self._gains) for own in shares]
        return self._side_by_side(team, "transform", tasks)

    def _tally(self, team: _Team, cells: str, spectra: int, low: int, high: int) -> None:
        hits, found, stripe = self._arrays["hits" + cells], team.cells[cells][:, :spectra], self._stripe
        size = self.job.settings.fft_size
        self._note_lit(cells, low, high)
        if spectra < _FEW_SPECTRA:
            columns, flat = np.arange(size), hits.ravel()
            for spectrum in found.swapaxes(0, 1):
                flat[(spectrum // stripe).ravel().astype(np.intp) * size + columns] += 1
            return
        runs = _runs(len(found), team.size)
        counted = self._side_by_side(team, "count", [(found[first:last], low, high) for first, last in runs])
        for (first, last), counts in zip(runs, counted, strict=True):
            hits[low:high, first * stripe : last * stripe] += counts

    def _fold(self, batch: Batch, edges: list[int], slices: Any) -> None:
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
                self._draw(self._arrays[name], cursor, edges, slices)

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
        count, self._bad_samples = self._bad_samples, 0
        return count

    def close(self) -> None:
        self._crew.close()
        self._threads.close()
        # Now, not when the collector gets to whoever still holds this backend.
        self._arrays, self._workers = {}, []
        self._block = np.empty(0, np.uint8)
        self.memory.clear()
        self._cells, self._tiles = {}, None
