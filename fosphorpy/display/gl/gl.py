"""OpenGL's functions and constants as attributes, straight from PyOpenGL's raw layer.

Importing `OpenGL.GL` would add a quarter of a second to every start, and its wrappers slow every call.
"""

import importlib
from ctypes import c_int, c_uint
from typing import Any

_VERSIONS = ("1_0", "1_1", "1_3", "1_4", "1_5", "2_0", "2_1", "3_0", "3_1", "3_2", "3_3", "1_2")


class _Names:
    def __getattr__(self, name: str) -> Any:
        for version in _VERSIONS:
            value = getattr(importlib.import_module(f"OpenGL.raw.GL.VERSION.GL_{version}"), name, None)
            if value is not None:
                setattr(self, name, value)
                return value
        raise AttributeError(name)


GL: Any = _Names()


def generate(kind: str) -> int:
    """A new name: `kind` is "Buffers", "Textures" and so on."""
    name = (c_uint * 1)()
    getattr(GL, f"glGen{kind}")(1, name)
    return name[0]


def delete(kind: str, name: int) -> None:
    getattr(GL, f"glDelete{kind}")(1, (c_uint * 1)(name))


def integers(query: Any, *args: int) -> list[int]:
    """The four values, of which most queries fill only the first."""
    values = (c_int * 4)()
    query(*args, values)
    return values[:]
