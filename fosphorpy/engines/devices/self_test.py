"""A known signal through every kernel of a program, against numpy in float64."""

from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...core.axis import Tuning
from ...core.block import Block
from ...core.encoding import Bytes, Encoding
from ...core.errors import DeviceError
from ...core.frame import TRACES, Patch, present_arrays
from ...core.levels import CODES_PER_DB, FLOOR_DB, LEVELS, Grid, to_db
from ..backend import LEAST, PEAK, SUM, Backend, Batch, Cursor, Matches, Step, Zone, level_code
from ..down_converter import DownConverter, MakeFilters
from ..numpy_filters import NumpyFilters
from ..running import empty_trace
from ..tally import Tally

Powers = NDArray[np.float64]
LONG_SLICE = 64
"""So many spectra take the GPU form's `tally` along its other path."""
_SHORT_SLICE, _SHORT_SLICES = 2, 2
_STEP = Step(spectra=0, keep={"": 0.25}, fade=0.5, share=0.5, hold=0.5)


def known_signal(encoding: Encoding, count: int, with_bad: bool = True) -> Bytes:
    """Noise, and a tone that swells. Only floats can have the one bad sample."""
    noise = np.random.default_rng(1).uniform(-0.1, 0.1, (count, 2))
    tone = np.linspace(0.2, 0.8, count) * np.exp(0.77j * np.arange(count))
    values = (noise + tone.view(np.float64).reshape(-1, 2))[:, : 1 if encoding.real else 2]
    stored = (values * encoding.full_scale + encoding.zero).astype(encoding.dtype)
    if with_bad and encoding.dtype.kind == "f":
        stored[9, -1] = np.nan
    return stored.ravel().view(np.uint8)


def _require(what: str, is_right: Any) -> None:
    if not np.all(is_right):
        raise DeviceError(f"computes {what} wrongly")


def _bounds(powers: Powers) -> tuple[Powers, Powers]:
    """0.03 dB each way, and float32's rounding beside a strong tone."""
    amplitudes = np.sqrt(powers)
    slack = 0.0035 * amplitudes + 1e-6
    return np.maximum(amplitudes - slack, 0) ** 2, (amplitudes + slack) ** 2


def _require_powers(what: str, found: NDArray[Any], wanted: Any) -> None:
    lowest, highest = _bounds(np.asarray(wanted))
    _require(what, (found >= lowest) & (found <= highest))


def check_kernels(backend: Backend, long_slice: int = LONG_SLICE) -> None:
    """Raises unless a new backend gets all of this right. It is then good for nothing but `present`."""
    job, size = backend.job, backend.job.settings.fft_size
    hop, long_slice = size // 4 + 1, min(long_slice, backend.batch_spectra)
    short = _SHORT_SLICE * _SHORT_SLICES
    data = known_signal(job.encoding, (long_slice + short - 1) * hop + size)
    samples = job.encoding.floats(data) * np.float64(job.encoding.full_scale)
    powers = np.abs(np.fft.fft(sliding_window_view(samples, size)[::hop] * job.window().astype(np.float64))) ** 2
    if job.encoding.real:
        powers[:, :: size // 2] /= 4
    first, second = powers[:long_slice], powers[long_slice:]
    Tally(backend, hop)  # this empties the totals
    if job.display:
        backend.write("traces", np.stack([empty_trace(name, size) for name in TRACES]))
    backend.load(data)

    # One long slice fills a row of maxima, with a trigger. Short slices then fill rows of means.
    _set_waterfall_mode(backend, "max")
    row, zone = Cursor(rows=8, shift=long_slice.bit_length() - 1), _zone_for(first)
    matches = backend.run(Batch(0, hop, long_slice, long_slice, 0, row, row if job.display else Cursor()), zone)
    _require_powers("a spectrum", backend.read("totals")()[PEAK], first.max(axis=0))
    assert matches
    _check_matches(matches(), first, zone)
    first_hits = _checked_hits(backend, first)
    if job.display:
        backend.step(_STEP._replace(spectra=long_slice, keep={"": 0.0}, share=1.0))

    _set_waterfall_mode(backend, "mean")
    row = Cursor(rows=8, row=1, shift=_SHORT_SLICE.bit_length() - 1)
    backend.run(Batch(long_slice * hop, hop, short, _SHORT_SLICE, 0, row, row if job.display else Cursor()), None)
    totals = backend.read("totals")()[[PEAK, LEAST, SUM]]
    _require_powers("the totals", totals, [powers.max(axis=0), powers.min(axis=0), powers.sum(axis=0)])
    _require("the count of bad samples", backend.take_bad_samples() == (job.encoding.dtype.kind == "f"))
    second_hits = _checked_hits(backend, powers) - first_hits
    rows = np.vstack([first.max(axis=0), second.reshape(-1, _SHORT_SLICE, size).mean(axis=1)])
    _check_waterfalls(backend, rows)
    if job.display:
        backend.step(_STEP._replace(spectra=short))
        _check_persistence(backend, first_hits, second_hits)
        _check_traces(backend, first, second)
        _check_presenting(backend)


def _set_waterfall_mode(backend: Backend, mode: str) -> None:
    backend.job = replace(backend.job, settings=replace(backend.job.settings, waterfall_mode=mode))


def _zone_for(powers: Powers) -> Zone:
    """It begins in the widest gap among the highest levels, so that rounding takes no cell across."""
    highest_db = np.sort(to_db(powers).ravel())[-max(32, 2 * len(powers)) :]
    below = int(np.diff(highest_db).argmax())
    return Zone(np.full(powers.shape[1], level_code(highest_db[below : below + 2].mean()), np.int32), 2**17)


def _check_matches(matches: Matches, powers: Powers, zone: Zone) -> None:
    codes = (to_db(powers) - FLOOR_DB) * CODES_PER_DB
    inside = codes >= zone.lower
    _require("a trigger", sorted(matches[:, 0].tolist()) == np.flatnonzero(inside.any(axis=1)).tolist())
    for spectrum, count, peak, edges in matches.tolist():
        bins, (peak_code, peak_bin) = np.flatnonzero(inside[spectrum]), divmod(peak, 1 << 16)
        _require("a trigger", (count, divmod(edges, 1 << 16)) == (len(bins), (bins[0], bins[-1])) and peak_bin in bins)
        _require("a trigger", np.abs(np.array([codes[spectrum].max(), codes[spectrum, peak_bin]]) - peak_code) <= 5)


def _checked_hits(backend: Backend, powers: Powers) -> NDArray[np.uint8]:
    """A level near an edge may fall in either row, so each bin's sum of row numbers has a range."""
    hits, grid = backend.read("hits")(), Grid()
    _require("the histogram", hits.sum(axis=0) == len(powers))
    rows = [np.clip((to_db(each) - grid.bottom_db) // grid.step_db, 0, LEVELS - 1) for each in _bounds(powers)]
    found = sum(number * line.astype(np.int64) for number, line in enumerate(hits))
    _require("the histogram", (found >= rows[0].sum(axis=0)) & (found <= rows[1].sum(axis=0)))
    return hits.astype(np.uint8)


def _check_waterfalls(backend: Backend, rows: Powers) -> None:
    for name in ("overview", "history") if backend.job.display else ("overview",):
        _require_powers("the waterfall", backend.read(name, len(rows))(), rows)
    backend.halve_overview()
    halved = np.array([(rows[0] + rows[1]) / 2, rows[2] / 2])
    _require_powers("the waterfall", backend.read("overview", 2)(), halved)
    _set_waterfall_mode(backend, "max")
    backend.halve_overview()
    _require_powers("the waterfall", backend.read("overview", 1)(), halved.max(axis=0))


def _check_persistence(backend: Backend, first: NDArray[np.uint8], second: NDArray[np.uint8]) -> None:
    """A row at a time, since at 65,536 points each array has 128 MiB."""
    keep = _STEP.keep[""]
    weights = keep / int(first[:, 0].sum()), (1 - keep) / int(second[:, 0].sum())
    for found, old, new in zip(backend.read("density")(), first, second, strict=True):
        _require("the persistence", np.abs(found - (old * weights[0] + new * weights[1])) < 1e-5)
    for found, old, new in zip(backend.read("glow")(), first, second, strict=True):
        _require("the persistence", found == np.maximum(new > 0, (old > 0) * _STEP.fade))


def _check_traces(backend: Backend, first: Powers, second: Powers) -> None:
    live, earlier = second.mean(axis=0), first.mean(axis=0)
    average = earlier + (live - earlier) * _STEP.share
    highest = np.maximum(first.max(axis=0) * _STEP.hold, second.max(axis=0))
    lowest = np.minimum(first.min(axis=0), second.min(axis=0))
    _require_powers("the traces", backend.read("traces", 4)(), [live, average, highest, lowest])


def _check_presenting(backend: Backend) -> None:
    columns = np.arange(1, min(backend.job.settings.fft_size, 256) - 3, 2, dtype=np.int32)
    layers = {name: backend.read(name)()[:, :256].copy() for name in ("density", "glow", "traces")}
    layers["history"] = backend.read("history", 3)()
    spans = {
        "density": [(level, 8) for level in range(0, LEVELS, 8)],
        "history": [(0, 1), (1, 2)],
        "traces": [(row, 1) for row in range(len(TRACES))],
    }
    patches = [Patch(layer, columns, 3, np.array(lines, np.int32)) for layer, lines in spans.items()]
    found = backend.present(patches)()
    _require("the picture", found is not None and np.abs(found - present_arrays(layers, patches)) < 0.01)


def check_filters(make_filters: MakeFilters, encoding: Encoding, count: int) -> None:
    """Raises unless a down-converter gives what numpy's does, over uneven blocks far into an input."""
    whole = Block(known_signal(encoding, count), encoding, Tuning(), 10**12 + 7)
    for span in ((0.08, 0.17), (0.117, 0.1285)):  # the second has a filter too wide for a GPU to take in one tile
        with closing(DownConverter(span, Tuning(), make_filters)) as tested:
            trusted = DownConverter(span, Tuning(), NumpyFilters)
            for block in (whole.part(0, 11), whole.part(11, count // 2), whole.part(count // 2)):
                found, wanted = (each.apply(block).data.view(np.complex64) for each in (tested, trusted))
                _require("a span", np.abs(found - wanted) < 1e-5)
            _require("the count of bad samples", tested.take_bad_samples() == trusted.take_bad_samples())
