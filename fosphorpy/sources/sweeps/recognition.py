"""Telling the output of a sweeping tool from its first bytes."""

import re

from ...core.files import as_text
from .binary_rows import BinaryReader
from .dialects import HACKRF_HEAD, is_hackrf_head
from .lines import OWN_MESSAGE, begins_row, is_message
from .rows import RowReader
from .text_rows import TextReader

_MESSAGES = re.compile(rb"(?:(?:[\t -~]{3,})?\r?\n)*")
"""Before the first record, where the tool's two outputs are one."""


def has_text_row(start: bytes) -> bool:
    *lines, last = re.split(r"[\r\n]", as_text(start))
    return begins_row(last, is_whole=False) or any(map(begins_row, lines))


def is_sweep_text(start: bytes) -> bool:
    if has_text_row(start):
        return True
    *lines, last = re.split(r"[\r\n]", as_text(start))
    lines = [line.strip() for line in lines if line.strip()] or [last]
    # Drivers add lines of their own, which no list can cover.
    return any(map(OWN_MESSAGE.match, lines)) and 3 * sum(map(is_message, lines)) >= 2 * len(lines)


def _after_messages(start: bytes) -> bytes:
    return _MESSAGES.sub(b"", start, count=1)


def is_sweep_binary(start: bytes) -> bool:
    start = _after_messages(start)
    head = HACKRF_HEAD.unpack_from(start.ljust(HACKRF_HEAD.size))
    return is_hackrf_head(*head) or start.startswith(b"SDRFF")


def reader_for(name: str, start: bytes) -> RowReader:
    """It has not been fed `start`."""
    is_soapy = _after_messages(start).startswith(b"SDRFF")
    return BinaryReader(name, is_soapy) if is_sweep_binary(start) else TextReader(name)
