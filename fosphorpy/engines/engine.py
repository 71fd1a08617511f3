"""The engine: takes blocks of any length, cuts them into batches for a backend, and keeps the count."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.axis import Axis, Tuning
from ..core.encoding import Bytes, Encoding
from ..core.errors import InputError
from ..core.levels import LEVELS, Grid, Settings, to_db
from ..core.summary import Summary, overview_rows
from .backend import HUGE, LEAST, PEAK, SUM, SUM_ERROR, Batch, Cursor, Job, MakeBackend, Matches, Zone
from .rows import Overview
from .running import Display
from .stages import DcRemover

_SMALL_BLOCK_BYTES = 1 << 20
_DECODE_SAMPLES = 1 << 20
_SPILL_SPECTRA = 1 << 30
"""The device counts in 32 bits; its counts move to the host long before they could wrap unseen."""
_SPILL_SAMPLES = 1 << 31


class Scanned(NamedTuple):
    """A run of spectra that a trigger's zone was tested on."""

    start_sample: int
    hop: int
    spectra: int
    matches: Matches


class Engine:
    """Samples to statistics. It is not thread-safe, and knows time only as a count of samples."""

    def __init__(
        self, settings: Settings, tuning: Tuning, encoding: Encoding, make_backend: MakeBackend, display: bool = False
    ) -> None:
        self.settings = settings
        self.axis = Axis(tuning, settings.fft_size, encoding.real)
        self.hop = settings.hop
        self.grid = Grid()
        self.zone: Zone | None = None
        self.on_scanned: Callable[[Scanned], None] = lambda scanned: None
        self._make_backend = make_backend
        self._dc = DcRemover() if settings.remove_dc else None
        direct = encoding.native and not settings.remove_dc
        self.backend = make_backend(Job(settings, encoding if direct else encoding.as_float(), display))
        self.display = Display(self) if display else None
        self._carry: Bytes = np.empty(0, np.uint8)
        self.next_sample = 0
        self._next_clock = 0
        self._pending: deque[tuple[int, int, int, Callable[[], Matches]]] = deque()
        self.clear()

    @property
    def spectra(self) -> int:
        return self._overview.spectra

    @property
    def position(self) -> int:
        """The place in the input of the next sample expected."""
        return self.next_sample + len(self._carry) // self._encoding.sample_bytes

    @property
    def _encoding(self) -> Encoding:
        return self.backend.job.encoding

    def clear(self) -> None:
        """Starts the totals and the display again."""
        self.flush()
        self.backend.take_bad_samples()
        self.samples = self.dropped_samples = self._bad_samples = self._unspilled_samples = 0
        self._max_hop = self.hop
        self._overview = Overview(overview_rows(self.settings.fft_size))
        empty = np.zeros((4, self.settings.fft_size), np.float32)
        empty[LEAST] = HUGE
        self.backend.write("totals", empty)
        self.backend.write("recent", empty)
        self.set_grid(self.grid)
        if self.display:
            self.display.clear()

    def set_grid(self, grid: Grid) -> None:
        """Restarts the hits and the persistence on another grid."""
        if self.display:
            self.display.clear_persistence()
        self.grid = grid
        self._hits: NDArray[np.int64] | None = None
        self._unspilled_spectra = 0
        self.backend.clear("hits")

    def move(self, make_backend: MakeBackend, encoding: Encoding | None = None) -> None:
        """Carries all state over to another device, context or sample format."""
        self.flush()
        old = self.backend
        new = make_backend(replace(old.job, encoding=encoding or old.job.encoding))
        self._bad_samples += old.take_bad_samples()
        for name in old.job.arrays():
            new.write(name, old.read(name)())
        if self.display and self.display.frozen:
            new.write("history", old.read("frozen")())
            new.freeze_history()
            new.write("history", old.read("history")())
        self.backend, self._make_backend = new, make_backend
        old.close()

    def feed(self, block: Bytes, encoding: Encoding) -> None:
        """Takes whole samples. The block may be reused as soon as this returns."""
        if encoding != self._encoding and self._encoding != encoding.as_float():
            self._switch_to_floats()
        direct = encoding == self._encoding and not self._dc
        step = self.backend.block_bytes if direct else _DECODE_SAMPLES * encoding.sample_bytes
        try:
            for start in range(0, len(block), step):
                part = block[start : start + step]
                self._take(part if direct else self._decode(part, encoding))
        finally:
            self.backend.release()

    def repeat(self, samples: int) -> None:
        """Processes the block that is on the device once more, for timing the kernels alone."""
        self.samples += samples
        self._process(samples, 0)

    def gap(self, position: int, dropped: int = 0) -> None:
        """The next sample is not the last one's neighbour, and lies at `position` in the input."""
        self.flush()
        self._bad_samples += self._carried_bad()
        self._next_clock += len(self._carry) // self._encoding.sample_bytes + dropped
        self._carry, self.next_sample = self._carry[:0], position
        self.dropped_samples += dropped

    def flush(self) -> None:
        """Delivers every trigger result that is still on the device."""
        self._deliver(0)

    def bad_samples(self) -> int:
        self._bad_samples += self.backend.take_bad_samples()
        self._unspilled_samples = 0
        return self._bad_samples + self._carried_bad()

    def total_hits(self) -> NDArray[np.int64]:
        """Levels by bins. The array is the engine's own."""
        if self._hits is None:
            self._hits = np.zeros((LEVELS, self.settings.fft_size), np.int64)
        self._hits += self.backend.read("hits")() - self._hits.astype(np.uint32)
        return self._hits

    def column(self, name: str, bin_index: int) -> NDArray[Any]:
        """One bin's "density", or its total "hits"."""
        values = self.backend.column(name, bin_index)
        if name == "hits" and self._hits is not None:
            spilled = self._hits[:, bin_index]
            return spilled + (values - spilled.astype(np.uint32))
        return values

    def summary(self, start_time: float | None = None, without_carry: bool = False) -> Summary:
        """`without_carry` leaves the samples from `next_sample` on uncounted, for an engine that starts there."""
        settings, tuning, bins = self.settings, self.axis.tuning, self.axis.bins
        if not self.spectra:
            raise InputError(too_short(self.samples, settings.fft_size))
        totals: Any = self.backend.read("totals")()[:, :bins].astype(np.float64)
        starts = self._overview.start_sample
        return Summary(
            frequency_hz=self.axis.frequency_hz,
            mean_db=to_db((totals[SUM] + totals[SUM_ERROR]) / self.spectra),
            max_db=to_db(totals[PEAK]),
            min_db=to_db(totals[LEAST]),
            hits=self.total_hits()[:, :bins].copy(),
            level_edges_db=self.grid.edges_db,
            waterfall_db=to_db(self.backend.read("overview", len(starts))()[:, :bins]),
            row_start_sample=starts,
            row_spectra=self._overview.row_spectra,
            waterfall_mode=settings.waterfall_mode,
            samples=self.samples - without_carry * (self.position - self.next_sample),
            spectra=self.spectra,
            bad_samples=self.bad_samples() - without_carry * self._carried_bad(),
            dropped_samples=self.dropped_samples,
            fft_size=settings.fft_size,
            window=settings.window_name,
            hop=settings.hop,
            max_hop=max(self._max_hop, settings.hop),
            start_time=math.nan if start_time is None else start_time,
            sample_rate=tuning.sample_rate or math.nan,
            center_hz=tuning.center_hz or 0.0,
            rbw_hz=settings.rbw_bins * self.axis.step_hz,
            device=self.backend.name,
        )

    def close(self) -> None:
        self.backend.close()
        self.display = None

    def _switch_to_floats(self) -> None:
        carried = self._decode(self._carry, self._encoding)
        self.move(self._make_backend, self._encoding.as_float())
        self._carry = carried

    def _decode(self, block: Bytes, encoding: Encoding) -> Bytes:
        samples, bad = encoding.decode(block)
        self._bad_samples += bad
        if self._dc:
            self._dc.apply(samples)
        return samples.view(np.uint8)

    def _carried_bad(self) -> int:
        """The backend counts only the first hop of each spectrum, which leaves out exactly the carry."""
        bad = self._encoding.bad(self._carry)
        return 0 if bad is None else int(bad.sum())

    def _take(self, block: Bytes) -> None:
        size, width = self.settings.fft_size, self._encoding.sample_bytes
        self.samples += len(block) // width
        first = 0
        if len(self._carry) and len(block) <= _SMALL_BLOCK_BYTES:
            block = np.concatenate((self._carry, block))
        elif len(self._carry):
            # Only the spectra that start in the carry need a joined copy.
            seam = np.concatenate((self._carry, block[: (size - 1) * width]))
            self.backend.load(seam)
            first = self._process(len(seam) // width, 0) - len(self._carry) // width
        if len(block) // width - first >= size:
            self.backend.load(block)
            first = self._process(len(block) // width, first)
        self._carry = block[first * width :].copy()

    def _process(self, samples: int, first: int) -> int:
        """Runs every spectrum of the loaded block from sample `first`, and returns where the next starts."""
        left = (samples - first - self.settings.fft_size) // self.hop + 1
        while left > 0:
            batch = self._plan(first, left)
            matches = self.backend.run(batch, self.zone)
            if matches:
                self._pending.append((self.next_sample, batch.hop, batch.spectra, matches))
            taken = batch.spectra * batch.hop
            first, left = first + taken, left - batch.spectra
            self.next_sample += taken
            self._next_clock += taken
            self._max_hop = max(self._max_hop, batch.hop)
            self._spill(batch.spectra, taken)
            self._deliver(2)
        return first

    def _plan(self, first: int, wanted: int) -> Batch:
        backend, overview, display = self.backend, self._overview, self.display
        if not overview.room:
            backend.halve_overview()
            overview.halve()
        count = min(wanted, backend.batch_spectra, overview.room)
        length = min(backend.slice_length(count), 1 << overview.shift)
        if display:
            length = min(length, display.row_spectra())
            count = min(count, display.room())
        index, phase = overview.spectra, overview.spectra % length
        count = min(count, backend.batch_slices * length - phase)
        history = display.advance(index, count, self._next_clock, self.next_sample) if display else Cursor()
        whole = overview.advance(count, self.next_sample, self.hop)
        return Batch(first, self.hop, count, length, phase, self.grid, whole, history)

    def _spill(self, spectra: int, samples: int) -> None:
        self._unspilled_spectra += spectra
        self._unspilled_samples += samples
        if self._unspilled_spectra >= _SPILL_SPECTRA:
            self._unspilled_spectra = 0
            self.total_hits()
            if self.display and not self.display.frozen:
                self.display.step()
        if self._unspilled_samples >= _SPILL_SAMPLES:
            self.bad_samples()

    def _deliver(self, keep: int) -> None:
        while len(self._pending) > keep:
            start, hop, spectra, matches = self._pending.popleft()
            self.on_scanned(Scanned(start, hop, spectra, matches()))


def too_short(samples: int, fft_size: int) -> str:
    if not samples:
        return "the input is empty"
    hint = "; try a smaller --fft-size" * (64 <= samples < fft_size)
    return f"the input has {samples} samples, and one spectrum needs {fft_size} in a row{hint}"
