"""What a compiler is given: the kernels' text and options."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...core.encoding import Encoding
from ...core.levels import LEVELS
from ...core.resources import KERNELS

_COMPONENTS = {"<f4": "float", "<i2": "short", "|i1": "char", "|u1": "uchar"}


class Recipe(NamedTuple):
    files: tuple[str, ...]
    options: tuple[str, ...]

    @classmethod
    def of(cls, files: Sequence[str], shaped: Mapping[str, int], encoding: Encoding) -> "Recipe":
        defines = {
            "LEVELS": LEVELS,
            "COMPONENT": _COMPONENTS[encoding.dtype.str],
            "BITS": 8 * encoding.dtype.itemsize,
            "REAL": int(encoding.real),
            "SWAP": int(encoding.swap_iq),
            **shaped,
        }
        return cls(tuple(files), ("-w", *(f"-D{name}={value}" for name, value in defines.items())))

    @property
    def source(self) -> str:
        seen: set[str] = set()
        return "".join(_with_includes(name, seen) for name in self.files)


def _with_includes(name: str, seen: set[str]) -> str:
    """Drivers' caches overlook included files, and -I trips on spaces."""
    if name in seen:
        return ""
    seen.add(name)
    text = (KERNELS / name).read_text(encoding="utf-8")
    return re.sub(r'^#include "(.+)"$', lambda match: _with_includes(match[1], seen), text, flags=re.MULTILINE)
