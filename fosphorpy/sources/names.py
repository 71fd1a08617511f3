"""What a file's name says. A value is taken only where a known pattern or a clear unit settles it."""

import re
from datetime import datetime
from pathlib import Path

from ..core.encoding import Encoding
from ..core.errors import InputError
from ..core.units import parse_hz
from . import metadata
from .header import Capture, Header
from .storage import COMPRESSORS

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
    "rtl_433": r"(?:^|_)(?P<center>\d+(?:\.\d+)?M)_(?P<rate>\d+(?:\.\d+)?k)$",
    "osmocom_fft": r"[-_]f(?P<center>{FLOAT})[-_]s(?P<rate>{FLOAT})",
    "SatDump": r"(?P<utc>\d{{4}}-\d\d-\d\d_\d\d-\d\d-\d\d)(?:-\d+)?_{RATE}SPS_{HZ}",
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
    # Alone, "10MHz" is as often a rate as a centre; before a rate with its own unit, it is a centre.
    "units": r"(?:^|[-_ ])(?:{HZ}[-_ ])?(?<!\d_)(?P<rate>\d+(?:\.\d+)?[kMG]?sps)",
}
_FORMAT_WORDS = {"fc": "cf32", "float32": "cf32", "pcm16": "cs16"}


def _by_extension(extension: str) -> Encoding | None:
    try:
        return Encoding.named(_EXTENSIONS.get(extension, extension))
    except InputError:
        return None


def read_name(path: Path) -> Header:
    path = path.with_suffix("") if path.suffix.lower() in COMPRESSORS else path
    has_extension = re.fullmatch(r"\.[a-z][a-z0-9_-]*", path.suffix, re.IGNORECASE)
    stem = path.stem if has_extension else path.name
    header = Header("file name", encoding=_by_extension(path.suffix[1:].lower()))
    for tool, pattern in _PATTERNS.items():
        if match := re.search(pattern.format(**_PARTS), stem, re.IGNORECASE | re.ASCII):
            found = {key: value for key, value in match.groupdict().items() if value}
            rate, center = (_hz(found.get(key)) for key in ("rate", "center"))
            header.captures = [
                Capture(0, metadata.rate(rate), metadata.number(center) or None, _time(found.get("utc", "")))
            ]
            if "format" in found:
                header.encoding = header.encoding or Encoding.named(_FORMAT_WORDS[found["format"].lower()])
            elif tool == "SatDump" and header.encoding:  # it names I/Q pairs by their component: .f32, .s16
                header.encoding = Encoding.named("c" + header.encoding.name[1:])
            break
    return header


def _hz(text: str | None) -> float | None:
    return (
        parse_hz(text.replace("_", "."))
        if text and len(text) < 24 and not re.search(r"e[+-]?\d{3}", text.lower())
        else None
    )


def _time(text: str) -> float | None:
    return metadata.utc(lambda: datetime.strptime(re.sub(r"\D", "", text), "%Y%m%d%H%M%S"))
