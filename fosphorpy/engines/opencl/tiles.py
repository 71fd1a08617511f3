"""Tiles on an OpenCL device."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.encoding import CF32
from ...core.frame import Floats
from ..backend import Batch
from ..tiles import MARGIN, PERIOD_ROWS, TILE_BINS, Loud, Pooling, ring_parts, ring_rows
from . import buffers
from .program import Program
from .recipe import Recipe
from .runtime import cl
from .shape import Shape

_MOST_SIFTED = 1 << 22
"""The tiles of one launch, all of which may be loud."""


def _item_shape(shape: Shape) -> tuple[int, int]:
    """The columns of a work-item, and its rows in `pool`."""
    return (1, 1) if shape.gpu_form else (8, 16)


def tiles_recipe(shape: Shape) -> Recipe:
    width, rows = _item_shape(shape)
    defines = {"N": shape.size, "W": width, "SPLIT": shape.defines["SPLIT"], "PERIOD": PERIOD_ROWS, "ROWS_EACH": rows}
    return Recipe.of(["tiles.cl"], defines, CF32)


class OpenClTiles:
    """A `TileStore`. Batches are pooled in the backend's queue; rows are read in another, beside later batches."""

    def __init__(self, queue: Any, shape: Shape, lasting: bool) -> None:
        self._size, self._columns = shape.size, shape.size // TILE_BINS
        self.ring_rows = ring_rows(shape.size, shape.batch_points // shape.size)
        self._width, self._rows_each = _item_shape(shape)
        self._pool_queue, self._queue = queue, cl.CommandQueue(queue.context)
        self._program = Program(self._queue, tiles_recipe(shape), lasting)
        self._pitch = self._columns + MARGIN
        self._tiles, self._peaks = (self._allocate(4 * (self.ring_rows * self._pitch + MARGIN)) for _ in range(2))
        for ring in (self._tiles, self._peaks):
            buffers.zero(self._queue, ring).wait()
        periods = self.ring_rows // PERIOD_ROWS
        self._sifted_rows = min(self.ring_rows, _MOST_SIFTED // self._columns)
        self._levels = self._allocate(12 * periods * self._columns)
        self._weights, self._limits = self._allocate(4 * self._columns + 8), self._allocate(4 * periods)
        self._count, self._found = self._allocate(4), self._allocate(20 * self._sifted_rows * self._columns)
        self._last_weights: Floats | None = None
        self._pooled: deque[tuple[int, Any]] = deque()
        """The first row and the event of each batch that nobody has waited for."""

    def _allocate(self, size: int) -> Any:
        return buffers.allocate(self._queue, size)

    def _launch(self, kernel: str, lines: int, *args: Any, queue: Any = None) -> Any:
        across = self._columns // self._width
        group = min(across, self._program.group(kernel, 64))
        return self._program.launch(kernel, (across, lines), (group, 1), *args, queue=queue)

    def pool(self, codes: Any, batch: Batch, pooling: Pooling) -> None:
        lines = -(-pooling.rows(batch.spectra, batch.hop, self._size) // self._rows_each)
        place = pooling.offset, pooling.had, pooling.first_row % self.ring_rows, self.ring_rows
        args = codes, batch.spectra, batch.hop, *place, self._tiles, self._peaks
        self._pooled.append((pooling.first_row, self._launch("pool", lines, *args, queue=self._pool_queue)))

    def _wait_for(self, stop_row: int) -> None:
        while self._pooled and self._pooled[0][0] < stop_row:
            self._pooled.popleft()[1].wait()

    def levels(self, first_row: int, rows: int) -> Floats:
        self._wait_for(first_row + rows)
        periods, place = -(-rows // PERIOD_ROWS), first_row % self.ring_rows
        self._launch("settle", periods, self._tiles, self._peaks, place, rows, self.ring_rows, self._levels)
        return buffers.fetch(self._queue, self._levels, np.empty((periods, 3, self._columns), np.float32))

    def loud(self, first_row: int, rows: int, last_row: int, weights: Floats, limits: Floats) -> Loud:
        self._wait_for(first_row + rows + 1)
        if weights is not self._last_weights:
            cl.enqueue_copy(self._queue, self._weights, np.pad(weights, 1))
            self._last_weights = weights
        parts = []
        for start in range(0, rows, self._sifted_rows):
            first, count = first_row + start, min(self._sifted_rows, rows - start)
            cl.enqueue_copy(self._queue, self._limits, limits[start // PERIOD_ROWS :])
            buffers.zero(self._queue, self._count)
            place = first % self.ring_rows, count, self.ring_rows, -min(first, 1), min(last_row - first, count)
            args = self._tiles, self._peaks, *place, self._weights, self._limits, self._count, self._found
            self._launch("sift", -(-count // PERIOD_ROWS), *args)
            total = int(buffers.fetch(self._queue, self._count, np.empty(1, np.uint32))[0])
            parts.append(buffers.fetch(self._queue, self._found, np.empty((total, 5), np.int32)))
            parts[-1][:, 0] += start * self._columns
        found = np.concatenate(parts)
        index, *powers, peak = np.ascontiguousarray(found.take(np.argsort(found[:, 0]), axis=0).T)
        row, column = np.divmod(index.astype(np.intp), self._columns)
        before, power, after = (each.view(np.float32) for each in powers)
        return Loud(row + first_row, column, before, power, after, peak)

    def read(self, first_row: int, rows: int) -> tuple[Floats, NDArray[np.int32]]:
        self._wait_for(first_row + rows)

        def of(ring: Any) -> NDArray[np.int32]:
            parts = []
            for part in ring_parts(first_row, rows, self.ring_rows):
                into = np.empty((part.stop - part.start, self._pitch), np.int32)
                parts.append(buffers.fetch(self._queue, ring, into, 4 * part.start * self._pitch))
            return np.vstack(parts)[:, MARGIN:]

        return of(self._tiles).view(np.float32), of(self._peaks)

    def write(self, first_row: int, tiles: Floats, peaks: NDArray[np.int32]) -> None:
        for ring, values in ((self._tiles, tiles), (self._peaks, peaks)):
            padded, done = np.pad(values, ((0, 0), (MARGIN, 0))), 0
            for part in ring_parts(first_row, len(values), self.ring_rows):
                own = padded[done : done + part.stop - part.start]
                if len(own):
                    cl.enqueue_copy(self._queue, ring, own, dst_offset=4 * part.start * self._pitch)
                done += len(own)
        self._queue.finish()
