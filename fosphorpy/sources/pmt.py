"""GNU Radio's serialised PMT values, as far as headers and stream tags need them."""

import struct
from typing import Any

_CONSTANTS = {0: True, 1: False, 6: None}
_NUMBERS = {3: ">i", 4: ">d", 0x0B: ">Q", 0x0D: ">q"}
_SYMBOL, _COMPLEX, _PAIR, _VECTOR, _DICT, _UNIFORM, _TUPLE = 2, 5, 7, 8, 9, 0x0A, 0x0C
_UNIFORM_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)
_MAX_DEPTH = 32


class Reader:
    """Raises ValueError for anything cut off or unknown."""

    def __init__(self, data: bytes | memoryview, at: int = 0) -> None:
        self._data, self.at = data, at

    def unpack(self, layout: str) -> tuple[Any, ...]:
        start = self.at
        self._skip(struct.calcsize(layout))
        return struct.unpack_from(layout, self._data, start)

    def _skip(self, count: int) -> None:
        self.at += count
        if self.at > len(self._data):
            raise ValueError("a value is cut off")

    def value(self, depth: int = 0) -> Any:
        """A chain of pairs comes as a list that ends with its tail; a uniform vector comes as None."""
        if depth > _MAX_DEPTH:
            raise ValueError("values are nested too deeply")
        chain = []
        while (tag := self.unpack("B")[0]) in (_PAIR, _DICT):
            chain.append(self.value(depth + 1))
        tail = self._plain(tag, depth)
        return [*chain, tail] if chain else tail

    def dictionary(self) -> dict[str, Any]:
        chain = self.value()
        entries = chain if isinstance(chain, list) else []
        return {entry[0]: entry[1] for entry in entries if isinstance(entry, list) and isinstance(entry[0], str)}

    def _plain(self, tag: int, depth: int) -> Any:
        if tag in _CONSTANTS:
            return _CONSTANTS[tag]
        if tag in _NUMBERS:
            return self.unpack(_NUMBERS[tag])[0]
        if tag == _SYMBOL:
            return self.unpack(f"{self.unpack('>H')[0]}s")[0].decode(errors="replace")
        if tag == _COMPLEX:
            return complex(*self.unpack(">dd"))
        if tag in (_VECTOR, _TUPLE):
            return tuple(self.value(depth + 1) for _ in range(self.unpack(">I")[0]))
        if tag == _UNIFORM:
            kind, count, padding = self.unpack(">BIB")
            if kind < len(_UNIFORM_BYTES):
                self._skip(padding + count * _UNIFORM_BYTES[kind])
                return None
        raise ValueError(f"a value has the unknown type {tag}")


def seconds(rx_time: object) -> tuple[int, float] | None:
    """An rx_time value: whole seconds and their fraction, which one float could not hold to a sample."""
    match rx_time:
        case (int(whole), float(fraction)) if abs(fraction) < 1e9:
            return whole, fraction
    return None
