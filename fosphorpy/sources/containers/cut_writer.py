"""Writing blocks to one file, whole or not at all: as SigMF, WAV or raw samples."""

import itertools
import json
import struct
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ...core.block import Annotation, Block
from ...core.encoding import Bytes, Encoding
from ...core.errors import InputError
from ...core.files import write_whole
from .sigmf import DATA, META
from .sigmf_writer import Note, Segment, meta_of

_RAW = (".cf32", ".cs16", ".cs8", ".cu8")
_WAV_TYPES = {"|u1": "|u1", "|i1": "|u1", "i2": "<i2", "u2": "<i2", "i4": "<i4", "u4": "<i4", "f4": "<f4", "f8": "<f8"}
_RIFF_LIMIT = _RF64_FROM = 0xFFFFFFFF


class Written(NamedTuple):
    first: Block
    """The description of the first sample, in the file's own encoding."""
    samples: int


def files_of(path: Path) -> list[Path]:
    """All that a cut to this name writes."""
    suffix = path.suffix.lower()
    if suffix in (META, DATA):
        return [path if suffix == each else path.with_suffix(each) for each in (META, DATA)]
    if suffix not in (*_RAW, ".wav"):
        raise InputError(f"{path}: a cut's name must end in {META}, {', '.join(_RAW)} or .wav")
    return [path]


def write_cut(path: Path, blocks: Iterator[Block], annotations: Sequence[Annotation] = ()) -> Written:
    blocks = (block for block in blocks if block.samples)
    paths, first = files_of(path), next(blocks, None)
    if first is None:
        raise InputError(f"{path}: there are no samples to write")
    every = itertools.chain([first], blocks)
    if len(paths) == 2:
        return _write_sigmf(paths[0], paths[1], first.emptied(), every, annotations)
    is_wav = path.suffix.lower() == ".wav"
    encoding = _wav_encoding(path, first) if is_wav else _raw_encoding(path, first)
    described = replace(first.emptied(), encoding=encoding)
    with write_whole(path) as file:
        file.write(_wav_header(described, 0) if is_wav else b"")
        samples = _write_samples(path, file, encoding, one_tuning(path, every))
        if is_wav:
            file.write(bytes(samples * encoding.sample_bytes % 2))
            file.seek(0)
            file.write(_wav_header(described, samples))
    return Written(described, samples)


def one_tuning(name: object, blocks: Iterable[Block]) -> Iterator[Block]:
    """For a form that can mark neither a retune nor a gap."""
    last, gaps = None, 0
    for block in blocks:
        if last and block.tuning != last.tuning:
            raise InputError(f"{name}: the tuning changes at sample {block.position}; end there, or cut to {META}")
        if last and (block.gap or block.dropped or block.position != last.stop):
            gaps += 1
        last = block
        yield block
    if gaps:
        warnings.warn(f"{name}: joins the samples across {gaps} gap(s), which only SigMF can mark", stacklevel=1)


def _write_sigmf(
    meta_path: Path, data_path: Path, first: Block, blocks: Iterable[Block], annotations: Sequence[Annotation]
) -> Written:
    captures, samples, lost, last = [], 0, 0, None
    with write_whole(meta_path) as meta, write_whole(data_path) as data:
        for block in blocks:
            if (block.encoding, block.tuning.sample_rate) != (first.encoding, first.tuning.sample_rate):
                raise InputError(f"{meta_path}: the rate or format changes at sample {block.position}; end there")
            if not (last and block.follows(last)):
                lost += max(0, block.dropped - (block.position - last.stop)) if last else 0
                captures.append(Segment(samples, block.emptied(), lost))
            data.write(block.with_i_first().data.data)
            samples, last = samples + block.samples, block
        notes = [_note(each) for each in annotations if _in_band(each, first)]
        meta.write(json.dumps(meta_of(first, captures, samples, notes), indent=1).encode())
        meta.flush()  # so that a full disk shows before either file is in place
    return Written(first, samples)


def _in_band(annotation: Annotation, first: Block) -> bool:
    low, high = first.tuning.band(real=False)
    if first.stride == 1 or annotation.low_hz is None or annotation.high_hz is None:
        return True
    return annotation.low_hz < high and annotation.high_hz > low


def _note(annotation: Annotation) -> Note:
    start, stop, low, high, label = annotation
    return Note(start, stop, {"core:label": label or None, "core:freq_lower_edge": low, "core:freq_upper_edge": high})


def _raw_encoding(path: Path, first: Block) -> Encoding:
    if first.encoding.real:
        raise InputError(f"{path}: the samples are real; cut to {META} or .wav, or give a span to make them complex")
    return _keeping_scale(path, Encoding.named(path.suffix[1:]), first.encoding)


def _wav_encoding(path: Path, first: Block) -> Encoding:
    rate, code = first.tuning.sample_rate, first.encoding.dtype.str
    if rate is None or not 1 <= rate <= _RIFF_LIMIT:
        raise InputError(f"{path}: a WAV needs a rate from 1 to 4 GS/s; give --rate, or cut to {META}")
    if abs(rate - round(rate)) > 1e-6:
        warnings.warn(f"{path}: a WAV's rate is whole, so it says {round(rate)} for {rate:.10g}", stacklevel=1)
    return _keeping_scale(path, Encoding.of(_WAV_TYPES[code.lstrip("<>")], first.encoding.real), first.encoding)


def _keeping_scale(path: Path, target: Encoding, source: Encoding) -> Encoding:
    """In the input's own type the values stay as they are."""
    if target.dtype != source.dtype:
        return target
    if source.full_scale != target.full_scale:
        warnings.warn(
            f"{path}: has the input's values, so open it with --full-scale {source.full_scale:g}", stacklevel=1
        )
    return replace(source, swap_iq=False)


def _encoded(block: Block, target: Encoding) -> tuple[Bytes, int, float]:
    """The bytes, the number of values clipped, and the largest value at a full scale of 1."""
    source = block.encoding
    if replace(source, swap_iq=False) == target:
        return block.with_i_first().data, 0, 0
    values = source.floats(block.data).view(np.float32)
    if target.dtype.kind == "f":
        return (values * target.full_scale).astype(target.dtype).view(np.uint8), 0, 0
    limits, whole = np.iinfo(target.dtype), np.rint(values * np.float64(target.full_scale) + target.zero)
    stored = np.clip(whole, limits.min, limits.max)
    return stored.astype(target.dtype).view(np.uint8), int((stored != whole).sum()), float(np.abs(values).max())


def _write_samples(path: Path, file: BinaryIO, encoding: Encoding, blocks: Iterable[Block]) -> int:
    samples, clipped, largest = 0, 0, 0.0
    for block in blocks:
        data, count, peak = _encoded(block, encoding)
        file.write(data.data)
        samples, clipped, largest = samples + block.samples, clipped + count, max(largest, peak)
    if clipped:
        words = f"{clipped} values clip in {encoding.name}, at up to {largest:.3g} times full scale"
        warnings.warn(f"{path}: {words}; .cf32 or {META} keeps them", stacklevel=1)
    return samples


def _wav_header(first: Block, samples: int) -> bytes:
    """Always of one length: the chunk that RF64 needs is JUNK in a shorter file."""
    encoding, rate, center = first.encoding, round(first.tuning.sample_rate or 0), first.tuning.center_hz or 0
    width, size = encoding.sample_bytes, samples * encoding.sample_bytes
    kind = 3 if encoding.dtype.kind == "f" else 1, 1 if encoding.real else 2
    chunks = struct.pack(
        "<4sIHHIIHH", b"fmt ", 16, *kind, rate, min(rate * width, _RIFF_LIMIT), width, 8 * encoding.dtype.itemsize
    )
    when = (0,) * 8
    if first.time is not None:
        at = datetime.fromtimestamp(first.time, UTC)
        when = at.year, at.month, at.isoweekday() % 7, at.day, at.hour, at.minute, at.second, at.microsecond // 1000
    if center or first.time is not None:
        chunks += struct.pack("<4sI8H16xI32x", b"auxi", 68, *when, round(center) if 0 < center < _RIFF_LIMIT else 0)
    total = 4 + 36 + len(chunks) + 8 + size + size % 2
    if total > _RF64_FROM:
        start = struct.pack("<4sI4s4sIQQQI", b"RF64", _RIFF_LIMIT, b"WAVE", b"ds64", 28, total, size, samples, 0)
    else:
        start = struct.pack("<4sI4s4sI28x", b"RIFF", total, b"WAVE", b"JUNK", 28)
    return start + chunks + struct.pack("<4sI", b"data", _RIFF_LIMIT if total > _RF64_FROM else size)
