"""The engine: takes blocks of any length, cuts them into batches for a backend, and keeps the count."""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core import heap
from ..core.axis import Axis, Tuning
from ..core.block import Block
from ..core.encoding import Bytes, Encoding
from ..core.errors import InputError
from ..core.frame import Floats
from ..core.levels import Grid, to_db, to_power
from ..core.options import Settings
from ..core.summary import Summary, overview_rows
from ..core.windows import window_digest
from .backend import LEAST, PEAK, Backend, Batch, Cursor, Job, MakeBackend, Matches, Zone
from .rows import Overview, Spacing
from .running import RunningPicture, empty_trace
from .tally import Tally
from .tiling import Tiling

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
    starts: NDArray[np.int64] | None = None
    stops: NDArray[np.int64] | None = None
    """These two are of each sweep, in place of a hop."""


class Engine:
    """Samples to statistics. It is not thread-safe, and knows time only as a count of samples.

    With a span it is fed the down-converter's outputs. Its places in the input still count input samples.
    """

    def __init__(
        self, settings: Settings, tuning: Tuning, encoding: Encoding, make_backend: MakeBackend, display: bool = False
    ) -> None:
        self.settings = settings
        self.axis = settings.axis(tuning, encoding.real)
        self.zone: Zone | Tiling | None = None
        """What a trigger wants of each batch."""
        self.on_scanned: Callable[[Scanned], None] = lambda scanned: None
        self.next_sample = self._next_clock = 0
        self._make_backend = make_backend
        self._carry: Bytes = np.empty(0, np.uint8)
        self._repeated: Bytes | None = None
        self._pending: deque[tuple[int, int, int, Callable[[], Matches]]] = deque()
        heap.trim_soon()
        backend = make_backend(Job.of(settings, encoding, display))
        self.tally = Tally(backend, settings.hop)
        self._use_baseline()
        self.clear()

    @property
    def backend(self) -> Backend:
        return self.tally.backend

    @property
    def hop(self) -> int:
        return self.tally.hop

    @property
    def spectra(self) -> int:
        return self._overview.spectra

    @property
    def position(self) -> int:
        """The place in the input of the next sample expected."""
        return self.next_sample + len(self._carry) // self._encoding.sample_bytes * self.axis.stride

    @property
    def _encoding(self) -> Encoding:
        return self.backend.job.encoding

    def clear(self) -> None:
        """Starts the totals and the picture again."""
        self.samples = self.dropped_samples = self._bad_samples = 0
        self._unspilled_samples = self._unspilled_spectra = self._max_hop = 0
        backend = self.backend
        self.flush()
        backend.take_bad_samples()
        self._overview = Overview(overview_rows(self.settings.fft_size))
        self.tally = Tally(backend, self.hop)
        for cells in set(backend.grids) - {""}:
            backend.set_grid(cells, None)
        self.picture = self._new_picture() if backend.job.display else None

    def _new_picture(self) -> RunningPicture:
        return RunningPicture(self.tally, self.settings, self.axis)

    def _use_baseline(self) -> None:
        gains = None
        if self.axis.baseline_db is not None:
            gains = np.ones(self.axis.fft_size, np.float32)
            gains[self.axis.shown] = to_power(-self.axis.baseline_db)
        self.backend.set_gains(gains)

    def lengthen_rows(self, shift: int) -> None:
        """Before the first spectrum: starts the overview with rows of 2^shift spectra."""
        self._overview.shift = shift

    def retune(self, tuning: Tuning) -> None:
        """Clears everything, the reference trace too."""
        self.axis = self.settings.axis(tuning, self.axis.real)
        self._use_baseline()
        self.clear()
        if self.picture:
            self.picture.set_trace("reference", empty_trace("reference", self.axis.fft_size))

    def configure(self, settings: Settings) -> None:
        """For settings that give the same spectra."""
        if settings.hop != self.settings.hop:
            self.set_hop(settings.hop)
        self.settings = settings
        if self.picture:
            self.picture.settings = settings

    def set_hop(self, hop: int) -> None:
        if self.spectra and hop != self.hop:
            if self.picture:
                self.picture.step()
            self.tally.change_hop(hop)
        self.tally.hop = hop

    def move(self, make_backend: MakeBackend, encoding: Encoding | None = None) -> None:
        """Carries all state over to another device, context or sample format."""
        self.flush()
        old = self.backend
        new = make_backend(replace(old.job, encoding=encoding or old.job.encoding))
        self._bad_samples += old.take_bad_samples()
        used_rows = {"overview": len(self._overview.start_sample)}
        used_rows["history"] = self.picture.history.used_rows if self.picture else 0
        for name in old.job.arrays():
            if used_rows.get(name) != 0:
                new.write(name, old.read(name, used_rows.get(name))())
        if isinstance(self.zone, Tiling):
            self.zone.move(new)
        self.tally.backend, self._make_backend = new, make_backend
        self._use_baseline()
        old.close()

    def take(self, block: Block) -> None:
        """One that follows the last, or a `gap`."""
        self.feed(block.data, block.encoding)

    def feed(self, block: Bytes, encoding: Encoding) -> None:
        """Takes whole samples. The block may be reused as soon as this returns."""
        if encoding != self._encoding and self._encoding != encoding.as_float():
            self._switch_to_floats()
        direct = encoding == self._encoding
        step = self.backend.block_bytes if direct else _DECODE_SAMPLES * encoding.sample_bytes
        try:
            for start in range(0, len(block), step):
                part = block[start : start + step]
                self._take(part if direct else encoding.decode(part).view(np.uint8))
        finally:
            self.backend.release()

    def repeat(self, block: Bytes) -> None:
        """Processes a block that stays on the device from one call to the next, for timing the kernels alone."""
        if block is not self._repeated:
            self.backend.load(block)
            self._repeated = block
        samples = len(block) // self._encoding.sample_bytes
        self.samples += samples
        self._process(samples, 0)

    def gap(self, position: int, dropped: int = 0) -> None:
        """The next sample is not the last one's neighbour, and lies at `position` in the input."""
        self.flush()
        self._bad_samples += self._carried_bad()
        self._next_clock += self.position - self.next_sample + dropped
        self._carry, self.next_sample = self._carry[:0], position
        self.dropped_samples += dropped

    def flush(self) -> None:
        """Delivers every trigger result that is still on the device."""
        self._deliver(0)
        if isinstance(self.zone, Tiling):
            self.zone.flush()

    def wait(self) -> None:
        """Until the device has done all its work."""
        self.flush()
        self.bad_samples()

    def add_bad_samples(self, count: int) -> None:
        self._bad_samples += count

    def bad_samples(self) -> int:
        self._bad_samples += self.backend.take_bad_samples()
        self._unspilled_samples = 0
        return self._bad_samples + self._carried_bad()

    def counts(self, again: int = 0) -> Counter[str]:
        """A summary's counts, less the last samples if those will be fed `again`."""
        counts = Counter(samples=self.samples, spectra=self.spectra, bad_samples=self.bad_samples())
        counts["dropped_samples"] = self.dropped_samples
        return counts - Counter(samples=again, bad_samples=self._carried_bad()) if again else counts

    def max_db(self) -> NDArray[np.floating]:
        return to_db(self.backend.read("totals")()[PEAK, self.axis.shown].astype(np.float64))

    def total_powers(self) -> NDArray[np.float64]:
        """The mean, the highest and the lowest of each bin, once there is a spectrum."""
        totals = self.backend.read("totals")()
        mean = self.tally.weighted_power(totals) / self._overview.weight
        return np.stack((mean, totals[PEAK], totals[LEAST]))[:, self.axis.shown]

    def overview(self) -> tuple[NDArray[np.int64], int, Floats]:
        """The whole input's rows: where each starts, the input samples in a full one, and their powers."""
        starts = self._overview.start_sample
        powers = self.backend.read("overview", max(1, len(starts)))()[:, self.axis.shown]
        return starts, self.hop * self.axis.stride << self._overview.shift, powers

    def summary(self, start_time: float | None = None) -> Summary:
        settings, tuning, bins, overview = self.settings, self.axis.tuning, self.axis.shown, self._overview
        if not self.spectra:
            raise InputError(too_short(self.samples, self.axis))
        mean_db, max_db, min_db = to_db(self.total_powers())
        starts, _, rows = self.overview()
        extras: dict[str, Any] = {}
        if self.tally.mixed or self.hop != settings.hop:
            extras = {"hit_weights": self.tally.hit_weights()[:, bins], "row_weights": overview.row_weights}
        if not isinstance(settings.window, str):
            extras["window_digest"] = window_digest(settings.window)
        if settings.span:
            extras |= {"span_hz": np.array(settings.span), "decimation": self.axis.stride}
        if self.axis.baseline_db is not None:
            extras["baseline_db"] = self.axis.baseline_db
        return Summary(
            frequency_hz=self.axis.frequency_hz.copy(),
            mean_db=mean_db,
            max_db=max_db,
            min_db=min_db,
            hits=self.tally.hits()[:, bins].copy(),
            level_edges_db=Grid().edges_db,
            waterfall_db=to_db(rows),
            row_start_sample=starts,
            row_spectra=overview.row_spectra,
            waterfall_mode=settings.waterfall_mode,
            samples=self.samples,
            spectra=self.spectra,
            bad_samples=self.bad_samples(),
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
            _extras=extras,
        )

    def close(self) -> None:
        if isinstance(self.zone, Tiling):
            self.zone.leave_device()
        self.tally.close()

    def _switch_to_floats(self) -> None:
        carried = self._encoding.decode(self._carry).view(np.uint8)
        self.move(self._make_backend, self._encoding.as_float())
        self._carry = carried

    def _carried_bad(self) -> int:
        """The backend counts only the first hop of each spectrum, which leaves out exactly the carry."""
        return self._encoding.count_bad(self._carry)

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
            batch = self._plan(first, left, self.hop * self.axis.stride)
            self._run(batch)
            taken = batch.spectra * batch.hop
            first, left = first + taken, left - batch.spectra
            self.next_sample += taken * self.axis.stride
            self._next_clock += taken * self.axis.stride
            self._max_hop = max(self._max_hop, batch.hop)
            self._spill(batch.spectra, taken)
            self._deliver(2)
            if isinstance(self.zone, Tiling):
                self.zone.offer(self.backend.batch_spectra)
        return first

    def _run(self, batch: Batch) -> None:
        backend, zone, stride = self.backend, self.zone, self.axis.stride
        if isinstance(zone, Tiling):
            backend.run(batch, None, zone.place(backend, batch, self.next_sample, stride))
        elif matches := backend.run(batch, zone):
            self._pending.append((self.next_sample, batch.hop * stride, batch.spectra, matches))

    def _plan(self, first: int, wanted: int, spacing: Spacing) -> Batch:
        backend, overview, picture = self.backend, self._overview, self.picture
        if not overview.room:
            self._halve_overview()
        count = min(wanted, backend.batch_spectra, overview.room)
        length = min(backend.slice_length(count), 1 << overview.shift)
        if picture:
            length = min(length, picture.row_spectra())
            count = min(count, picture.room())
        index, phase = overview.spectra, overview.spectra % length
        count = min(count, backend.batch_slices * length - phase)
        history = picture.advance(index, count, self._next_clock, self.next_sample, spacing) if picture else Cursor()
        whole = overview.advance(count, self.next_sample, self.hop, spacing)
        return Batch(first, self.hop, count, length, phase, whole, history)

    def _halve_overview(self) -> None:
        self.backend.halve_overview()
        self._overview.halve()

    def _spill(self, spectra: int, samples: int) -> None:
        self._unspilled_spectra += spectra
        self._unspilled_samples += samples
        if self._unspilled_spectra >= _SPILL_SPECTRA:
            self._unspilled_spectra = 0
            self.tally.hits()
            if self.picture:
                self.picture.step()
        if self._unspilled_samples >= _SPILL_SAMPLES:
            self.bad_samples()

    def _deliver(self, keep: int) -> None:
        while len(self._pending) > keep:
            start, hop, spectra, matches = self._pending.popleft()
            self.on_scanned(Scanned(start, hop, spectra, matches()))


def too_short(samples: int, axis: Axis) -> str:
    if not samples:
        return "there is no sweep in that stretch" if axis.tuning.is_swept else "the input is empty"
    hint = "; try a smaller --fft-size" if 64 <= samples < axis.fft_size else ""
    if axis.span and samples < axis.least_samples:
        hint = "; try a wider --span or a smaller --fft-size"
    elif axis.span and not axis.tuning.holds(axis.span, real=False):
        return "the span lies outside the input's band"
    return f"the input has {samples} samples, and one spectrum needs {axis.least_samples} in a row{hint}"
