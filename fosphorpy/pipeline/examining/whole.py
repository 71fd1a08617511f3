"""The timeline's picture of a whole recording, from every sample."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...core.block import Block, Stretch
from ...core.encoding import Bytes
from ...core.frame import Floats, WholePicture
from ...core.levels import FLOOR_POWER
from ...core.options import Settings
from ...core.sweep_block import SweepBlock
from ...core.windows import window_values
from ...engines.engine import Engine
from ...sources.recording import Recording
from ..background import Steps
from .reader import Reader
from .stretch import add_to, scattered

SETTINGS = Settings(fft_size=256, window="hann", overlap=0.5)
"""A short transform shows short bursts best, and this overlap lets none slip between two."""
_COLUMNS, _BANDS = 2048, 32
_ROUGH_COLUMNS = (64, 256, 1024)
_ROUGH_S, _PROGRESS_S = 0.05, 0.25
_RANGE_DB, _DEEPEST = (15.0, 40.0), 1e-8


def _bands(powers: NDArray[np.floating]) -> Floats:
    return np.maximum.reduceat(powers, np.arange(_BANDS) * (powers.shape[1] // _BANDS), axis=1).astype(np.float32)


def _columns(extent: Stretch, starts: NDArray[np.int64], bands: Floats) -> Floats:
    """Every row goes into some column. Levels are over the usual one, which differs between rough and exact rows."""
    edges = extent.start + np.arange(_COLUMNS) * (extent.length / _COLUMNS)
    usual = max(float(np.median(bands)), float(bands.max()) * _DEEPEST, FLOOR_POWER)
    firsts = np.maximum(np.searchsorted(starts, edges, "right") - 1, 0)
    return (np.maximum.reduceat(bands, firsts).T / usual).astype(np.float32)


def _picture(extent: Stretch, columns: Floats, exact: float) -> WholePicture:
    top_db = min(max(10 * float(np.log10(max(columns.max(), 1))), _RANGE_DB[0]), _RANGE_DB[1])
    return WholePicture(extent, np.ascontiguousarray(columns), top_db, exact)


def _rough(recording: Recording, count: int) -> Floats:
    """With numpy, which has no kernel to wait for."""
    extent, size, real = recording.extent, SETTINGS.fft_size, recording.info.encoding.real
    places = extent.start + max(0, extent.length - size) * np.arange(count, dtype=np.int64) // count
    found = [block for block in scattered(recording, places, size) if block.encoding.real == real]
    if not found:
        return np.zeros((_BANDS, _COLUMNS), np.float32)
    points = np.array([block.encoding.floats(block.data) for block in found]) * window_values(SETTINGS.window, size)
    bins = np.fft.rfft(points) if real else np.fft.fftshift(np.fft.fft(points), axes=1)
    # One spectrum's noise is far more uneven than the peak of many, and is toned down so as not to look like signals.
    return _columns(extent, np.array([block.position for block in found]), _bands(np.abs(bins) ** 2)) / np.float32(2)


def _exact(engine: Engine, extent: Stretch, covered: list[Stretch]) -> Floats:
    """Where samples were lost it is dark."""
    (starts, _, powers), (begins, ends) = engine.overview(), np.array(covered, np.int64).T
    edges = np.linspace(*extent, _COLUMNS + 1)
    lit = np.searchsorted(begins, edges[1:]) > np.searchsorted(ends, edges[:-1], "right")
    return _columns(extent, starts + SETTINGS.hop // 2, _bands(powers)) * lit


def _between_blocks(gives_way: Callable[[], bool]) -> Iterator[None]:
    """The work may be given up here, and also while it rests."""
    yield None
    while gives_way():
        time.sleep(0.01)
        yield None


def _of_sweeps(gives_way: Callable[[], bool], recording: Recording) -> Steps[WholePicture]:
    """Their levels are ready, so it needs no engine."""
    extent, levels = recording.extent, np.full((_COLUMNS, _BANDS), np.nan, np.float32)
    for block in recording.blocks(extent, lambda count: np.empty(0, np.uint8)):
        assert isinstance(block, SweepBlock)
        bands = np.fmax.reduceat(block.levels, np.arange(_BANDS) * block.levels.shape[1] // _BANDS, axis=1)
        ends = (np.stack((block.starts, block.starts + block.lengths)) - extent.start) * (_COLUMNS / extent.length)
        firsts, lasts = np.minimum(ends, _COLUMNS - 1).astype(np.intp)
        for further in range(int((lasts - firsts).max(initial=0)) + 1):
            covers = (firsts + further < lasts) | (further == 0)
            np.fmax.at(levels, firsts[covers] + further, bands[covers])
        yield from _between_blocks(gives_way)
    usual = np.median(known) if len(known := levels[~np.isnan(levels)]) else 0
    yield _picture(extent, np.nan_to_num(10 ** (np.minimum(levels - usual, 100) / 10)).T.astype(np.float32), 1.0)


def whole_picture(
    device: Callable[[], str], gives_way: Callable[[], bool], recording: Recording
) -> Steps[WholePicture]:
    """It rests for as long as it `gives_way`. All tunings are drawn alike, from the lowest bin to the highest."""
    extent, info, started = recording.extent, recording.info, time.monotonic()
    if info.tuning.is_swept:
        yield from _of_sweeps(gives_way, recording)
        return
    for count in _ROUGH_COLUMNS:
        yield _picture(extent, rough := _rough(recording, count), 0.0)
        if time.monotonic() - started > _ROUGH_S:
            break

    def blocks(buffer_for: Callable[[int], Bytes]) -> Iterator[Block]:
        tuning = info.tuning
        for block in recording.blocks(extent, buffer_for):
            yield replace(block, gap=block.gap or block.tuning != tuning)
            tuning = block.tuning

    covered: list[Stretch] = []
    with closing(Reader(device)) as reader:
        due = time.monotonic() + _PROGRESS_S
        for block in reader.run(SETTINGS, info.tuning, info.encoding, blocks):
            add_to(covered, block)
            if time.monotonic() > due and reader.engine.spectra and block.stop < extent.stop:
                share = (block.stop - extent.start) / extent.length
                done = np.arange(_COLUMNS) < share * _COLUMNS
                yield _picture(extent, np.where(done, _exact(reader.engine, extent, covered), rough), share)
                due = time.monotonic() + _PROGRESS_S
            yield from _between_blocks(gives_way)
        yield _picture(extent, _exact(reader.engine, extent, covered) if reader.engine.spectra else rough, 1.0)
