"""Asking a child process to try something risky, and remembering its answer."""

import contextlib
import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from ...core.errors import first_line, printable
from ...core.files import write_whole
from ...core.resources import PACKAGE

PROBE = f"{__package__}.probe"
TIME_LIMITS_S = {"load": 15.0, "compute": 90.0, "share": 45.0}
_FAILURE_KEPT_S = 86400
"""A failure may have been a busy machine's, so it is not held against a device for ever."""

Verdict = dict[str, Any]
"""Has "error", None for a pass, and whatever the child measured."""


def run_child(module: str, task: str, **details: Any) -> Verdict:
    """Runs a module like probe.py. A new interpreter, unlike multiprocessing, never imports the caller's script."""
    if not sys.executable or getattr(sys, "frozen", False):
        return {"error": "cannot be tested, because there is no Python interpreter to start"}
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(PACKAGE.parent), *filter(None, sys.path)])}
    command = [sys.executable, "-P", "-m", module, json.dumps({"task": task, **details})]
    try:
        # A file, not a pipe: reading a pipe would wait for every process that a driver has left behind.
        with tempfile.TemporaryFile() as output:
            child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment, start_new_session=True
            )
            try:
                child.wait(TIME_LIMITS_S[task])
            except subprocess.TimeoutExpired:
                return {"error": f"gave no answer in {TIME_LIMITS_S[task]:g} s"}
            finally:
                child.kill()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(1)
            output.seek(max(0, output.seek(0, os.SEEK_END) - 65536))
            return _verdict(output.read().decode(errors="replace").strip().splitlines(), child.returncode)
    except OSError as error:
        return {"error": f"cannot be tested: {first_line(error)}"}


def _verdict(lines: list[str], status: int) -> Verdict:
    for line in lines:
        if line.startswith("VERDICT "):
            return dict(json.loads(line.removeprefix("VERDICT ")))
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return {"error": f"ended the test process ({cause})" + "".join(f": {printable(line, 160)}" for line in lines[-1:])}


class Remembered:
    """One cached verdict, in a file of its own. Without a usable cache the question is just asked again."""

    def __init__(self, *key: object) -> None:
        digest = hashlib.sha256(json.dumps(key, default=str).encode()).hexdigest()[:32]
        self._path = Path(platformdirs.user_cache_dir("fosphorpy")) / f"{digest}.json"

    def get(self, failures: bool = True) -> Verdict | None:
        try:
            stored = json.loads(self._path.read_bytes())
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
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with write_whole(self._path, durable=False) as file:
                file.write(json.dumps({"verdict": text, "check": _check(text)}).encode())
        return verdict

    def forget(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()

    def forget_if_fatal(self) -> None:
        """Forgets a verdict that a process died relying on."""
        with contextlib.suppress(OSError):
            for mark in filter(_is_abandoned, self._path.parent.glob(f"{self._path.stem}.*.mark")):
                self.forget()
                mark.unlink()

    @contextlib.contextmanager
    def relied_on(self) -> Iterator[None]:
        """Leaves a mark if the process dies inside. Others that start meanwhile still find the verdict."""
        mark = self._path.with_suffix(f".{os.getpid()}.mark")
        with contextlib.suppress(OSError):
            mark.touch()
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                mark.unlink()


def _is_abandoned(mark: Path) -> bool:
    try:
        if os.name == "posix":
            os.kill(int(mark.stem.rpartition(".")[2]), 0)  # this sends no signal; it asks whether the process exists
        return time.time() - mark.stat().st_mtime > TIME_LIMITS_S["load"]
    except (OSError, ValueError) as error:
        return isinstance(error, ProcessLookupError) and mark.exists()


def _check(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
