"""What a file's name says. A value is taken only where a known pattern or a clear unit settles it."""

import logging
import re
from datetime import datetime
from pathlib import Path

from ..core.encoding import Encoding
from ..core.errors import InputError
from ..core.options import Input
from ..core.units import parse_hz
from . import metadata
from .compression import inner_path
from .header import Capture, Header

log = logging.getLogger(__name__)
_EXTENSIONS = {
    "cfile": "cf32",
    "complex": "cf32",
    "complex16u": "cu8",
    "complex16s": "cs8",
    "complex32u": "cu16",
    "complex32s": "cs16",
    "c8": "cs8",
    "c16": "cs16",
    "c32": "cs32",
}
"""Those that are not themselves the name of a format."""

_PARTS = {
    "HZ": r"(?P<center>\d+(?:\.\d+)?[kMG]?Hz)",
    "CENTER": r"(?P<center>\d+)",
    "RATE": r"(?P<rate>\d+)",
    "UTC": r"(?P<utc>\d{8}[_T-]\d{6})",
    "LOCAL": r"\d{8}_\d{6}",
    "FLOAT": r"\d+(?:\.\d+)?e[+-]?\d+",
    "DECIMAL": r"\d+(?:[._]\d+)?",
}
_PATTERNS = {
    "gqrx": r"gqrx_{UTC}_{CENTER}_{RATE}_(?P<format>fc)",
    "SigDigger": r"sigdigger_(?:{UTC}Z_)?{RATE}_{CENTER}_(?P<format>float32)_iq",
    "rtl_433": r"(?:^|_)(?P<center>\d+\.\d+M)_(?P<rate>\d+k)$",
    "osmocom_fft": r"[-_]f(?P<center>{FLOAT})[-_]s(?P<rate>{FLOAT})",
    "SatDump": r"(?P<utc>\d{{4}}-\d\d-\d\d_\d\d-\d\d-\d\d)(?:-(?P<unix>\d{{10}}\.\d+)|-\d+)?_{RATE}SPS_{HZ}",
    "URH": r"-(?P<center>{DECIMAL}[KMG]?Hz)-(?P<rate>{DECIMAL}[KMG]?Sps)",
    "hackrf_transfer": r"(?:HackRF|AirSpy)_{LOCAL}Z_{HZ}_IQ",
    "SDR++": r"baseband_{HZ}_\d\d-\d\d-\d\d",
    "SDR#": r"SDRSharp_{UTC}Z_{HZ}_IQ",
    "HDSDR": r"HDSDR_{UTC}Z_{HZ}_RF",
    "SDRuno": r"SDRuno_{UTC}Z?_{HZ}",
    "SDRconnect": r"SDRconnect_IQ_{LOCAL}_{HZ}",
    "SDR Console": r"\d\d-\w{{3}}-\d{{4}} \d{{6}}\.\d+ {HZ}",
    "kiwirecorder": r"{UTC}Z_{CENTER}_(?:.*_)?iq$",
    "sdrtrunk": r"^{LOCAL}_{CENTER}_.*baseband$",
    "WavViewDX": r"iq_(?P<format>pcm16)_ch1_cf{CENTER}_sr{RATE}_dt(?:{UTC}z)?",
    "gamutRF": r"_(?P<center>\d+Hz)_(?P<rate>\d+sps)$",
}
_NAME_PAIRS_BY_COMPONENT = ("SatDump", "gamutRF")
"""To these, .s16 and .f32 are I and Q."""
_FIELD = re.compile(
    r"(?<![^\W_])(?<![\d][.,])(?P<number>\d+(?:\.\d+)?)(?P<unit>[kmg]?hz|[kmg]?sps|m\d*|k)(?![^\W_])", re.I | re.ASCII
)
_WHOLE_PART = re.compile(r"(?<![\d.])(?<!\d{4}[-_]\d\d[-_])(0|[1-9]\d{0,3})_$")
"""Before a field, it may be that field's whole part: 2_4Msps. The end of a date is not."""
_FORMAT_WORDS = {"fc": "cf32", "float32": "cf32", "pcm16": "cs16"}


def _by_extension(extension: str) -> Encoding | None:
    try:
        return Encoding.named(_EXTENSIONS.get(extension, extension))
    except InputError:
        return None


def read_name(name: str, path: Path, options: Input, better: Header | None = None) -> Header:
    """`better` is a header that is believed before the name."""
    path = inner_path(path)
    has_extension = re.fullmatch(r"\.[a-z][a-z0-9_-]*", path.suffix, re.IGNORECASE)
    stem, extension = (path.stem, path.suffix[1:].lower()) if has_extension else (path.name, "")
    matches = (
        (tool, re.search(pattern.format(**_PARTS), stem, re.I | re.ASCII)) for tool, pattern in _PATTERNS.items()
    )
    tool, match = next(((tool, match) for tool, match in matches if match), ("", None))
    found = {key: value for key, value in match.groupdict().items() if value} if match else _typed_fields(stem)
    time = metadata.unix_time(found.get("unix")) or _time(found.get("utc", ""))
    capture = Capture(0, metadata.rate(_hz(found.get("rate"))), metadata.number(_hz(found.get("center"))) or None, time)
    encoding = _by_extension(extension)
    if "format" in found:
        encoding = encoding or Encoding.named(_FORMAT_WORDS[found["format"].lower()])
    if encoding and encoding.real and not extension.startswith("r"):
        paired = "c" + encoding.name[1:]
        if tool in _NAME_PAIRS_BY_COMPONENT:
            encoding = Encoding.named(paired)
        elif options.format is None and not (better and better.encoding):
            log.warning("%s: .%s is taken as real samples; for I and Q, give --format %s", name, extension, paired)
    return Header("file name", encoding=encoding, captures=[capture])


def _typed_fields(stem: str) -> dict[str, str]:
    """The rate and centre in a name that someone typed, as far as they can mean only one thing."""
    fields = list(_FIELD.finditer(stem))
    frequencies = [each for each in fields if re.fullmatch("[kmg]?hz|m", each["unit"].lower())]
    rates = [each for each in fields if each["unit"].lower().endswith("sps")]
    center = frequencies[0] if len(frequencies) == 1 else None
    # rtl_433 writes 433.92M_250k, and people copy it.
    following = [b for a, b in zip(fields, fields[1:], strict=False) if a in frequencies and b.start() == a.end() + 1]
    short_rates = [each for each in following if re.fullmatch(r"k|m\d+", each["unit"].lower())]
    if center and center["unit"].lower() == "m":
        rates = rates or short_rates
    rate = rates[0] if len(rates) == 1 else None
    found = {"rate": rate[0]} if rate and _is_plain(stem, rate, 1e9) else {}
    if center and _is_plain(stem, center, 1.3e10):
        # Alone, 10MHz is as often a rate or a width as a centre.
        is_high = rate and "rate" in found and (_hz(center[0]) or 0) > (_hz(rate[0]) or 0)
        is_marked = stem[center.end() :].lower().startswith("_iq") and (_hz(center[0]) or 0) >= 1e5
        if rate in following or ((is_marked or is_high) and center["unit"].lower() != "m"):
            found["center"] = center[0]
    return found


def _is_plain(stem: str, field: re.Match[str], too_large: float) -> bool:
    """Typed names often lose a decimal point: 433_92M, 43392M, 025Msps."""
    number, unit = field["number"], field["unit"].lower()
    if "." in number or unit in ("hz", "sps"):
        return True
    before = _WHOLE_PART.search(stem[: field.start()])
    is_counter = before and unit == "m" and int(before[1]) < 100 and len(number) > 2  # as in door_1_868M_250k
    return (not before or bool(is_counter)) and not number.startswith("0") and (_hz(field[0]) or 0) < too_large


def _hz(text: str | None) -> float | None:
    return (
        parse_hz(text.replace("_", "."))
        if text and len(text) < 24 and not re.search(r"e[+-]?\d{3}", text.lower())
        else None
    )


def _time(text: str) -> float | None:
    return metadata.utc(lambda: datetime.strptime(re.sub(r"\D", "", text), "%Y%m%d%H%M%S"))
