"""From what a key types to its name in the table of keys, whatever the layout, and with Caps Lock on or off."""

import sys
import unicodedata

_PC_ROWS = {2: "1234567890-=", 16: "qwertyuiop[]", 30: "asdfghjkl;'", 44: "zxcvbnm,./"}
_PC_PLACES = {first + number: place for first, row in _PC_ROWS.items() for number, place in enumerate(row)}
"""By scan code, as Windows and Linux number them."""
_XKB_OFFSET = 8
_MAC_PLACES = dict(enumerate("asdfhgzxcv bqweryt123465=97-80]ou[ip lj'k; ,/nm."))
"""By virtual key code."""
_SHIFTED = {",": "<", ".": ">", "/": "?", "=": "+"}
_FIRST_NOT_LATIN = "\N{GREEK CAPITAL LETTER HETA}"


def place_of(scan_code: int, virtual_key: int) -> str:
    """What a US keyboard has on the key with a toolkit's native codes; empty if that is not known."""
    if sys.platform == "darwin":
        return _MAC_PLACES.get(virtual_key, "").strip()
    return _PC_PLACES.get(scan_code if sys.platform == "win32" else scan_code - _XKB_OFFSET, "")


def key_name(typed: str, place: str, shift: bool) -> str:
    """A Latin letter counts as itself, and a letter of another script by its `place`. Only Shift makes a capital."""
    is_greek_question_mark = place == "q" and typed in (";", ":")
    is_other_script = typed >= _FIRST_NOT_LATIN and unicodedata.category(typed[0])[0] in "LM"  # letters and marks
    if place and (is_other_script or is_greek_question_mark):
        return _SHIFTED.get(place, place.upper()) if shift else place
    if place and typed.isalpha():
        return typed.upper() if shift else typed.lower()
    return typed


def wheel_steps(sideways: float, upwards: float, shift: bool) -> float:
    """With Shift held, macOS turns a mouse's wheel sideways."""
    return upwards or (sideways if shift else 0)
