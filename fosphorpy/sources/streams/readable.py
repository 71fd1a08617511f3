"""Waiting for a pipe's next bytes outside the read itself, which nothing could interrupt."""

import select
import sys
import time
from typing import Any

_EAGER_S, _PAUSE_S = 0.0005, 0.001

if sys.platform == "win32":
    import _winapi
    import msvcrt

    def is_readable(file: Any, timeout_s: float) -> bool:
        """Whether a read would return at once. Windows has no wait for that, so it is asked again and again."""
        handle, start = msvcrt.get_osfhandle(file.fileno()), time.perf_counter()
        while True:
            try:
                if _winapi.PeekNamedPipe(handle, 0)[0]:
                    return True
            except OSError:  # it has ended, or is a file
                return True
            waited_s = time.perf_counter() - start
            if waited_s >= timeout_s:
                return False
            # A pipe may hold as little as 4 KiB, so a pause after each read would throttle its writer.
            time.sleep(0 if waited_s < _EAGER_S else _PAUSE_S)

else:

    def is_readable(file: Any, timeout_s: float) -> bool:
        """Whether a read would return at once."""
        return bool(select.select([file], [], [], timeout_s)[0])
