"""What a worker does with a piece. It changes nothing outside itself, so an executor may run it twice."""

from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...core.block import Block
from ...core.options import Options
from ...core.summary import Summary
from ...core.threads import on_one_core
from ...sources.file import FileRecording
from ...sources.recording import Player
from ...triggers.runs import Run
from ..failover import Failover
from ..processor import Processor
from .order import open_order
from .plan import Part, Piece

_BLOCK_BYTES = 8 << 20


@dataclass(frozen=True)
class Result:
    """Of one part."""

    runs: list[Run]
    """The first and the last may be too short for an event, since they may go on in another part."""
    bad_samples: int = 0
    summary: Summary | None = None
    """With only the rows of `hits` from `first_level` to the last that was hit, in the narrowest type for them."""
    first_level: int = 0


def run_piece(order: bytes, piece: Piece) -> list[Result]:
    with on_one_core():
        options, recording = open_order(order)
        with closing(recording):
            failover = Failover(options.devices.device)
            while True:
                if results := _attempt(recording, options, failover, piece):
                    return results


def _attempt(recording: FileRecording, options: Options, failover: Failover, piece: Piece) -> list[Result] | None:
    """None if the device has failed, and `failover` has gone on to the next."""
    results = []
    with closing(Processor(Player(recording), options, None, display=False, failover=failover)) as processor:
        for part in piece:
            if (result := _run_part(processor, recording, options, part)) is None:
                return None
            results.append(result)
    return results


def _run_part(processor: Processor, recording: FileRecording, options: Options, part: Part) -> Result | None:
    encoding, runs = recording.info.encoding, list[Run]()
    if processor.engine.samples:
        processor.use(processor.clear)
    processor.ledger.keeps = lambda number: part.kept
    processor.watch.on_run = runs.append
    # A retune starts the rows again, so an empty block brings it about before their length is set.
    processor.process(Block(np.empty(0, np.uint8), encoding, part.tuning, part.reads[0].start), flush=False)
    processor.use(lambda engine: engine.lengthen_rows(part.shift))
    most, neighbours_bad = _BLOCK_BYTES // encoding.sample_bytes, 0
    for stretch in part.reads:
        for block in recording.blocks(stretch, lambda left: processor.buffer(min(left, most), encoding)):
            if options.settings.span:  # its filters count every bad sample that they are given
                outside = block.between(0, part.own.start), block.between(part.own.stop)
                neighbours_bad += sum(each.encoding.count_bad(each.data) for each in outside)
            processor.process(block, flush=False)
            if processor.rewind_to is not None:
                return None
    processor.finish()
    totals = processor.totals()
    counts = processor.use(lambda engine: engine.counts(again=part.reads[-1].stop - part.own.stop))
    if processor.rewind_to is not None:
        return None
    if options.events.trigger:
        least = options.events.trigger.min_duration_s * part.tuning.clock_rate
        runs[1:-1] = [run for run in runs[1:-1] if run.samples >= least]
    result = Result(runs, counts["bad_samples"] - neighbours_bad)
    if summary := totals.kept.get(part.tuning):
        first_level, hits = _lit_rows(summary.hits)
        return replace(result, summary=replace(summary, hits=hits), first_level=first_level)
    return result


def _lit_rows(hits: NDArray[np.int64]) -> tuple[int, NDArray[np.int64]]:
    """All of them take 256 MiB at 65,536 points. The type is signed, so that it adds to int64 exactly."""
    most = hits.max(axis=1)
    lit = np.flatnonzero(most)
    return int(lit[0]), hits[lit[0] : lit[-1] + 1].astype(np.min_scalar_type(-1 - int(most.max())))
