"""A look at the Wayland compositor before GLFW gets to it."""

import os
import socket
import struct
from contextlib import suppress
from pathlib import Path

_DISPLAY, _REGISTRY, _CALLBACK = 1, 2, 3
_SYNC, _GET_REGISTRY = 0, 1
_REQUEST, _HEAD = struct.Struct("=3I"), struct.Struct("=2I")
"""A message starts with its object, and then its length and its opcode in one word."""


def compositor() -> Path | None:
    """Its socket."""
    path = Path(os.environ.get("XDG_RUNTIME_DIR", ""), os.environ.get("WAYLAND_DISPLAY", ""))
    return path if path.is_socket() else None


def lacks_seat() -> bool:
    """Whether it lists no input devices at all, as a headless one may. GLFW crashes there."""
    path = compositor()
    if path is None or not hasattr(socket, "AF_UNIX"):
        return False
    with suppress(OSError, struct.error), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(2)
        connection.connect(str(path))
        for opcode, new_object in ((_GET_REGISTRY, _REGISTRY), (_SYNC, _CALLBACK)):
            connection.sendall(_REQUEST.pack(_DISPLAY, _REQUEST.size << 16 | opcode, new_object))
        with connection.makefile("rb") as events:
            while True:
                sender, word = _HEAD.unpack(events.read(_HEAD.size))
                if sender == _CALLBACK:
                    return True
                if b"wl_seat\0" in events.read((word >> 16) - _HEAD.size):
                    break
    return False
