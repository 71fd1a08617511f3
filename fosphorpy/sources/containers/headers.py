"""The small containers: SDRangel .sdriq, SatDump .ziq, MIDAS BLUE, .npy, and PortaPack's sidecar."""

import io
import logging
import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.encoding import Encoding
from ...core.errors import InputError, first_line
from ...core.files import as_text, check_size, read_small
from .. import metadata
from ..compression import decompressed
from ..header import Capture, Header
from .open_file import OpenFile

log = logging.getLogger(__name__)
_BLUE_TYPES = {"B": "i1", "I": "i2", "L": "i4", "F": "f4", "D": "f8", "U": "u2", "V": "u4", "O": "u1"}
_BLUE_NUMBERS = {"B": "b", "I": "h", "L": "i", "X": "q", "F": "f", "D": "d"}
_ZIQ_TYPES = {8: "cs8", 16: "cs16", 32: "cf32"}
_SECONDS_1950_TO_1970 = 631152000


def is_sdriq(start: bytes) -> bool:
    """It has no magic number, so the checksum serves as one."""
    return len(start) >= 32 and zlib.crc32(start[:28]).to_bytes(4, "little") == start[28:32]


def read_sdriq(file: OpenFile) -> Header:
    name = file.name
    head = file.head(32, ".sdriq")
    rate, center, time, bits = struct.unpack_from("<IQQI", head)
    old_center, old_time = struct.unpack_from("<QQ", head, 8)
    if bits == 0 and metadata.rate(rate) and metadata.unix_time(old_time):  # before SDRangel 4.2.1
        capture = Capture(0, metadata.rate(rate), metadata.number(old_center) or None, old_time)
        return Header(".sdriq header", "sdriq", Encoding.named("cs16"), [capture], extents=file.all_from(24))
    if bits not in (16, 24):
        raise InputError(f"{name}: its .sdriq header is damaged: it gives {bits} bits a sample")
    if not is_sdriq(head):
        log.warning("%s: its header's checksum is wrong, so check the rate and centre", name)
    encoding = Encoding.named("cs16") if bits == 16 else replace(Encoding.named("cs32"), full_scale=2.0**23)
    # Older versions count seconds, newer ones milliseconds.
    capture = Capture(
        0,
        metadata.rate(rate),
        metadata.number(center) or None,
        metadata.unix_time(time if time < 1e11 else time / 1000),
    )
    return Header(".sdriq header", "sdriq", encoding, [capture], extents=file.all_from(32))


def read_ziq(file: OpenFile) -> Header:
    compressed, bits, rate, note_bytes = struct.unpack_from("<BBQQ", file.head(22, ".ziq"), 4)
    if bits not in _ZIQ_TYPES or compressed > 1 or 22 + note_bytes > (file.storage.size or 0):
        raise InputError(f"{file.name}: its .ziq header is damaged or cut off")
    header = Header(".ziq header", "ziq", Encoding.named(_ZIQ_TYPES[bits]), [Capture(0, metadata.rate(rate))])
    if compressed:
        file.use(samples := decompressed(file.storage, "zstd", 22 + note_bytes))
        samples.may_lack_end = True  # SatDump's recorder writes none
    else:
        header.extents = file.all_from(22 + note_bytes)
    return header


def read_blue(file: OpenFile) -> Header:
    name, storage = file.name, file.storage
    head = file.head(512, "BLUE")
    order, data_order = (">" if head[at : at + 4] == b"IEEE" else "<" for at in (4, 8))
    detached, extended_at, extended_size, start, size, kind, code, time = struct.unpack_from(
        order + "i8xiiddi2s2xd", head, 12
    )
    xstart, xdelta, units = struct.unpack_from(order + "ddi", head, 256)
    shape, component = code.decode("latin-1")
    if (
        not (kind // 1000 == 1 or (kind // 1000 == 2 and units == 1))
        or shape not in "SC"
        or component not in _BLUE_TYPES
    ):
        raise InputError(f"{name}: a BLUE file of type {kind} and format {shape}{component} cannot be read as samples")
    if not (0 <= start < 2**62 and 0 <= size < 2**62):
        raise InputError(f"{name}: its BLUE header is damaged: the data's place is {start:g} and its size {size:g}")
    check_size(name, extended_size)
    pairs = (entry.partition("=") for entry in head[164:256].decode("latin-1").split("\0"))
    keywords: dict[str, object] = {key: value for key, _, value in pairs}
    keywords |= _blue_keywords(storage.read(512 * max(0, extended_at), max(0, extended_size)), order)
    unix = time and time - _SECONDS_1950_TO_1970 + xstart + (metadata.number(keywords.get("TC_PREC")) or 0)
    capture = Capture(
        0, metadata.rate(xdelta and 1 / xdelta), metadata.number(keywords.get("RF_FREQ")), metadata.unix_time(unix)
    )
    encoding = Encoding.of(data_order + _BLUE_TYPES[component], real=shape == "S")
    if detached:
        file.go_to(file.sibling(".det") or file.path.with_suffix(".det"))
    return Header("BLUE header", "BLUE", encoding, [capture], extents=[(int(start), int(size))])


def _blue_keywords(data: bytes, order: str) -> Iterator[tuple[str, object]]:
    at = 0
    while at + 8 <= len(data):
        length, other, name_length, letter = struct.unpack_from(order + "ihBc", data, at)
        if not 8 <= other <= length:
            return
        split = at + 8 + length - other
        value, key = data[at + 8 : split], data[split : split + name_length].decode("latin-1")
        code = _BLUE_NUMBERS.get(letter.decode("latin-1"))
        numeric = code and len(value) >= struct.calcsize(order + code)
        yield key, struct.unpack_from(f"{order}{code}", value)[0] if numeric else value.decode("latin-1").strip("\0")
        at += length


def read_npy(opened: OpenFile) -> Header:
    name, file = opened.name, io.BytesIO(opened.storage.read(0, 1 << 14))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            version = np.lib.format.read_magic(file)
            read = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
            shape, fortran, dtype = read(file)
    except Exception as error:  # the header is Python source, and its parser raises all manner of things
        raise InputError(f"{name}: its .npy header is damaged ({first_line(error)})") from error
    if len(dtype.names or ()) == 2 and dtype[0] == dtype[1] and dtype.itemsize == 2 * dtype[0].itemsize:
        shape, dtype = (*shape, 2), dtype[0]  # as h5py gives Digital RF's and MATLAB's complex numbers
    dimensions = [length for length in shape if length != 1]
    paired = dtype.kind != "c" and dimensions[1:] == [2] and not fortran
    if dtype.kind not in "cfiu" or (len(dimensions) > 1 and not paired) or min(shape, default=0) < 0:
        raise InputError(
            f"{name}: holds {dtype} of shape {shape}{', column by column' if fortran else ''}; "
            "save one row of numbers, such as i + 1j * q"
        )
    if dtype.kind in "iu" and not paired and opened.options.format is None:
        pairs = Encoding.of(dtype, real=False).name
        log.warning("%s: one row of integers is taken as real samples; for I and Q, give --format %s", name, pairs)
    component = f"{dtype.str[0]}f{dtype.itemsize // 2}" if dtype.kind == "c" else dtype
    encoding = Encoding.of(component, real=dtype.kind != "c" and not paired)
    return Header(".npy header", "npy", encoding, extents=[(file.tell(), math.prod(shape) * dtype.itemsize)])


def read_portapack(file: OpenFile) -> Header | None:
    if file.suffix not in (".c8", ".c16") or not (sidecar := file.sibling(".TXT")):
        return None
    pairs = (line.partition("=") for line in as_text(read_small(sidecar)).splitlines())
    values = {key.strip().lower(): value for key, _, value in pairs}
    capture = Capture(0, metadata.rate(values.get("sample_rate")), metadata.number(values.get("center_frequency")))
    return Header(sidecar.name, captures=[capture])
