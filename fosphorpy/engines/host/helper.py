"""A worker in a process of its own: both ends of the pipe to it."""

import mmap
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import IO, Any

import numpy as np

from ...core.children import start_module
from ...core.encoding import Bytes
from .worker import Worker

GONE = (OSError, EOFError, pickle.UnpicklingError)
"""What comes of asking a process that has ended."""
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def mapped(descriptor: int) -> Bytes:
    return np.frombuffer(mmap.mmap(descriptor, 0), np.uint8)


class _Pickler(pickle.Pickler):
    """An array that lies in the shared memory goes as its place there."""

    shared: Bytes

    def persistent_id(self, part: Any) -> object:
        if isinstance(part, np.ndarray) and np.may_share_memory(part, self.shared):
            return part.shape, part.dtype.str, part.ctypes.data - self.shared.ctypes.data, part.strides
        return None


class _Unpickler(pickle.Unpickler):
    shared: Bytes

    def persistent_load(self, place: Any) -> object:
        shape, dtype, offset, strides = place
        return np.ndarray(shape, dtype, self.shared, offset, strides)


class Helper:
    """The first question is what a `Worker` is made with. Each later one is a method's name and its arguments."""

    def __init__(self, descriptor: int, shared: Bytes) -> None:
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._child = start_module(__name__, str(descriptor), variables=_ONE_THREAD, pass_fds=[descriptor], **streams)
        assert self._child.stdin and self._child.stdout
        self._questions, self._answers, self._shared = self._child.stdin, self._child.stdout, shared
        self.descriptors = self._questions.fileno(), self._answers.fileno()

    def ask(self, *question: object) -> None:
        pickler = _Pickler(self._questions)
        pickler.shared = self._shared
        pickler.dump(question)
        self._questions.flush()

    def answer(self) -> Any:
        return pickle.load(self._answers)

    def end(self) -> None:
        """Any thread may call this."""
        self._child.kill()
        self._child.wait()

    def close(self) -> None:
        self.end()
        for pipe in (self._questions, self._answers):
            with suppress(OSError):
                pipe.close()


def _serve(shared: Bytes, questions: IO[bytes], answers: IO[bytes]) -> None:
    """Until the other end is closed, as it is when the parent ends."""

    def question() -> Any:
        unpickler = _Unpickler(questions)
        unpickler.shared = shared
        return unpickler.load()

    def answer(value: object) -> None:
        answers.write(pickle.dumps(value))
        answers.flush()

    with suppress(*GONE):
        worker = Worker(*question())
        answer("ready")
        while True:
            method, *arguments = question()
            answer(getattr(worker, method)(*arguments))


if __name__ == "__main__":
    _serve(mapped(int(sys.argv[1])), sys.stdin.buffer, sys.stdout.buffer)
