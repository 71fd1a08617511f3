"""What tests do in another way on each operating system."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

WINDOWS, LINUX = sys.platform == "win32", sys.platform == "linux"
WINE = WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
OWN_CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {}
"""For Popen, if the process is to get Ctrl-C."""
_PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1])) and kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def skip_unless(present, reason):
    """For what this kind of system does not have at all."""
    import pytest  # not at the top: programs run by the system's Python use this module too

    if not present:
        pytest.skip(reason)


def press_ctrl_c(process):
    if WINDOWS:
        subprocess.run([sys.executable, "-c", _PRESS_CTRL_C, str(process.pid)], check=True, capture_output=True)
    else:
        process.send_signal(signal.SIGINT)


def with_cache_in(folder):
    """Environment variables."""
    return {"XDG_CACHE_HOME": str(folder), "WIN_PD_OVERRIDE_LOCAL_APPDATA": str(folder)}


def make_link(link, target):
    """Says whether it could. Windows needs a privilege for it, and Wine only pretends."""
    with suppress(OSError):
        link.symlink_to(target)
    return link.is_symlink()


class NamedPipe:
    """A FIFO in a folder, or Windows' counterpart. `writer` waits for the reader."""

    def __init__(self, folder, name):
        if WINDOWS:
            import _winapi

            self.path = Path(rf"\\.\pipe\fosphorpy-{os.urandom(4).hex()}\{name}")
            outbound, room = 2, 4096
            self._handle = _winapi.CreateNamedPipe(str(self.path), outbound, 0, 1, room, room, 0, 0)
        else:
            os.mkfifo(path := Path(folder, name))
            self.path = path

    @contextmanager
    def writer(self):
        if WINDOWS:
            import _winapi
            import msvcrt

            with suppress(OSError):  # the reader has come first
                _winapi.ConnectNamedPipe(self._handle, False)
        with open(msvcrt.open_osfhandle(self._handle, 0) if WINDOWS else self.path, "wb", buffering=0) as file:
            yield file


def endless_zeros():
    """A path to read them from."""
    if not WINDOWS:
        return "/dev/zero"

    def write():
        with suppress(OSError), pipe.writer() as file:
            while True:
                file.write(bytes(1 << 20))

    pipe = NamedPipe(None, "zeros")
    threading.Thread(target=write, daemon=True).start()
    return pipe.path


def peak_memory_bytes():
    if LINUX:  # where getrusage counts the parent's too
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    if WINDOWS:
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def with_files_up_to(size):
    """For Popen: a disk that is full at that."""
    skip_unless(not WINDOWS, "Windows has no limit on the size of a process's files")
    import resource

    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}
