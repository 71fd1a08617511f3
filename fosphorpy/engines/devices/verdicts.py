"""Asking a child process to try something risky, and remembering its answer."""

import contextlib
import hashlib
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ...core.children import start_module
from ...core.errors import first_line, printable
from ...core.files import write_whole
from ...core.resources import cache_folder

log = logging.getLogger(__name__)
PROBE = f"{__package__}.probe"
TIME_LIMITS_S = {"load": 15.0, "compute": 90.0, "filters": 90.0, "tiles": 90.0, "share": 45.0, "look": 45.0}
_FAILURE_KEPT_S = 86400
"""A failure may have been a busy machine's, so it is not held against a device for ever."""

Verdict = dict[str, Any]
"""Has "error", None for a pass, and whatever the child measured. A failure may have the driver's words as "log"."""
_LOG_CHARACTERS = 8000
_turn = threading.Lock()
_is_unwanted: ContextVar[Callable[[], bool]] = ContextVar("is_unwanted", default=lambda: False)


@contextlib.contextmanager
def cancelled_when(is_unwanted: Callable[[], bool]) -> Iterator[None]:
    """A child that this thread waits for inside is then ended, with a CancelledError and no verdict."""
    token = _is_unwanted.set(is_unwanted)
    try:
        yield
    finally:
        _is_unwanted.reset(token)


@contextlib.contextmanager
def childs_turn() -> Iterator[None]:
    """One test runs at a time."""
    while not _turn.acquire(timeout=0.05):
        if _is_unwanted.get()():
            raise CancelledError
    try:
        yield
    finally:
        _turn.release()


def run_child(module: str, task: str, **details: Any) -> Verdict:
    """Runs a module like probe.py."""
    question, variables = json.dumps({"task": task, **details}), {"PYTHONIOENCODING": "utf-8:backslashreplace"}
    try:
        # A file, not a pipe: reading a pipe would wait for every process that a driver has left behind.
        with tempfile.TemporaryFile() as output:
            child = start_module(
                module, question, variables=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            try:
                if not _ends_within(child, TIME_LIMITS_S[task], _is_unwanted.get()):
                    return {"error": f"gave no answer in {TIME_LIMITS_S[task]:g} s"}
            finally:
                child.kill()
                _ends_within(child, 1)
            output.seek(max(0, output.seek(0, os.SEEK_END) - (1 << 20)))
            return _verdict(output.read().decode(errors="replace").strip().splitlines(), child.returncode)
    except OSError as error:
        return {"error": f"cannot be tested: {first_line(error)}"}


def _ends_within(
    child: "subprocess.Popen[bytes]", seconds: float, is_unwanted: Callable[[], bool] = lambda: False
) -> bool:
    """In short waits, because on Windows Ctrl-C does not end one."""
    deadline = time.monotonic() + seconds
    while child.poll() is None and time.monotonic() < deadline:
        if is_unwanted():
            raise CancelledError
        time.sleep(0.01)
    return child.returncode is not None


def _verdict(lines: list[str], status: int) -> Verdict:
    for line in lines:
        if line.startswith("VERDICT "):
            return dict(json.loads(line.removeprefix("VERDICT ")))
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status if status < 256 else hex(status)}"
    error = f"ended the test process ({cause})" + "".join(f": {printable(line, 160)}" for line in lines[-1:])
    return {"error": error, "log": "\n".join(lines)[-_LOG_CHARACTERS:]}


def show_log(verdict: Verdict) -> None:
    """For --verbose."""
    for line in verdict.get("log", "").splitlines():
        log.debug("%s", printable(line.expandtabs()))


def report(answer: Callable[..., dict[str, Any]]) -> None:
    """In the child: answers the parent's question, and ends the process."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.SetErrorMode(msvcrt.SEM_FAILCRITICALERRORS | msvcrt.SEM_NOGPFAULTERRORBOX)  # no dialog at a crash
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        verdict = {"error": None} | answer(**json.loads(sys.argv[1]))
    except Exception as error:
        verdict = {"error": first_line(error), "log": str(error).strip().partition("\n")[2][:_LOG_CHARACTERS]}
    print("\nVERDICT", json.dumps(verdict), flush=True)
    os._exit(0)  # some drivers hang while they are unloaded


class Remembered:
    """One cached verdict, in a file of its own. Without a usable cache the question is just asked again."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, *key: object) -> "Remembered":
        digest = hashlib.sha256(json.dumps(key, default=str).encode()).hexdigest()[:32]
        return cls(cache_folder() / f"{digest}.json")

    def get(self, failures: bool = True) -> Verdict | None:
        try:
            stored = json.loads(self.path.read_bytes())
            verdict = json.loads(stored["verdict"])
            if stored["check"] != _check(stored["verdict"]):
                return None
            fresh = failures and abs(time.time() - verdict["time"]) < _FAILURE_KEPT_S
        except (OSError, ValueError, LookupError, TypeError):
            return None
        return verdict if fresh or verdict["error"] is None else None

    def put(self, verdict: Verdict) -> Verdict:
        text = json.dumps({"time": time.time()} | verdict)
        with contextlib.suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with write_whole(self.path, durable=False) as file:
                file.write(json.dumps({"verdict": text, "check": _check(text)}).encode())
        return verdict

    def forget(self) -> None:
        with contextlib.suppress(OSError):
            self.path.unlink()

    def forget_if_fatal(self) -> None:
        """Forgets a verdict that a process died relying on."""
        with contextlib.suppress(OSError):
            for mark in filter(_is_abandoned, self.path.parent.glob(f"{self.path.stem}.*.mark")):
                self.forget()
                mark.unlink()

    @contextlib.contextmanager
    def relied_on(self) -> Iterator[None]:
        """Leaves a mark if the process dies inside. Others that start meanwhile still find the verdict."""
        mark = self.path.with_suffix(f".{os.getpid()}.mark")
        with contextlib.suppress(OSError):
            mark.touch()
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                mark.unlink()


def forget_verdicts(passes_too: bool) -> None:
    """The user may have mended a failure's cause, and a pass may have been timed on a busy GPU."""
    with contextlib.suppress(OSError):
        for remembered in map(Remembered, cache_folder().glob("*.json")):
            if passes_too or not remembered.get(failures=False):
                remembered.forget()


def _is_abandoned(mark: Path) -> bool:
    try:
        if os.name == "posix":
            os.kill(int(mark.stem.rpartition(".")[2]), 0)  # this sends no signal; it asks whether the process exists
        return time.time() - mark.stat().st_mtime > TIME_LIMITS_S["load"]
    except (OSError, ValueError) as error:
        return isinstance(error, ProcessLookupError) and mark.exists()


def _check(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
