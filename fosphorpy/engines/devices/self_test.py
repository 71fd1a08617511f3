"""A known signal through every kernel of a program, against numpy in float64."""

from collections.abc import Callable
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
from ...core.levels import CODES_PER_DB, FLOOR_DB, LEVELS, Grid, to_db, to_power
from ..backend import LEAST, PEAK, SUM, SUM_ERROR, Backend, Batch, Cursor, Job, Matches, Step, Zone, level_code
from ..down_converter import DownConverter, MakeFilters
from ..numpy_filters import NumpyFilters
from ..running import empty_trace
from ..tally import Tally

Powers = NDArray[np.float64]
_SHORT = Batch(0, 0, spectra=13, length=2, phase=1, overview=Cursor(), history=Cursor())
"""Seven slices. They finish the last row but one of a ring of four, and go on round its end."""
_RING_ROWS, _FIRST_ROW = 4, 2
_CODE_SLACK = 5
_STEP = Step(spectra=0, keep={"": 0.25}, fade=0.5, share=0.5, hold=0.5)


def known_signal(encoding: Encoding, count: int, with_bad: bool = True) -> Bytes:
    """Noise, and a tone that swells. Only floats can have the one bad sample."""
    noise = np.random.default_rng(1).uniform(-0.1, 0.1, (count, 2))
    tone = np.linspace(0.2, 0.8, count) * np.exp(0.77j * np.arange(count))
    values = (noise + tone.view(np.float64).reshape(-1, 2))[:, : 1 if encoding.real else 2]
    if encoding.is_levels:
        return (100 * noise[:, 0] + np.linspace(-50, -30, count)).astype(np.float32).view(np.uint8)
    stored = (values * encoding.full_scale + encoding.zero).astype(encoding.dtype)
    if with_bad and encoding.dtype.kind == "f":
        stored[9, -1] = np.nan
    return stored.ravel().view(np.uint8)


def require(what: str, is_right: Any) -> None:
    if not np.all(is_right):
        raise DeviceError(f"computes {what} wrongly")


def _bounds(powers: Powers) -> tuple[Powers, Powers]:
    """0.03 dB each way, and float32's rounding beside a strong tone."""
    amplitudes = np.sqrt(powers)
    slack = 0.0035 * amplitudes + 1e-6
    return np.maximum(amplitudes - slack, 0) ** 2, (amplitudes + slack) ** 2


def _require_powers(what: str, found: NDArray[Any], wanted: Any) -> None:
    lowest, highest = _bounds(np.asarray(wanted))
    require(what, (found >= lowest) & (found <= highest))


def check_kernels(backend: Backend, long_slice: int) -> None:
    """Raises unless a new backend gets all of this right. It is then good for nothing but `present`.

    One slice of `long_slice` spectra goes into a row of maxima, with a trigger. Short ones then go into rows of means.
    """
    job, size = backend.job, backend.job.settings.fft_size
    hop, long_slice = size if job.encoding.is_levels else size // 4 + 1, min(long_slice, backend.batch_spectra)
    data = known_signal(job.encoding, (long_slice + _SHORT.spectra - 1) * hop + size)
    powers = true_powers(job, data, hop)
    first, second = powers[:long_slice], powers[long_slice:]
    waterfalls = ("overview", "history") if job.display else ("overview",)
    Tally(backend, hop)  # this empties the totals
    if job.display:
        backend.write("traces", np.stack([empty_trace(name, size) for name in TRACES]))
    for name in waterfalls:
        backend.write(name, 3 * first.mean(axis=0, keepdims=True).astype(np.float32), _FIRST_ROW)
    backend.load(data)

    def run(batch: Batch, mode: str, shift: int, zone: Zone | None) -> Callable[[], Matches] | None:
        _set_waterfall_mode(backend, mode)
        row = Cursor(_RING_ROWS, _FIRST_ROW, shift, batch.phase, filled=1)
        return backend.run(batch._replace(hop=hop, overview=row, history=row if job.display else Cursor()), zone)

    shift, top_db = long_slice.bit_length(), to_db(first.max())
    zone = Zone(np.full(size, level_code(top_db - 7), np.int32), int(level_code(top_db - 1)))
    matches = run(_SHORT._replace(spectra=long_slice, length=1 << shift, phase=0), "max", shift, zone)
    _require_powers("a spectrum", backend.read("totals")()[PEAK], first.max(axis=0))
    assert matches
    _check_matches(matches(), first, zone)
    first_hits = _checked_hits(backend, first)
    if job.display:
        backend.step(_STEP._replace(spectra=long_slice, keep={"": 0.0}, share=1.0))

    short = _SHORT._replace(first_sample=long_slice * hop, hop=hop)
    run(short, "mean", 2, None)
    totals = backend.read("totals")()[[PEAK, LEAST, SUM]]
    _require_powers("the totals", totals, [powers.max(axis=0), powers.min(axis=0), powers.sum(axis=0)])
    has_bad_sample = job.encoding.dtype.kind == "f" and not job.encoding.is_levels
    require("the count of bad samples", backend.take_bad_samples() == has_bad_sample)
    second_hits = _checked_hits(backend, powers) - first_hits
    maxima = np.maximum(first.max(axis=0), 3 * first.mean(axis=0))
    rows = [part.mean(axis=0) for part in np.split(np.vstack([maxima, second]), [4, 8, 12])]
    _check_waterfalls(backend, waterfalls, np.roll(rows, _FIRST_ROW, axis=0))
    if job.display:
        backend.step(_STEP._replace(spectra=_SHORT.spectra))
        _check_persistence(backend, first_hits, second_hits)
        _check_traces(backend, first, second)
        _check_presenting(backend)
    _check_long_sum(backend, short, second.sum(axis=0))
    if job.encoding.is_levels:
        _check_holes(backend, data)
    else:
        _check_gains(backend, short, second)


def true_powers(job: Job, data: Bytes, hop: int) -> Powers:
    if job.encoding.is_levels:
        return to_power(data.view(np.float32).reshape(-1, hop))
    size, window = job.settings.fft_size, job.window().astype(np.float64) * job.encoding.full_scale
    frames = sliding_window_view(job.encoding.floats(data), size)[::hop]
    powers = np.array([np.abs(np.fft.fft(frame * window)) ** 2 for frame in frames])
    if job.encoding.real:
        powers[:, :: size // 2] /= 4
    return powers


def _set_waterfall_mode(backend: Backend, mode: str) -> None:
    backend.job = replace(backend.job, settings=replace(backend.job.settings, waterfall_mode=mode))


def _check_matches(matches: Matches, powers: Powers, zone: Zone) -> None:
    """A level at the zone's edge may count or not."""
    found = {spectrum: rest for spectrum, *rest in matches.tolist()}
    require("a trigger", len(found) == len(matches) and set(found) <= set(range(len(powers))))
    for spectrum, spectrum_powers in enumerate(powers):
        codes = (to_db(spectrum_powers) - FLOOR_DB) * CODES_PER_DB
        depth = np.minimum(codes - zone.lower, zone.upper - codes)
        sure, possible = np.flatnonzero(depth > _CODE_SLACK), np.flatnonzero(depth > -_CODE_SLACK)
        count, peak, edges = found.get(spectrum, (0, 0, 0))
        require("a trigger", len(sure) <= count <= len(possible))
        if count:
            (peak_code, peak_bin), (lowest, highest) = divmod(peak, 1 << 16), divmod(edges, 1 << 16)
            require("a trigger", np.isin([peak_bin, lowest, highest], possible))
            require("a trigger", abs(codes[peak_bin] - peak_code) < _CODE_SLACK)
            require("a trigger", (lowest <= sure) & (sure <= highest) & (codes[sure] < peak_code + _CODE_SLACK))


def _checked_hits(backend: Backend, powers: Powers) -> NDArray[np.uint16]:
    """A level near an edge may fall in either row, so each bin's sum of row numbers has a range."""
    hits, grid = backend.read("hits")(), Grid()
    require("the histogram", hits.sum(axis=0) == len(powers))
    rows = [np.clip((to_db(each) - grid.bottom_db) // grid.step_db, 0, LEVELS - 1) for each in _bounds(powers)]
    found = sum(number * line.astype(np.int64) for number, line in enumerate(hits))
    require("the histogram", (found >= rows[0].sum(axis=0)) & (found <= rows[1].sum(axis=0)))
    return hits.astype(np.uint16)


def _check_waterfalls(backend: Backend, names: tuple[str, ...], rows: Powers) -> None:
    for name in names:
        _require_powers("the waterfall", backend.read(name, len(rows))(), rows)
    backend.halve_overview()
    halved = (rows[::2] + rows[1::2]) / 2
    _require_powers("the waterfall", backend.read("overview", 2)(), halved)
    _set_waterfall_mode(backend, "max")
    backend.halve_overview()
    _require_powers("the waterfall", backend.read("overview", 1)(), halved.max(axis=0))


def _check_long_sum(backend: Backend, batch: Batch, added: Powers) -> None:
    """After hours, what a batch adds is below the sum's rounding. A compiler that reorders sums would lose it."""
    totals = backend.read("totals")()
    totals[SUM], totals[SUM_ERROR] = 2.0**26 * added, 0
    backend.write("totals", totals)
    backend.run(batch, None)
    after = backend.read("totals")().astype(np.float64)
    _require_powers("a long sum", after[SUM] - totals[SUM] + after[SUM_ERROR], added)


def _check_gains(backend: Backend, batch: Batch, powers: Powers) -> None:
    gains = np.random.default_rng(1).random(powers.shape[1:], np.float32)
    Tally(backend, batch.hop)
    backend.set_gains(gains)
    backend.run(batch, None)
    backend.set_gains(None)
    _require_powers("a baseline", backend.read("totals")()[PEAK], powers.max(axis=0) * gains)


def _check_holes(backend: Backend, data: Bytes) -> None:
    size = backend.job.settings.fft_size
    levels = data.view(np.float32).reshape(-1, size)[: _SHORT.spectra].copy()
    levels[1:, ::3] = np.nan
    Tally(backend, size)
    backend.load(levels.reshape(-1).view(np.uint8))
    backend.run(_SHORT._replace(hop=size), None)
    powers, totals = to_power(levels), backend.read("totals")()[[PEAK, LEAST, SUM]]
    _require_powers("holes", totals, [join(powers, axis=0) for join in (np.nanmax, np.nanmin, np.nansum)])
    require("holes", backend.read("hits")().sum(axis=0) == np.isfinite(levels).sum(axis=0))


def _check_persistence(backend: Backend, first: NDArray[np.uint16], second: NDArray[np.uint16]) -> None:
    """A row at a time, since at 65,536 points each array has 128 MiB."""
    keep = _STEP.keep[""]
    weights = keep / int(first[:, 0].sum()), (1 - keep) / int(second[:, 0].sum())
    for found, old, new in zip(backend.read("density")(), first, second, strict=True):
        require("the persistence", np.abs(found - (old * weights[0] + new * weights[1])) < 1e-5)
    for found, old, new in zip(backend.read("glow")(), first, second, strict=True):
        require("the persistence", found == np.maximum(new > 0, (old > 0) * _STEP.fade))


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
    require("the picture", found is not None and np.abs(found - present_arrays(layers, patches)) < 0.01)


def check_filters(make_filters: MakeFilters, encoding: Encoding, count: int) -> None:
    """Raises unless a down-converter gives what numpy's does, over uneven blocks far into an input."""
    whole = Block(known_signal(encoding, count), encoding, Tuning(), 10**12 + 7)
    for span in ((0.08, 0.17), (0.117, 0.1285)):  # the second has a filter too wide for a GPU to take in one tile
        with closing(DownConverter(span, Tuning(), make_filters)) as tested:
            trusted = DownConverter(span, Tuning(), NumpyFilters)
            for block in (whole.part(0, 11), whole.part(11, count // 2), whole.part(count // 2)):
                found, wanted = (each.apply(block).data.view(np.complex64) for each in (tested, trusted))
                require("a span", np.abs(found - wanted) < 1e-5)
            require("the count of bad samples", tested.take_bad_samples() == trusted.take_bad_samples())
