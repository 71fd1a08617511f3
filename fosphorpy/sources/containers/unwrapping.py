"""From a path to a recording. Content decides the container, whatever the extension says."""

import logging
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ...core.encoding import Encoding
from ...core.errors import InputError, NotSamplesError
from ...core.options import Input
from .. import metadata, sniff
from ..compression import SUFFIXES, Compressed, decompressed
from ..file import FileRecording
from ..header import Header
from ..names import read_name
from ..recording import Recording
from ..storage import Storage
from ..sweeps.log import SweepLog
from . import sigmf
from .open_file import START_BYTES, OpenFile
from .table import CONTAINERS, recognise

log = logging.getLogger(__name__)
_SNIFF_PLACES, _SNIFF_BYTES = 16, 8192
_MOST_LAYERS = 2
_SWEEPS = Header("content", "sweeps")
_PROMISED = {".wav": "WAV", ".npy": "npy", ".sigmf": "archive", ".coco": "archive"}
"""Extensions that nobody gives to raw samples."""


def open_recording(name: str, path: Path, options: Input) -> Recording:
    path = _file_meant(name, path)
    with ExitStack() as cleanup:
        file = OpenFile(name, path, options)
        cleanup.callback(file.close)
        try:
            header = _read_header(file)
        except NotSamplesError as error:
            sniff.refuse(error, options)
            header = None
        if header is _SWEEPS:
            log_of_sweeps = SweepLog(name, file.storage, options)
            log_of_sweeps.files = tuple(file.files)
            cleanup.pop_all()
            return log_of_sweeps
        headers = [*filter(None, [header]), read_name(name, path, options, header)]
        bare = headers[0].container in ("raw", "URH", "Signal Hound")
        chunks = _chunks(file.storage, headers[0]) if bare else []
        if bare and not chunks[0]:
            fault = "it decompresses to nothing" if isinstance(file.storage, Compressed) else "the file is empty"
            raise InputError(f"{name}: {fault}")
        guess = options.format is None and not any(each.encoding for each in headers)
        if guess:
            headers.append(_guess(name, chunks))
        recording = FileRecording(name, file.storage, options, *headers)
        if bare and not guess:
            sniff.check(name, chunks, recording.info.encoding, options.format is not None)
        if headers[0].container == "WAV" and options.format is None:
            sniff.check_stereo(name, _some_samples(recording), recording.info.encoding)
        recording.files = tuple(file.files)
        cleanup.pop_all()
        return recording


def _file_meant(name: str, path: Path) -> Path:
    """A SigMF recording may be named by its stem."""
    if path.is_file():
        return path
    stem = path.name.removesuffix(".").removesuffix(".sigmf-")
    if found := metadata.beside(path, stem + sigmf.META) or metadata.beside(path, path.name + ".sigmf"):
        return found
    if path.is_dir():
        if digital_rf := next(iter([*path.glob("drf_properties.h5"), *path.glob("*/drf_properties.h5")]), None):
            return digital_rf
        inside = next(iter(sorted(path.glob(f"*{sigmf.META}"))), None)
        raise InputError(f"{name}: Is a directory" + (f"; name a recording in it, such as {inside}" if inside else ""))
    return path


def _read_header(file: OpenFile) -> Header | None:
    """None for samples that nothing but their name describes."""
    given = file.path
    # SigMF may describe the samples inside any container, so it comes first.
    beside = sigmf.read_beside(file) if file.suffix != sigmf.META else None
    header = beside or _unwrap(file)
    if header and (file.path != given or header.container in ("SigMF", "URH")):
        _check_samples(file, header)
    return header


def _unwrap(file: OpenFile) -> Header | None:
    container = recognise(start := file.start(), file.suffix)
    method = container.compression if container else SUFFIXES.get(file.path.suffix.lower())
    for _ in range(_MOST_LAYERS):
        if method:
            file.use(decompressed(file.storage, method))
            container = recognise(start := file.start(), file.suffix)
            method = container.compression if container else None
    if method:
        raise InputError(f"{file.name}: is compressed more than twice over; decompress it first")
    if container and container.holds_sweeps and file.options.format is None:
        return _SWEEPS
    if container and container.read and start:
        if not container.reads_compressed:
            file.unpack()
        return container.read(file)
    if container and start:
        raise container.refusal(file.name)
    if start and file.suffix in _PROMISED:
        raise NotSamplesError(
            f"{file.name}: has no {_PROMISED[file.suffix]} header; if it is raw samples, give --format"
        )
    return next(filter(None, (each.read_beside(file) for each in CONTAINERS if each.read_beside)), None)


def _check_samples(file: OpenFile, header: Header) -> None:
    """What a sidecar or an archive takes for samples may be a failed download, or still compressed."""
    offset, size = (0, START_BYTES) if header.extents is None else header.extents[0]
    container = recognise(file.storage.read(offset, min(size, START_BYTES)))
    if container and (container.refused or container.holds_sweeps):
        sniff.refuse(container.refusal(str(file.path)), file.options)
    elif container and container.compression:
        message = f"{file.path}: its samples are compressed with {container.compression}; decompress them first"
        sniff.refuse(NotSamplesError(message), file.options)


def _chunks(storage: Storage, header: Header) -> list[bytes]:
    """Bytes from all over the samples, since recordings often open with silence."""
    offset, size = (0, storage.size) if header.extents is None else header.extents[0]
    most = _SNIFF_PLACES * _SNIFF_BYTES
    if isinstance(storage, Compressed) or size is None or size <= most:
        return [storage.read(offset, min(size or most, most))]
    starts = (offset + size * place // _SNIFF_PLACES // 16 * 16 for place in range(_SNIFF_PLACES))
    return [storage.read(start, _SNIFF_BYTES) for start in starts]


def _some_samples(recording: FileRecording) -> list[bytes]:
    step = max(_SNIFF_BYTES // recording.info.encoding.sample_bytes, recording.all_samples // _SNIFF_PLACES)
    starts = range(0, recording.all_samples, step)
    blocks = (recording.read(start, step, np.empty(_SNIFF_BYTES, np.uint8)) for start in starts)
    return [block.data.tobytes() for block in blocks if block]


def _guess(name: str, chunks: list[bytes]) -> Header:
    likely, clear = sniff.judge(chunks)
    if not (likely and clear):
        advice = f"it may be {likely}, so try --format {likely}" if likely else "give it with --format"
        raise InputError(f"{name}: cannot tell the sample format; {advice}")
    log.warning(
        "%s: its name does not give the sample format; it looks like %s (--format overrides; real samples are %s)",
        name,
        likely,
        "r" + likely[1:],
    )
    return Header("content", encoding=Encoding.named(likely))
