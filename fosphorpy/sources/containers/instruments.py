"""What instruments save: Rohde & Schwarz .iq.tar and .wv, Tektronix .siq, and Signal Hound's .xml."""

import logging
import math
import posixpath
import re
from collections.abc import Mapping
from contextlib import closing
from pathlib import PureWindowsPath
from xml.etree import ElementTree

from ...core.encoding import Encoding
from ...core.errors import InputError, NotSamplesError, first_line
from ...core.files import as_text, check_size, read_small
from .. import metadata
from ..header import Capture, Header
from ..storage import Storage
from .open_file import START_BYTES, OpenFile

log = logging.getLogger(__name__)
_RMS_VOLT_DBM, _PEAK_VOLT_DBM = 10 * math.log10(1000 / 50), 10 * math.log10(1000 / 50 / 2)
"""One volt into 50 ohms. R&S gives the RMS value of the signal, and Tektronix its peak."""
_IQ_TAR_TYPES = {"int8": "i1", "int16": "<i2", "int32": "<i4", "float32": "<f4", "float64": "<f8"}
_SIQ_TYPES = {"iq-int16": "i2", "iq-int32": "i4", "iq-single": "f4"}
_SIGNAL_HOUND_TYPES = {"complex short": "cs16", "complex float": "cf32"}
_WV_TAG = re.compile(rb"\s*\{([^:{}]{1,80}?)(?:-(\d{1,18}):\s?#|:)")
_MAX_WV_TAGS, _XML_BYTES = 10_000, 4 << 20


def _xml_values(name: object, data: bytes) -> dict[str, str]:
    """The text of the first element of each name, however deep it lies."""
    text = as_text(data).lstrip()
    if len(data) > _XML_BYTES or "<!ENTITY" in text:
        raise InputError(f"{name}: its XML is over {_XML_BYTES >> 20} MiB long, or defines entities")
    try:
        elements = list(ElementTree.fromstring(text).iter())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{name}: its XML is damaged ({first_line(error)})") from error
    return {each.tag.rpartition("}")[2]: (each.text or "").strip() for each in reversed(elements)}


def _has_root(start: bytes, root: str) -> bool:
    text = as_text(start).lstrip()
    return text.startswith("<") and f"<{root}" in text


def _scale_db(value: object, unit_dbm: float) -> float | None:
    scale = metadata.number(value, 1e-15, 1e15)
    return None if scale is None else unit_dbm + 20 * math.log10(scale)


def _epoch_nanos(values: Mapping[str, str]) -> float | None:
    return metadata.unix_time((metadata.number(values.get("EpochNanos"), 0, 1e20) or 0) / 1e9)


def _stated_extent(offset: int, size: int, count: object, frame_bytes: int) -> list[tuple[int, int]]:
    """A count that was never filled in is 0."""
    samples = int(metadata.number(count, 0, 2**50) or 0)
    return [(offset, samples * frame_bytes or size)]


def is_iq_tar_xml(start: bytes) -> bool:
    return _has_root(start, "RS_IQ_TAR_FileFormat")


def read_iq_tar(name: str, xml: bytes, xml_name: str, members: Mapping[str, tuple[int, int]]) -> Header:
    values = _xml_values(name, xml)
    form, component = values.get("Format", "").lower(), values.get("DataType", "").lower()
    if form not in ("complex", "real") or component not in _IQ_TAR_TYPES:
        raise InputError(f"{name}: an .iq.tar of {form!r} {component!r} samples cannot be read; save it as complex")
    channels = metadata.number(values.get("NumberOfChannels", 1), 1, metadata.MAX_CHANNELS)
    if channels is None:
        raise InputError(f"{name}: its NumberOfChannels must be from 1 to {metadata.MAX_CHANNELS}")
    wanted = posixpath.join(posixpath.dirname(xml_name), values.get("DataFilename", ""))
    if wanted not in members:
        raise InputError(f"{name}: lacks its samples; {wanted!r} is not in the archive")
    encoding, (offset, size) = Encoding.of(_IQ_TAR_TYPES[component], real=form == "real"), members[wanted]
    ((_, stated),) = _stated_extent(offset, size, values.get("Samples"), int(channels) * encoding.sample_bytes)
    if stated > size:
        log.warning("%s: is shorter than its header says; using what there is", name)
    # With no zone, DateTime is the instrument's local time.
    zoned = re.search(r"(Z|[+-]\d\d:\d\d)$", values.get("DateTime", ""))
    time = _epoch_nanos(values) or (metadata.iso_time(values["DateTime"]) if zoned else None)
    capture = Capture(0, metadata.rate(values.get("Clock")), metadata.number(values.get("CenterFrequency")), time)
    header = Header(".iq.tar header", "R&S iq.tar", encoding, [capture], int(channels))
    header.extents = [(offset, min(stated, size))]
    header.unit_dbm = _scale_db(values.get("ScalingFactor", 1), _RMS_VOLT_DBM)
    return header


def read_wv(file: OpenFile) -> Header:
    """Tags are {NAME:text}, or {NAME-n:#bytes} with n counting the # too."""
    values: dict[bytes, str] = {}
    extent, at, storage = None, 0, file.storage
    for _ in range(_MAX_WV_TAGS):
        if not (tag := _WV_TAG.match(storage.read(at, 256))):
            break
        key, at = tag[1].strip().upper(), at + tag.end()
        if tag[2] is None:
            values[key], at = _wv_text(file, at)
            continue
        if key == b"WWAVEFORM":
            raise InputError(f"{file.name}: is an encrypted R&S waveform, which only their generators can play")
        if key == b"WAVEFORM" and not extent:
            extent = at, max(0, int(tag[2]) - 1)
        at += int(tag[2])
    else:
        raise InputError(f"{file.name}: has more than {_MAX_WV_TAGS:,} tags")
    if extent is None:
        raise InputError(f"{file.name}: this R&S .wv file has no WAVEFORM tag, or is damaged before it")
    if len({metadata.rate(each) for each in values.get(b"MWV_SEGMENT_CLOCK", "").split(",")}) > 1:
        log.warning("%s: its segments were made at different rates; the axis is for the CLOCK tag's", file.name)
    capture = Capture(0, metadata.rate(values.get(b"CLOCK")))
    return Header(".wv header", "R&S wv", Encoding.named("cs16"), [capture], extents=[extent])


def _wv_text(file: OpenFile, start: int) -> tuple[str, int]:
    """A tag's text, and the place after it."""
    size = 256
    while b"}" not in (data := file.storage.read(start, size)) and len(data) == size:
        check_size(file.name, size := 2 * size)
    text = data.partition(b"}")[0]
    return text.decode("latin-1"), start + len(text) + 1


def _siq_header(name: str, head: bytes, offset: int, size: int) -> Header:
    pairs = (line.partition(":") for line in as_text(head).splitlines())
    values = {key.strip(): value.strip(" \0") for key, _, value in pairs}
    component, order = values.get("NumberFormat", "").lower(), values.get("DataEndian", "little").lower()
    if component not in _SIQ_TYPES or order not in ("little", "big"):
        raise InputError(f"{name}: its .siq header is damaged: the samples are {component!r} and {order!r}-endian")
    encoding = Encoding.of(("<" if order == "little" else ">") + _SIQ_TYPES[component], real=False)
    rate, center = metadata.rate(values.get("SampleRate")), metadata.number(values.get("CenterFrequency"))
    capture = Capture(0, rate, center, metadata.unix_time(values.get("RecordUtcSec")))
    header = Header(".siq header", "Tektronix siq", encoding, [capture])
    header.extents = _stated_extent(offset, max(0, size - offset), values.get("NumberSamples"), encoding.sample_bytes)
    if size - offset > header.extents[0][1]:
        log.warning("%s: is longer than its header says; the rest is left out", name)
    header.unit_dbm = _scale_db(values.get("DataScale"), _PEAK_VOLT_DBM)
    return header


def read_siq(file: OpenFile) -> Header:
    if not (stated := re.match(rb"RSASIQHT:\s*(\d{1,6})\b", file.start())):
        raise InputError(f"{file.name}: its .siq header is damaged: it does not give its size")
    if (file.storage.size or 0) <= int(stated[1]) and (data := file.samples_beside(".siqd")):
        head = file.read_all()
        file.go_to(data)
        return _siq_header(file.name, head, 0, file.unpack_as_named().size or 0)
    head = file.head(int(stated[1]), ".siq")
    return _siq_header(file.name, head, len(head), file.storage.size or 0)


def read_siq_beside(file: OpenFile) -> Header | None:
    if file.suffix != ".siqd" or not (sidecar := file.sibling(".siqh")):
        return None
    return _siq_header(file.name, read_small(sidecar), 0, file.unpack().size or 0)


def is_signal_hound(start: bytes) -> bool:
    return _has_root(start, "SignalHoundIQFile")


def _signal_hound_header(name: object, values: Mapping[str, str]) -> Header:
    kind = " ".join(values.get("DataType", "Complex Short").lower().split())
    if kind not in _SIGNAL_HOUND_TYPES:
        raise InputError(f"{name}: Signal Hound samples of the type {kind!r} cannot be read")
    rate, center = metadata.rate(values.get("SampleRate")), metadata.number(values.get("CenterFrequency"))
    encoding = Encoding.named(_SIGNAL_HOUND_TYPES[kind])
    header = Header("Signal Hound XML", "Signal Hound", encoding, [Capture(0, rate, center, _epoch_nanos(values))])
    # A value at a full scale of 1, over the factor, is the root of milliwatts. Floats come from other writers.
    if encoding.name == "cs16" and (scale_db := _scale_db(values.get("ScaleFactor"), 0)) is not None:
        header.unit_dbm = -scale_db - 20 * math.log10(encoding.full_scale)
    return header


def read_signal_hound(file: OpenFile) -> Header:
    values = _xml_values(file.name, file.read_all())
    # IQFileName is a path on the machine that recorded it, so only its last part can be of use.
    stated = PureWindowsPath(values.get("IQFileName", "")).name
    data = file.samples_beside(".iq") or (metadata.named_in(file.path, stated) if stated else None)
    if data is None or data == file.path:
        raise InputError(f"{file.name}: lacks its samples; {file.inner_path.stem}.iq is not beside it")
    file.go_to(data)
    file.unpack_as_named()
    return _signal_hound_header(file.name, values)


def read_signal_hound_beside(file: OpenFile) -> Header | None:
    if file.suffix != ".iq" or not (sidecar := file.sibling(".xml")):
        return None
    with closing(Storage(sidecar)) as storage:
        if not is_signal_hound(storage.read(0, START_BYTES)):
            return None
    try:
        return _signal_hound_header(sidecar, _xml_values(sidecar, read_small(sidecar)))
    except InputError as error:
        raise NotSamplesError(f"{error}; --format and --rate open the samples without it") from error
