"""PoCL's cache of built kernels. Without a folder PoCL offers no device, and on a file cut short it aborts."""

import contextlib
import os
import struct
import tempfile
from functools import cache
from pathlib import Path

_BITCODE = b"BC\xc0\xde"


@cache
def prepare() -> object:
    """Must come before any driver is loaded. What it returns is kept, so that a stand-in folder lasts."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("POCL_CACHE_DIR") or Path(home, "pocl", "kcache"))
    nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))
    with contextlib.suppress(OSError):
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            stand_in = tempfile.TemporaryDirectory(prefix="fosphorpy-pocl-", ignore_cleanup_errors=True)
            os.environ["POCL_CACHE_DIR"] = stand_in.name
            return stand_in
        for file in (*folder.glob("*/*/program.bc"), *folder.glob("*/*/*/*/*.so")):
            with contextlib.suppress(OSError):
                if _is_cut_short(file):
                    file.unlink()  # PoCL builds it again
    return None


def _is_cut_short(path: Path) -> bool:
    """By the lengths that the file itself states. One of a kind that is not known here counts as whole."""
    with open(path, "rb") as file:
        head, size = file.read(64), os.fstat(file.fileno()).st_size
        if size < 64:
            return True
        if head.startswith(b"\x7fELF\x02\x01"):
            sections_at, entry_bytes, entries = struct.unpack_from("<Q10xHH", head, 0x28)
            return sections_at + entry_bytes * entries > size
        end = len(_BITCODE)
        while head.startswith(_BITCODE) and end + 8 <= size:
            file.seek(end + 4)  # each block states its length in words
            end += 8 + 4 * int.from_bytes(file.read(4), "little")
        return end > size
