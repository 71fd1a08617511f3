"""From what the user names to a source."""

import logging
import os
import re
from contextlib import ExitStack
from pathlib import Path

from ..core.encoding import Encoding
from ..core.errors import InputError, first_line
from ..core.files import PathLike
from ..core.options import Input
from . import metadata, sniff
from .base import Source
from .containers import grmeta, headers, sigmf, wav
from .file import FileRecording
from .header import Header
from .names import read_name
from .recording import Player
from .storage import Compressed, Storage, open_storage
from .streams.pipe import PipeSource

log = logging.getLogger(__name__)
_SNIFF_PLACES, _SNIFF_BYTES = 16, 8192
_DESCRIBED = {".wav": "WAV", ".npy": "npy"}


def _is_url(target: PathLike) -> bool:
    return isinstance(target, str) and re.match(r"[a-zA-Z][\w+.-]+://", target) is not None


def is_stream(target: PathLike) -> bool:
    return _is_url(target) or target == "-" or Path(target).is_fifo() or Path(target).is_char_device()


def open_source(target: PathLike, options: Input) -> Source:
    """A path, "-" for standard input, or a URL."""
    name = os.fspath(target)
    if not name:
        raise InputError("the input's name is empty")
    try:
        if _is_url(target):
            from .streams.live import open_live

            return open_live(name, options)
        if options.gain_db is not None:
            raise InputError(f"{name}: only a radio has a gain to set")
        if target == "-":
            return PipeSource("stdin", 0, options)
        path = Path(name)
        if is_stream(path):
            return PipeSource(name, path, options, read_name(path))
        if path.is_dir() and not metadata.beside(path, path.name + sigmf.META):
            inside = next(iter(sorted(path.glob(f"*{sigmf.META}"))), None)
            hint = f"; name a recording in it, such as {inside}" if inside else ""
            raise InputError(f"{name}: Is a directory{hint}")
        return _open_file(name, path, options)
    except OSError as error:
        culprit = error.filename if isinstance(error.filename, str | Path) else "stdin" if name == "-" else name
        raise InputError(f"{culprit}: {first_line(error)}") from error


def _open_file(name: str, path: Path, options: Input) -> Source:
    with ExitStack() as cleanup:
        if described := _open_sigmf(path):
            storage, found = described[0], [described[1]]
            cleanup.callback(storage.close)
        else:
            storage = open_storage(path)
            cleanup.callback(storage.close)
            storage, found = _read_headers(name, path, storage, cleanup)
        found.append(read_name(path))
        raw = found[0].container == "raw"
        chunks = _chunks(storage) if raw else []
        if raw and not chunks[0]:
            raise InputError(f"{name}: the file is empty")
        guess = raw and options.format is None and not any(header.encoding for header in found)
        if guess:
            found.append(_guess(name, chunks))
        recording = FileRecording(name, storage, options, *found)
        if raw and not guess:
            sniff.check(name, chunks, recording.info.encoding, options.format is not None)
        meta = described and metadata.beside(path, path.stem + sigmf.META)
        recording.files = (path, storage.path, *([meta] if meta else []))
        cleanup.pop_all()
        return Player(recording)


def _open_sigmf(path: Path) -> tuple[Storage, Header] | None:
    suffix = path.suffix.lower()
    if not path.is_file():
        meta = metadata.beside(path, path.name.removesuffix(".").removesuffix(".sigmf-") + sigmf.META)
        if meta:
            return sigmf.open_pair(meta)
        archive = metadata.beside(path, path.name + ".sigmf")
        return sigmf.open_archive(archive, log.warning) if archive else None
    if suffix == sigmf.META:
        return sigmf.open_pair(path)
    if path.name.lower().endswith(sigmf.ARCHIVES):
        return sigmf.open_archive(path, log.warning)
    meta = metadata.beside(path, path.stem + sigmf.META)
    return sigmf.open_pair(meta, path) if meta and (suffix == sigmf.DATA or sigmf.describes(meta, path)) else None


def _read_headers(name: str, path: Path, storage: Storage, cleanup: ExitStack) -> tuple[Storage, list[Header]]:
    """Content decides the container, whatever the extension says."""
    start, suffix = storage.read(0, 32), path.suffix.lower()
    readers = (
        (wav.is_wav(start), wav.read_file),
        (start.startswith(b"\x93NUMPY"), headers.read_npy),
        (suffix == ".sdriq" or headers.is_sdriq(start), headers.read_sdriq),
        (
            grmeta.is_grmeta(start) and b"rx_rate" in storage.read(0, 149),
            lambda name, file: grmeta.read(name, file, file),
        ),
    )
    read = next((read for recognised, read in readers if recognised), None)
    if isinstance(storage, Compressed):
        if read or start.startswith(b"BLUE"):
            raise InputError(f"{name}: only raw samples can be read compressed; decompress this file first")
        return storage, []
    if read:
        return storage, [read(name, storage)]
    if start.startswith(b"BLUE"):
        header, detached = headers.read_blue(name, storage)
        if detached:
            storage.close()
            storage = Storage(metadata.beside(path, path.stem + ".det") or path.with_suffix(".det"))
            cleanup.callback(storage.close)
        return storage, [header]
    if start and suffix in _DESCRIBED:
        raise InputError(f"{name}: has no {_DESCRIBED[suffix]} header; if it is raw samples, rename it or pipe it in")
    if hdr := metadata.beside(path, path.name + ".hdr"):
        with ExitStack() as stack:
            stack.callback((detached_headers := Storage(hdr)).close)
            if grmeta.is_grmeta(detached_headers.read(0, 4)):
                return storage, [grmeta.read(name, detached_headers, storage)]
    sidecar = metadata.beside(path, path.stem + ".TXT") if suffix in (".c8", ".c16") else None
    return storage, [headers.read_portapack(sidecar)] if sidecar else []


def _chunks(storage: Storage) -> list[bytes]:
    """Bytes from all over the file, since recordings often open with silence."""
    if storage.size is None or storage.size <= _SNIFF_PLACES * _SNIFF_BYTES:
        return [storage.read(0, _SNIFF_PLACES * _SNIFF_BYTES)]
    return [
        storage.read(storage.size * place // _SNIFF_PLACES // 16 * 16, _SNIFF_BYTES) for place in range(_SNIFF_PLACES)
    ]


def _guess(name: str, chunks: list[bytes]) -> Header:
    likely, clear = sniff.judge(chunks)
    if not (likely and clear):
        advice = f"it may be {likely}, so try --format {likely}" if likely else "give it with --format"
        raise InputError(f"{name}: cannot tell the sample format; {advice}")
    log.warning("%s: its name does not give the sample format; it looks like %s (--format overrides)", name, likely)
    return Header("content", encoding=Encoding.named(likely))
