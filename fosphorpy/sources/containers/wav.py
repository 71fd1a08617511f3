"""WAV, RIFX and RF64, as SDR programs write them: with sizes that cannot be trusted."""

import logging
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from ...core.block import ENDLESS
from ...core.encoding import Encoding
from ...core.errors import InputError
from ...core.files import as_text, check_size
from .. import metadata
from ..header import Capture, Header
from ..storage import buffered
from .open_file import OpenFile

log = logging.getLogger(__name__)
_COMPONENTS = {(1, 8): "u1", (1, 16): "i2", (1, 24): "i4", (1, 32): "i4", (3, 32): "f4", (3, 64): "f8"}
_KNOWN_CHUNKS = (b"data", b"kiwi", b"LIST", b"auxi", b"id3 ", b"ID3 ", b"JUNK", b"PEAK", b"cue ", b"bext", b"iXML")
_CHUNK_BYTES = 1 << 16
"""As much of a chunk as is ever looked at."""
_MAX_OTHER_CHUNKS, _FEW_BYTES = 10_000, 64
"""Between one run of samples and the next. A chunk with fewer bytes is no run."""
_UNSET = 0xFFFFFFFF


def is_wav(start: bytes) -> bool:
    return start[:4] in (b"RIFF", b"RIFX", b"RF64", b"BW64") and start[8:12] == b"WAVE"


class _Chunks:
    """Gathers what the chunks other than `data` say."""

    def __init__(self, name: str, start: bytes) -> None:
        self._name = name
        self._order = ">" if start[:4] == b"RIFX" else "<"
        self._seen: dict[bytes, bytes] = {}

    def split(self, head: bytes) -> tuple[bytes, int]:
        tag, size = struct.unpack(self._order + "4sI", head)
        if tag == b"data" and size == _UNSET and len(self._seen.get(b"ds64", b"")) >= 16:
            (size,) = struct.unpack_from("<Q", self._seen[b"ds64"], 8)
        return tag, size

    def note(self, tag: bytes, read: Callable[[], bytes]) -> None:
        if tag in (b"fmt ", b"ds64", b"auxi", b"rcvr") and tag not in self._seen:
            self._seen[tag] = read()

    def header(self, has_data: bool) -> Header:
        fmt = self._seen.get(b"fmt ", b"")
        if len(fmt) < 16 or not has_data:
            raise InputError(
                f"{self._name}: this WAV is cut off or damaged: no whole {'fmt' if len(fmt) < 16 else 'data'} chunk"
            )
        tag, channels, rate, _, frame_bytes, bits = struct.unpack_from(self._order + "HHIIHH", fmt)
        if tag == 0xFFFE and len(fmt) >= 28:
            tag = struct.unpack_from(self._order + "I", fmt, 24)[0]
        bits = -(-bits // 8) * 8
        if channels and frame_bytes == channels * 4 and bits == 24:  # 24 bits at the top of 32
            bits = 32
        if (tag, bits) not in _COMPONENTS or not 0 < channels <= metadata.MAX_CHANNELS:
            raise InputError(f"{self._name}: cannot read a WAV of type {tag} with {bits} bits and {channels} channels")
        real = channels % 2 == 1
        encoding = Encoding.of(self._order + _COMPONENTS[tag, bits], real)
        capture = _read_auxi(self._seen.get(b"auxi", b""))
        if capture.center_hz is None and len(perseus := self._seen.get(b"rcvr", b"")) >= 12:
            center, time = struct.unpack_from("<I4xI", perseus)
            capture = Capture(center_hz=center or None, time=metadata.unix_time(time))
        captures = [replace(capture, sample_rate=metadata.rate(rate))]
        packed = 24 if bits == 24 else 0
        return Header("WAV header", "WAV", encoding, captures, channels if real else channels // 2, packed)


def _read_auxi(payload: bytes) -> Capture:
    # Text first: read as the binary form, it would give a believable false centre.
    if (text := as_text(payload).lstrip()).startswith("<") or "SDR-XML" in text:
        values = dict(re.findall(r'\b(RadioCenterFreq|UTCSeconds)\s*=\s*"([^"]{0,40})"', text))
        center = metadata.number(values.get("RadioCenterFreq"))
        return Capture(center_hz=center or None, time=metadata.unix_time(values.get("UTCSeconds")))
    if len(payload) < 36:
        return Capture()
    year, month, _, day, hour, minute, second, ms, center = struct.unpack_from("<8H16xI", payload)
    # SDRangel, which fills in the converter's rate, writes local time; with no zone that is no time at all.
    local = payload[36:40].strip(b"\0")
    time = None if local else metadata.utc(lambda: datetime(year, month, day, hour, minute, second, 1000 * ms))
    return Capture(center_hz=center or None, time=time)


def read_file(file: OpenFile) -> Header:
    name, end, reader = file.name, file.storage.size or 0, buffered(file.storage)
    chunks, at, count, others = _Chunks(name, reader.read(12)), 12, 0, 0
    extents: list[tuple[int, int]] = []

    def read(offset: int, size: int) -> bytes:
        reader.seek(offset)
        return reader.read(size)

    def starts_chunk(offset: int) -> bool:
        head = read(offset, 8)
        if len(head) < 8:
            return offset <= end + 1 and any(tag.startswith(head[:4]) for tag in _KNOWN_CHUNKS)
        tag, size = chunks.split(head)
        # Loud 8-bit samples can spell anything, so a strange chunk must also end the file.
        return tag in _KNOWN_CHUNKS or (bool(re.fullmatch(rb"[\w ]{4}", tag)) and 0 <= end - offset - 8 - size <= 1)

    def true_size(start: int, stated: int) -> int:
        """The stated one, or that plus the 4 GiB that each wrap has lost."""
        for size in range(stated, end - start + 1, 1 << 32):
            if starts_chunk(start + size + size % 2) or starts_chunk(start + size):
                return size
        return end - start

    while at + 8 <= end:
        count += 1
        metadata.check_count(name, "chunks", count, at / end)
        tag, size = chunks.split(read(at, 8))
        at += 8
        if tag == b"data":
            if (true := true_size(at, size)) != size:
                log.warning("%s: its header gives %d bytes of samples, but it has %d; using those", name, size, true)
            size = true
            extents.append((at, size))
        else:
            chunks.note(tag, lambda: read(at, min(size, _CHUNK_BYTES)))  # noqa: B023 (called at once)
        others = 0 if tag == b"data" and size >= _FEW_BYTES else others + 1
        _check_others(name, others)
        at += size + size % 2
    return replace(chunks.header(bool(extents)), extents=extents)


def _check_others(name: str, count: int) -> None:
    if count > _MAX_OTHER_CHUNKS:
        raise InputError(f"{name}: has more than {_MAX_OTHER_CHUNKS:,} chunks in a row with few or no samples")


def read_stream(name: str, take: Callable[[int], bytes], peek: Callable[[int], bytes]) -> tuple[Header, Iterator[int]]:
    """The header, and the length of each run of samples. Asking for the next run skips the chunks before it."""
    chunks = _Chunks(name, take(12))

    def next_data() -> int | None:
        skipped = others = 0
        while len(head := take(8)) == 8:
            tag, size = chunks.split(head)
            if tag == b"data":
                return size
            others += 1
            skipped += 8 + size
            _check_others(name, others)
            check_size(name, skipped)
            payload = take(size + size % 2)
            chunks.note(tag, lambda: payload[: min(size, _CHUNK_BYTES)])  # noqa: B023 (called at once)
        return None

    def runs(size: int | None) -> Iterator[int]:
        while size is not None:
            if size:
                yield size
            following = peek(4 + size % 2)
            if len(following) > size % 2 and following[size % 2 :] not in _KNOWN_CHUNKS:
                yield ENDLESS  # a writer that cannot seek does not know the size
                return
            take(size % 2)
            size = next_data()

    first = next_data()
    return chunks.header(first is not None), runs(first)
