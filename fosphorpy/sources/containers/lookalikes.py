"""Telling what has no magic number from samples, which can spell almost anything."""

import re
import struct

import numpy as np

from ...core.files import as_text

_CONTROLS = re.compile(r"[\x00-\x07\x0b\x0e-\x19\x1c-\x1f\x7f]")


def _has_cliffs(start: bytes) -> bool:
    """Whether some byte is common and its neighbour absent, in even and in odd places. Noise fills that in."""
    for codes in (start[::2], start[1::2]):
        counts = np.bincount(np.frombuffer(codes, np.uint8), minlength=256)
        has_empty_neighbour = (np.roll(counts, 1) == 0) | (np.roll(counts, -1) == 0)
        if not (has_empty_neighbour & (counts > len(codes) / 100)).any():
            return False
    return True


def text_of(start: bytes) -> str:
    """Empty unless it is text. Samples with an offset are often printable, but lack lines, words or numbers."""
    text = as_text(start)
    if not text or len(_CONTROLS.findall(text)) > len(text) / 200 or not _has_cliffs(start):
        return ""
    has_variety = len(set(text)) >= min(8, len(text) // 4) or re.fullmatch(r"[\s.,;+-]*\d[\d\s.,;eE+-]*", text)
    ascii_share = len(text.encode("ascii", "ignore")) / len(text)
    if "\n" in text or "\r" in text:
        is_utf8 = text[:-2].encode(errors="replace") in start
        has_words = re.search(r"\w", text) and (ascii_share > 0.75 or is_utf8 or text.count(" ") > len(text) / 12)
        return text if has_variety and has_words else ""
    is_ascii = ascii_share > 0.9 and (0 not in start or start[0] >= 0xFE)
    return text if has_variety and is_ascii and re.search(r"[\da-zA-Z]", text) else ""


def is_web_page(start: bytes) -> bool:
    return bool(re.match(r"\s*(<.*)?<(!doctype html|html[ >])", text_of(start)[:2000], re.IGNORECASE | re.DOTALL))


def is_markup(start: bytes) -> bool:
    return bool(re.match(r'\s*(<[?!a-zA-Z]|\{\s*"|\[\s*\{)', text_of(start)))


def is_text(start: bytes) -> bool:
    return bool(text_of(start))


def is_linrad(start: bytes) -> bool:
    mark, direction, radios, converters, rate = struct.unpack_from("<i16xi4x3i", start.ljust(40))
    return mark == -1 and abs(direction) <= 1 and radios in (1, 2) and converters in (1, 2, 4) and rate >= 1000
