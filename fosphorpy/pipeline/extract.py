"""The samples of a stretch, as they are or down-converted: for `read`, `cut` and the box."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from ..core.axis import Tuning
from ..core.block import ENDLESS, Block, Stretch
from ..core.encoding import Encoding
from ..core.errors import InputError
from ..core.options import Input
from ..core.span import HEADROOM, cascade
from ..core.units import Range, format_si
from ..engines.devices.builders import filters_for
from ..engines.devices.choose import candidates
from ..engines.down_converter import DownConverter
from ..sources.base import Source
from ..sources.recording import Player, Recording
from ..sources.streams.pipe import PipeSource
from .checks import check_span, check_within

_BUFFER_BYTES = 8 << 20
_FILTER_WIDTHS = 40
"""The filters are shorter than this many times 1 / width."""


def filters_fit(recording: Recording, tuning: Tuning, span: Range) -> bool:
    """With a shorter recording, every output would be made partly of the zeros beyond it, and read low."""
    return 2 * cascade(tuning.sample_rate or 1.0, span[1] - span[0]).reach < recording.all_samples


def from_recording(
    recording: Recording, stretch: Stretch, span: Range | None, device: str | None, headroom: float = HEADROOM
) -> Iterator[Block]:
    """Each block holds until the next is asked for, and may be empty. The filters also see round the stretch."""
    buffer = np.empty(_BUFFER_BYTES, np.uint8)
    if span is None:
        yield from recording.blocks(stretch, lambda count: buffer)
        return
    if not filters_fit(recording, tuning := recording.tuning_at(stretch.start), span):
        least = format_si(_FILTER_WIDTHS * (tuning.sample_rate or 1) / recording.all_samples, "Hz", 2)
        raise InputError(f"{recording.info.name}: is too short for so narrow a span; take one at least {least} wide")
    with closing(_converter(span, tuning, recording.info.encoding, device, headroom)) as converter:
        wider = Stretch(max(0, stretch.start - converter.reach), stretch.stop + converter.reach)
        yield from _converted(recording.blocks(wider, lambda count: buffer), converter, stretch)


def from_source(source: Source, given: Input, span: Range | None, device: str | None) -> Iterator[Block]:
    """The stretch that `given` asks for. What can be refused is refused before this returns."""
    source.identify()
    info, rate = source.info, source.info.tuning.sample_rate
    if info.tuning.is_swept:
        raise InputError(f"{info.name}: holds sweeps, which are levels and have no samples to read or cut")
    first, stop = given.stretch(rate)
    if span and (rate or source.kind != "live"):
        check_span(span, info.known_tunings, info.encoding.real)
    if isinstance(source, Player):
        extent = source.recording.extent
        if info.samples is not None:
            check_within(info.name, Stretch(first, max(first + 1, stop or 0)), Stretch(0, extent.stop), rate)
        blocks = from_recording(source.recording, extent, span, device)
    else:
        blocks = _from_stream(source, Stretch(first, stop or ENDLESS), span, device)
    return _to_the_end(blocks, source, Stretch(first, stop or first))


def _to_the_end(blocks: Iterator[Block], source: Source, wanted: Stretch) -> Iterator[Block]:
    """Where the length is not known in advance, a stretch past the end shows only there."""
    info, end = source.info, None
    for block in blocks:
        if block.samples:
            yield block
            end = block.stop
    if end is None:
        raise InputError(f"{info.name}: has no samples there")
    if info.samples is None and end < wanted.stop - 1 and not source.interrupted.is_set():
        if source.kind == "file":
            check_within(info.name, wanted, Stretch(0, end), info.tuning.sample_rate)
        warnings.warn(f"{info.name}: ended {wanted.stop - end} samples early", stacklevel=1)


def _from_stream(source: Source, stretch: Stretch, span: Range | None, device: str | None) -> Iterator[Block]:
    buffer = np.empty(_BUFFER_BYTES, np.uint8)
    blocks = iter(lambda: source.read(buffer), None)
    if span is None:
        yield from blocks
        return
    with closing(_converter(span, source.info.tuning, source.info.encoding, device, HEADROOM)) as converter:
        if isinstance(source, PipeSource):
            source.margin = converter.reach
        yield from _converted(blocks, converter, stretch)


def _converter(span: Range, tuning: Tuning, encoding: Encoding, device: str | None, headroom: float) -> DownConverter:
    """The silence round the input comes as floats."""
    return DownConverter(span, tuning, filters_for(next(candidates(device)), (encoding, encoding.as_float())), headroom)


def _converted(blocks: Iterable[Block], converter: DownConverter, stretch: Stretch) -> Iterator[Block]:
    """Zeros stand for what lies beyond the input or a gap, so that the outputs reach to its ends."""
    last, gap, dropped, bad, lacking = None, False, 0, 0, 0

    def outputs(block: Block) -> Iterator[Block]:
        nonlocal gap, dropped, bad
        for start in range(0, block.samples, converter.most_samples):
            part = converter.apply(block.part(start, start + converter.most_samples)).between(*stretch)
            bad += converter.take_bad_samples()
            yield replace(part, gap=gap, dropped=dropped)
            gap, dropped = (False, 0) if part.samples else (gap, dropped)

    def silence(like: Block, position: int) -> Iterator[Block]:
        encoding, stop = Encoding.of("<f4", like.encoding.real), position + converter.reach
        zeros = np.zeros(min(converter.reach, converter.most_samples) * encoding.sample_bytes, np.uint8)
        for start in range(position, stop, converter.most_samples):
            yield from outputs(Block(zeros, encoding, like.tuning, start, like.time_at(start)).part(0, stop - start))

    for block in blocks:
        if not (last and replace(block, encoding=last.encoding).follows(last)):
            if last:
                yield from silence(last, last.stop)
            converter.apply(block.part(0, 0))  # its reach depends on the rate
            converter.reset()
            gap, dropped = last is not None, dropped + block.dropped
            yield from silence(block, block.position - converter.reach)
        if not block.tuning.holds(converter.span, block.encoding.real):
            lacking += block.between(*stretch).samples
        yield from outputs(block)
        last = block
    if last:
        yield from silence(last, last.stop)
    if lacking:
        warnings.warn(f"{lacking} samples are left out, as their tuning lacks the span", stacklevel=1)
    if bad:
        warnings.warn(f"{bad} bad samples were taken as zero", stacklevel=1)
