"""The picture of one stretch: rough at first if it is long, and then exact."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.axis import Tuning
from ...core.block import Block, Clipping, Stretch
from ...core.encoding import Bytes
from ...core.frame import TRACES, Frame, Rows, present_arrays, still_layers, utc_offset_of
from ...core.levels import Grid, to_db
from ...core.measure import noise_db
from ...core.options import Settings
from ...engines.engine import Engine
from ...sources.recording import Recording
from ..background import Steps
from .reader import Reader

_ROUGH_FROM_POINTS = 1 << 26
_ROUGH_POINTS, _ROUGH_ROWS = 1 << 20, 512
_PROGRESS_S = 0.4


class Question(NamedTuple):
    recording: Recording
    stretch: Stretch
    """It lies within the recording."""
    tuning: Tuning
    """Samples of any other are left out."""
    settings: Settings


class Picture(NamedTuple):
    question: Question
    frame: Frame
    exact: float
    """The share of the stretch whose every sample is in it."""
    has_other_tunings: bool = False
    clips: bool = False


class _Lines(NamedTuple):
    starts: NDArray[np.int64]
    length: int
    powers: NDArray[np.float32]


def _frame(engine: Engine, utc_offset_s: float | None) -> tuple[Frame, dict[str, NDArray[Any]]]:
    """All but the waterfall, and its layers. The stretch is one step, so its live trace is its average."""
    axis, settings, grid = engine.axis, engine.settings, Grid()
    hits, traces = engine.tally.hits()[:, axis.shown].copy(), np.zeros((len(TRACES), axis.bins))
    if engine.spectra:
        mean, highest, lowest = engine.total_powers()
        traces[:4] = mean, mean, highest, lowest
    layers: dict[str, NDArray[Any]] = still_layers(hits, hits, engine.spectra)
    frame = Frame(
        axis=axis,
        grid=grid,
        window=settings.window_name,
        rbw_bins=settings.rbw_bins,
        hop=settings.hop,
        spectra=engine.spectra,
        utc_offset_s=utc_offset_s,
        rows=Rows(0, np.empty(0, np.int64), np.empty(0, np.int64), 0, 1),
        traces_db=to_db(traces).astype(np.float32),
        present=partial(present_arrays, layers),
        density=lambda index: layers["density"][:, index],
        time_at_levels=lambda index: (hits[:, index], grid),
        hit_weights=lambda: hits,
        noise_db=noise_db(hits, grid.edges_db, axis),
    )
    return frame, layers


def _with_rows(frame: Frame, layers: dict[str, NDArray[Any]], lines: _Lines, covered: list[Stretch]) -> Frame:
    rows = Rows(0, lines.starts, lines.starts, covered[-1].stop if covered else 0, lines.length, tuple(covered))
    return replace(
        frame, epoch=object(), rows=rows, present=partial(present_arrays, layers | {"history": lines.powers})
    )


def _lines(engine: Engine) -> _Lines:
    """A spectrum is drawn at the middle of the samples that it covers, and a sweep from its start."""
    starts, length, powers = engine.overview()
    if engine.axis.tuning.is_swept:
        return _Lines(starts, length, powers)
    return _Lines(starts + (engine.axis.window_samples - engine.hop * engine.axis.stride) // 2, length, powers)


def add_to(covered: list[Stretch], block: Block) -> None:
    if covered and block.position < covered[-1].stop:  # a device has failed, and the work starts again
        covered.clear()
    goes_on = covered and covered[-1].stop == block.position
    covered.append(Stretch(covered.pop().start if goes_on else block.position, block.stop))


def scattered(recording: Recording, places: NDArray[np.int64], size: int) -> Iterator[Block]:
    """`size` samples from each place that has so many in a row."""
    for place in places.tolist():
        block = recording.read(place, size, np.empty(16 * size, np.uint8))
        if block and block.samples == size:
            yield block


def _rough(reader: Reader, question: Question) -> tuple[Frame, dict[str, NDArray[Any]], _Lines] | None:
    """From single spectra, evenly spread."""
    recording, stretch, tuning, settings = question
    size, encoding = settings.fft_size, recording.info.encoding
    count = min(_ROUGH_ROWS, _ROUGH_POINTS // size)
    places = stretch.start + (stretch.length - size) // count * np.arange(count, dtype=np.int64)
    found = [b for b in scattered(recording, places, size) if (b.tuning, b.encoding) == (tuning, encoding)]
    if not found:
        return None
    joined = Block(np.concatenate([block.data for block in found]), encoding, tuning, 0)
    for _ in reader.run(replace(settings, overlap=0), tuning, encoding, lambda buffer_for: [joined]):
        pass
    frame, layers = _frame(reader.engine, utc_offset_of(found[0]))
    starts = np.array([block.position for block in found], np.int64)
    return (
        replace(frame, hop=settings.hop),
        layers,
        _Lines(starts, stretch.length // count, reader.engine.overview()[2]),
    )


def picture_of(reader: Reader, question: Question) -> Steps[Picture]:
    recording, stretch, tuning, settings = question
    is_long = stretch.length * settings.fft_size / settings.hop > _ROUGH_FROM_POINTS
    rough = _rough(reader, question) if is_long and not (settings.span or tuning.is_swept) else None
    if rough:
        yield Picture(question, _with_rows(*rough, [stretch]), 0.0)

    tunings = {tuning}

    def blocks(buffer_for: Callable[[int], Bytes]) -> Iterator[Block]:
        for block in recording.blocks(stretch, buffer_for):
            tunings.add(block.tuning)
            yield block if block.tuning == tuning else block.part(block.samples)

    covered: list[Stretch] = []
    clipping = Clipping()
    utc_offset_s, due = None, time.monotonic() + _PROGRESS_S
    for block in reader.run(settings, tuning, recording.info.encoding, blocks):
        if block.samples:
            add_to(covered, block)
            clipping.look_at(block)
            utc_offset_s = utc_offset_of(block) if utc_offset_s is None else utc_offset_s
        if block.stop >= stretch.stop:
            continue
        if (started := time.monotonic()) < due or not reader.engine.spectra:
            yield None
            continue
        exact, lines = (block.stop - stretch.start) / stretch.length, _lines(reader.engine)
        if rough:
            frame, layers, (starts, _, powers) = rough
            later = starts >= block.stop
            lines = _Lines(
                np.append(lines.starts, starts[later]), lines.length, np.vstack((lines.powers, powers[later]))
            )
            yield Picture(
                question, _with_rows(frame, layers, lines, [*covered, Stretch(block.stop, stretch.stop)]), exact
            )
        else:
            yield Picture(question, _with_rows(*_frame(reader.engine, utc_offset_s), lines, covered), exact)
        due = time.monotonic() + max(_PROGRESS_S, 10 * (time.monotonic() - started))
    covered = [each for each in covered if tuning.is_swept or each.length >= reader.engine.axis.least_samples]
    yield Picture(
        question,
        _with_rows(*_frame(reader.engine, utc_offset_s), _lines(reader.engine), covered),
        1.0,
        len(tunings) > 1,
        clipping.seen,
    )
