"""GNU Radio's metadata files: segments of a header, extras and samples, or with the headers in a .hdr file."""

import logging
from contextlib import closing
from typing import Any

from ...core.encoding import Encoding
from ...core.errors import InputError
from ...core.files import check_size
from .. import metadata, pmt
from ..header import Capture, Header
from ..storage import Storage
from .open_file import OpenFile

log = logging.getLogger(__name__)
_HEADER_BYTES = 149
_COMPONENTS = {0: "i1", 1: "<i2", 2: "<i4", 3: "<i4", 5: "<f4", 6: "<f8"}


def _starts_header(start: bytes) -> bool:
    return start[:1] in (b"\x07", b"\x09") and start[1:4] == b"\x07\x02\x00"


def is_grmeta(start: bytes) -> bool:
    return _starts_header(start) and b"rx_rate" in start[:_HEADER_BYTES]


def read_inline(file: OpenFile) -> Header:
    return _read(file.name, file.storage, file.storage)


def read_detached(file: OpenFile) -> Header | None:
    if not (path := file.sibling(file.suffix + ".hdr")):
        return None
    with closing(Storage(path)) as headers:
        return _read(file.name, headers, file.unpack()) if _starts_header(headers.read(0, 4)) else None


def _segment(name: str, headers: Storage, at: int) -> dict[str, Any]:
    values = pmt.Reader(headers.read(at, _HEADER_BYTES)).dictionary()
    if not all(isinstance(values.get(key), int) and values[key] >= 0 for key in ("strt", "bytes", "type")):
        raise ValueError("a field is missing")
    if values["strt"] < _HEADER_BYTES or values["type"] not in _COMPONENTS:
        raise ValueError("a field has an impossible value")
    check_size(name, values["strt"])
    extras = headers.read(at + _HEADER_BYTES, values["strt"] - _HEADER_BYTES)
    return (pmt.Reader(extras).dictionary() if extras else {}) | values


def _read(name: str, headers: Storage, data: Storage) -> Header:
    """`headers` is `data` unless they are detached."""
    assert headers.size is not None and data.size is not None
    header = Header("GNU Radio header", "GNU Radio", captures=[])
    header.extents = extents = []
    at = data_at = samples = 0
    due: tuple[int, float] | None = None
    while at < headers.size or not header.captures:
        try:
            values = _segment(name, headers, at)
            encoding = Encoding.of(_COMPONENTS[values["type"]], real=not values.get("cplx"))
            if encoding != (header.encoding or encoding):
                raise ValueError("the sample type changes")
        except ValueError as error:
            if not header.captures:
                raise InputError(f"{name}: its GNU Radio header is damaged: {error}") from error
            log.warning("%s: the header at byte %d is damaged (%s); using the samples before it", name, at, error)
            break
        header.encoding, at = encoding, at + values["strt"]
        data_at = at if headers is data else data_at
        # The size is filled in when a segment ends, so after a crash the last one still says 0.
        unfinished = not values["bytes"] and not _starts_header(headers.read(at, 4))
        size = max(0, data.size - data_at) if unfinished else values["bytes"]
        extents.append((data_at, size))
        due = _note_capture(header.captures, values, samples, size // encoding.sample_bytes, due)
        data_at, samples = data_at + size, samples + size // encoding.sample_bytes
        at = data_at if headers is data else at
        metadata.check_count(name, "segments", len(extents), at / headers.size)
    return header


def _note_capture(
    captures: list[Capture], values: dict[str, Any], start: int, count: int, due: tuple[int, float] | None
) -> tuple[int, float] | None:
    """Starts a capture if the segment does not simply go on from the last. Returns when the next one is due."""
    rate, center = metadata.rate(values.get("rx_rate")), metadata.number(values.get("rx_freq"))
    time = pmt.seconds(values.get("rx_time"))
    late = round((time[0] - due[0] + time[1] - due[1]) * rate) if time and due and rate else 0
    if captures and captures[-1].start_sample == start:  # tags on the first sample leave an empty segment behind
        late += captures.pop().dropped
        if start == 0:
            late = 0
    if not captures or abs(late) > 1 or (rate, center) != (captures[-1].sample_rate, captures[-1].center_hz):
        unix = metadata.unix_time(time and sum(time))
        captures.append(Capture(start, rate, center, unix, min(late, 2**62) if late > 1 else 0, abs(late) > 1))
    return (time[0], time[1] + count / rate) if time and rate else None
