"""The OpenCL backend: owns the buffers and launches the kernels."""

import math
import struct
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.encoding import Bytes
from ...core.frame import DENSITY_DECADES, GLOW_BRIGHTNESS, TRACES, Floats, Patch
from ...core.levels import CODES_PER_DB, LEVELS, Grid, nearest_code
from ..backend import CELL_ARRAYS, Batch, Job, Matches, Step, Zone, array_type, floor_power_of_two
from ..tiles import Pooling
from . import buffers
from .program import Program
from .runtime import cl
from .shape import STRIPE, Limits, choose_shape
from .sharing import SharedBuffer
from .tiles import OpenClTiles
from .transfer import Slot, Transfer

_CURSOR = struct.Struct("5q")


def _grid_codes(grid: Grid) -> tuple[int, int]:
    """The level code at which the first row starts, and the shift that takes codes to rows."""
    return nearest_code(grid.bottom_db), int(math.log2(grid.step_db * CODES_PER_DB))


class OpenClBackend:
    """A `Backend` on one device and context. One thread at a time may call it."""

    def __init__(self, context: Any, name: str, limits: Limits, job: Job, lasting: bool = False) -> None:
        self.job, self.name = job, name
        self.prove_tiles: Callable[[], None] = lambda: None
        """Raises if the detector's kernels are not to be trusted."""
        self._tiles: OpenClTiles | None = None
        self._lasting = lasting
        self._size = size = job.settings.fft_size
        self._context = context
        self._queue = cl.CommandQueue(context)
        self._side_queue = cl.CommandQueue(context)  # for small copies that must not wait behind later batches
        self._rows = job.arrays()
        self._limits, self.grids = limits, {"": Grid()}
        limits.check_room(job)
        self._build(limits, lasting)
        shape, defines = self._shape, self._shape.defines
        self.long_slice = shape.long_slice
        self.batch_spectra = shape.batch_points // size
        self.batch_slices = max(32, 2**19 // size, 4 * shape.slices_wanted)
        self._transfer = Transfer(self._queue, in_place=limits.vector_unit)
        self.memory, self._slot = self._transfer.memory, Slot()
        self._arrays = {name: self._allocate(4 * rows * size) for name, (rows, _) in self._rows.items()}
        self._bad = self._allocate(4)
        self._window = buffers.constant(self._queue, job.window())
        self._twiddles = buffers.constant(self._queue, shape.twiddles())
        self._codes = self._allocate(2 * (self.batch_spectra + 1) * size, zeroed=False)
        self._slices = self._allocate(12 * self.batch_slices * size, zeroed=False)
        self._batch_peak = self._allocate(4 * size)
        self._gains: Any = None
        if defines["SPLIT"] > 1 and not job.encoding.is_levels:
            self._split_twiddles = buffers.constant(self._queue, shape.split_twiddles())
            self._scratch = self._allocate(8 * shape.batch_points, zeroed=False)
        else:
            self._scratch = self._allocate(8 if shape.gpu_form else 24 * size * shape.slices_wanted)
        self._zone: tuple[Zone, Any] | None = None
        self._match_buffers: deque[tuple[Any, Any]] = deque()
        self._marked = self._allocate(4 * size // STRIPE)
        self._spare_buffers: list[Any] = []
        """For `present`, each call of which needs its own until its values are collected."""

    def _build(self, limits: Limits, lasting: bool) -> None:
        while True:
            self._shape = choose_shape(limits, self._size, self.job.encoding.sample_bytes)
            self._program = Program(self._queue, self._shape.recipe(self.job.encoding), lasting)
            self._usual_group = min(64, floor_power_of_two(limits.work_group))
            if not self._shape.gpu_form or self.job.encoding.is_levels:
                return
            d = self._shape.defines
            self._team_items = self._size // d["SPLIT"] // d["POINTS"]
            needs = {"transform": self._team_items * d["TEAMS"], "tally": d["COLUMNS"] * d["DEPTH"]}
            if all(self._program.runs_required_group(name, items) for name, items in needs.items()):
                return
            limits = replace(limits, work_group=max(needs.values()) // 2)

    def _group(self, kernel: str) -> int:
        """For a kernel that works in groups of any size."""
        return self._program.group(kernel, self._usual_group)

    def _allocate(self, size: int, zeroed: bool = True) -> Any:
        return buffers.zeroed(self._queue, size) if zeroed else buffers.allocate(self._queue, size)

    def _borrow(self, size: int) -> Any:
        spare = self._spare_buffers.pop() if self._spare_buffers else None
        return spare if spare and spare.size >= size else self._allocate(2 * size, zeroed=False)

    def _over(self, kernel: str, items: int, *args: Any) -> Any:
        """Launches a kernel on a power of two of work-items that need nothing of their groups."""
        groups = 1 if self._shape.gpu_form else 16  # a CPU gives a whole group to one core
        return self._program.launch(kernel, (items,), (min(max(1, items // groups), self._group(kernel)),), *args)

    def set_grid(self, cells: str, grid: Grid | None) -> None:
        if grid is None:
            del self.grids[cells]
            for name in CELL_ARRAYS:
                del self._arrays[name + cells]
            return
        self._limits.check_room(self.job, len(self.grids))
        self._arrays |= {name + cells: self._allocate(self._arrays[name].size) for name in CELL_ARRAYS}
        self.grids[cells] = grid

    def set_gains(self, gains: Floats | None) -> None:
        self._gains = None if gains is None else buffers.constant(self._queue, gains)

    def slice_length(self, spectra: int) -> int:
        return self._shape.slice_length(spectra)

    @property
    def block_bytes(self) -> int:
        most = self._shape.block_bytes
        return most if self._limits.vector_unit else min(most, self._transfer.worthwhile_bytes)

    def buffer(self, size: int) -> Bytes:
        return self._transfer.buffer(size)

    def load(self, block: Bytes) -> None:
        self._slot = self._transfer.load(block)

    def release(self) -> None:
        self._transfer.release()

    def tiles(self) -> OpenClTiles:
        if self._tiles is None:
            self.prove_tiles()
            self._tiles = OpenClTiles(self._queue, self._shape, self._lasting)
        return self._tiles

    def run(self, batch: Batch, zone: Zone | None, pooling: Pooling | None = None) -> Callable[[], Matches] | None:
        arrays, spectra = self._arrays, batch.spectra
        tallies = [
            (self._codes, spectra, arrays["hits" + cells], *_grid_codes(grid)) for cells, grid in self.grids.items()
        ]
        if self.job.encoding.is_levels:
            self._take_levels(batch, tallies)
        else:
            self._transform(batch, tallies)
        kept = (arrays["totals"], arrays["recent"], self._batch_peak, arrays["overview"], arrays.get("history"))
        cursors = _CURSOR.pack(*batch.overview), _CURSOR.pack(*batch.history)
        args = self._slices, spectra, batch.length, batch.phase, self._mean, *kept, *cursors
        self._over("fold", self._size // self._shape.defines["W"], *args)
        matches = None if zone is None else self._scan(spectra, zone)
        if pooling:
            self.tiles().pool(self._codes, batch, pooling)
        self._queue.flush()
        return matches

    def _take_levels(self, batch: Batch, tallies: list[tuple[Any, ...]]) -> None:
        slot, across = self._slot, self._size // self._shape.defines["W"]
        items = across, -(-(batch.spectra + batch.phase) // batch.length)
        group = min(across // (1 if self._shape.gpu_form else 4), self._group("take_levels")), 1
        args = slot.device, batch.first_sample, batch.spectra, self._codes, self._slices, batch.length, batch.phase
        slot.used = self._program.launch("take_levels", items, group, *args, after=slot.copied)
        for tally in tallies:
            self._over("tally_levels", across, *tally)

    def _transform(self, batch: Batch, tallies: list[tuple[Any, ...]]) -> None:
        launch, size, d = self._program.launch, self._size, self._shape.defines
        slot, spectra, cut = self._slot, batch.spectra, (batch.length, batch.phase)
        samples = (slot.device, batch.first_sample, batch.hop, spectra, float(self.job.encoding.zero), self._window)
        transform = (*samples, self._twiddles, self._gains, self._codes, self._bad, self._scratch)
        if self._shape.gpu_form:
            if d["SPLIT"] > 1:
                split = (*samples, self._split_twiddles, self._bad, self._scratch)
                launch("split", (spectra * size // d["SPLIT"],), (self._group("split"),), *split, after=slot.copied)
            items, group = spectra * size // d["POINTS"], self._team_items * d["TEAMS"]
            slot.used = launch("transform", (items,), (group,), *transform, after=slot.copied)
            slices = -(-(spectra + batch.phase) // batch.length)
            for tally in tallies:
                launch("tally", (size, slices * d["DEPTH"]), (d["COLUMNS"], d["DEPTH"]), *tally, self._slices, *cut)
        else:
            workers = (self._shape.slices_wanted,)
            slot.used = launch("transform", workers, (1,), *transform, self._slices, *cut, after=slot.copied)
            for tally in tallies:
                launch("tally", (size // STRIPE,), (1,), *tally)

    @property
    def _mean(self) -> int:
        return int(self.job.settings.waterfall_mode == "mean")

    def _scan(self, spectra: int, zone: Zone) -> Callable[[], Matches]:
        if self._zone is None or self._zone[0] is not zone:
            self._zone = zone, buffers.constant(self._queue, zone.lower[self._shape.column_bins()])
        if len(self._match_buffers) < 4:
            self._match_buffers.append((self._allocate(4), self._allocate(16 * self.batch_spectra, zeroed=False)))
        else:
            self._match_buffers.rotate(-1)
        lower, (found, matches) = self._zone[1], self._match_buffers[-1]
        self._over("mark", self._size // STRIPE, self._batch_peak, lower, self._marked, found)
        args = (self._codes, spectra, lower, int(zone.upper), self._marked, found, matches)
        done = self._program.launch("scan", (spectra,), (self._group("scan"),), *args)

        def collect() -> Matches:
            count = int(self._fetch(found, np.empty(1, np.uint32), done)[0])
            return self._fetch(matches, np.empty((count, 4), np.uint32), done)

        return collect

    def _fetch(self, buffer: Any, into: NDArray[Any], after: Any, offset: int = 0) -> NDArray[Any]:
        after.wait()
        return buffers.fetch(self._side_queue, buffer, into, offset)

    def _marker(self) -> Any:
        event = cl.enqueue_marker(self._queue)
        self._queue.flush()
        return event

    def halve_overview(self) -> None:
        items = self._size // self._shape.defines["W"]
        self._over("halve", items, self._arrays["overview"], self._rows["overview"][0], self._mean)

    def step(self, step: Step) -> None:
        owners = LEVELS * self._size if self._shape.gpu_form else self._size // STRIPE
        for cells, grid in self.grids.items():
            arrays = [self._arrays[name + cells] for name in CELL_ARRAYS]
            weights = float(step.keep[cells]), (1 - step.keep[cells]) / step.spectra, float(step.fade)
            self._over("persist", owners, *arrays, *weights, self._arrays["totals"], *_grid_codes(grid))
        weights = 1 / step.spectra, float(step.share), float(step.hold)
        self._over("trace", self._size, self._arrays["recent"], self._arrays["traces"], *weights)

    def present(self, patches: Sequence[Patch], shared: SharedBuffer | None = None) -> Callable[[], Floats | None]:
        table = np.concatenate([part for p in patches for part in (p.columns, p.spans.ravel())], dtype=np.int32)
        tables, count = self._borrow(table.nbytes), sum(patch.size for patch in patches)
        # This returns once `table` is free, which may be before the copy is done.
        copied = cl.enqueue_copy(self._side_queue, tables, table)
        if shared and shared.context != self._context:
            shared = None
        out = shared.acquire(self._queue) if shared else self._borrow(4 * count)
        offset = at = 0
        for patch in patches:
            columns, lines = len(patch.columns), len(patch.spans)
            args: tuple[Any, ...] = (out, offset, columns, int(patch.width), tables, at)
            if patch.layer == "density":
                layers = self._arrays["density" + patch.cells], self._arrays["glow" + patch.cells]
                kernel, args = "present_density", (*args, *layers, math.log10(2) / DENSITY_DECADES, GLOW_BRIGHTNESS)
            else:
                layer = self._arrays[patch.layer]
                lowest = TRACES.index("min") if patch.layer == "traces" else -1
                kernel, args = "present_levels", (*args, layer, layer.size // (4 * self._size), lowest)
            self._program.launch(kernel, (columns, lines), (self._group(kernel), 1), *args, after=copied)
            offset, at = offset + patch.size, at + columns + 2 * lines
        if shared:
            shared.release(self._queue)
        done = self._marker()

        def collect() -> Floats | None:
            done.wait()
            values = None if shared else self._fetch(out, np.empty(count, np.float32), done)
            # In this order, each is next borrowed for the same use.
            self._spare_buffers += [tables] if shared else [out, tables]
            return values

        return collect

    def read(self, name: str, rows: int | None = None) -> Callable[[], NDArray[Any]]:
        buffer, done = self._arrays[name], self._marker()
        shape = rows or buffer.size // (4 * self._size), self._size

        def collect() -> NDArray[Any]:
            values = self._fetch(buffer, np.empty(shape, array_type(name)), done)
            if name.startswith(CELL_ARRAYS):
                return values.reshape(-1, LEVELS, STRIPE).transpose(1, 0, 2).reshape(LEVELS, -1)
            return values

        return collect

    def column(self, name: str, bin_index: int) -> NDArray[Any]:
        stripe: NDArray[Any] = np.empty((LEVELS, STRIPE), array_type(name))
        self._fetch(self._arrays[name], stripe, self._marker(), bin_index // STRIPE * stripe.nbytes)
        return stripe[:, bin_index % STRIPE]

    def write(self, name: str, values: NDArray[Any], first_row: int = 0) -> None:
        if name.startswith(CELL_ARRAYS):
            values = values.reshape(LEVELS, -1, STRIPE).transpose(1, 0, 2)
        offset = 4 * first_row * self._size
        cl.enqueue_copy(self._queue, self._arrays[name], np.ascontiguousarray(values), dst_offset=offset)

    def clear(self, name: str) -> None:
        buffers.zero(self._queue, self._arrays[name])

    def take_bad_samples(self) -> int:
        count = int(self._fetch(self._bad, np.empty(1, np.uint32), self._marker())[0])
        if count:
            buffers.zero(self._queue, self._bad)
        return count

    def close(self) -> None:
        buffers.finish(self._queue)
        self._transfer.close()
        # Now, not when the collector gets to whoever still holds this backend.
        self._arrays, self._spare_buffers, self._slot = {}, [], Slot()
        self._codes = self._slices = self._scratch = self._tiles = None
