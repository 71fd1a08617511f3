"""A worker in a process of its own: both ends of the pipe to it."""

import io
import mmap
import pickle
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ...core.children import start_module
from ...core.encoding import Bytes
from ..backend import Job
from .worker import Cells, Outcome, Share, Worker

_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
_GONE = (OSError, EOFError, pickle.UnpicklingError)


def mapped(descriptor: int) -> Bytes:
    return np.frombuffer(mmap.mmap(descriptor, 0), np.uint8)


def _send(value: object, pipe: IO[bytes], shared: Bytes) -> None:
    """An array that lies in the shared memory goes as its place there."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: Any) -> object:
            if isinstance(part, np.ndarray) and np.may_share_memory(part, shared):
                return part.shape, part.dtype.str, part.ctypes.data - shared.ctypes.data, part.strides
            return None

    Pickler(message := io.BytesIO()).dump(value)
    pipe.write(message.getvalue())
    pipe.flush()


def _receive(pipe: IO[bytes], shared: Bytes) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: Any) -> object:
            shape, dtype, offset, strides = place
            return np.ndarray(shape, dtype, shared, offset, strides)

    return Unpickler(pipe).load()


class Helper:
    """It answers as a `Worker` does. If its process ends, it does the work itself."""

    def __init__(self, job: Job, stripe: int, descriptor: int, shared: Bytes) -> None:
        """The shared memory starts with room for a block of samples."""
        self._job, self._stripe, self._shared = job, stripe, shared
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._child = start_module(__name__, str(descriptor), variables=_ONE_THREAD, pass_fds=[descriptor], **streams)

    def is_ready(self) -> bool:
        """Waits until its process has started, or has failed to."""
        with suppress(*_GONE):
            return bool(self._ask(self._job, self._stripe))
        return False

    def transform(self, share: Share) -> Outcome:
        width, size = self._job.encoding.sample_bytes, self._job.settings.fft_size
        start, last = (share.first_sample + spectrum * share.hop for spectrum in (share.edges[0], share.edges[-1] - 1))
        needed = slice(start * width, (last + size) * width)
        self._shared[needed] = share.block[needed]
        with suppress(*_GONE):
            return Outcome(*self._ask("transform", share._replace(block=self._shared)))
        return self._own_worker.transform(share)

    def count(self, cells: Cells, low: int, high: int) -> NDArray[np.uint32]:
        with suppress(*_GONE):
            return np.asarray(self._ask("count", cells, low, high))
        return self._own_worker.count(cells, low, high)

    @cached_property
    def _own_worker(self) -> Worker:
        return Worker(self._job, self._stripe)

    def _ask(self, *question: object) -> Any:
        assert self._child.stdin and self._child.stdout
        if self._child.returncode is not None:
            raise EOFError
        try:
            _send(question, self._child.stdin, self._shared)
            return _receive(self._child.stdout, self._shared)
        except BaseException:  # after Ctrl-C, its answer would be taken for the next one's
            self.end()
            raise

    def end(self) -> None:
        """Any thread may call this."""
        self._child.kill()
        self._child.wait()

    def close(self) -> None:
        self.end()
        for pipe in filter(None, (self._child.stdin, self._child.stdout)):
            with suppress(OSError):
                pipe.close()


def _serve(shared: Bytes) -> None:
    """Until the other end is closed, as it is when the parent ends."""
    questions, answers = sys.stdin.buffer, sys.stdout.buffer
    with suppress(*_GONE):
        worker = Worker(*_receive(questions, shared))
        _send(True, answers, shared)
        while True:
            method, *arguments = _receive(questions, shared)
            _send(getattr(worker, method)(*arguments), answers, shared)


if __name__ == "__main__":
    _serve(mapped(int(sys.argv[1])))
