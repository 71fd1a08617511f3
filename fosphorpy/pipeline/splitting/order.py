"""What every worker is told, and how it makes sure that it has the caller's recording."""

import hashlib
import pickle
import socket
import uuid
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...core.errors import InputError, first_line
from ...core.options import Events, Options
from ...sources.file import FileRecording
from ...sources.opening import open_source
from .refusals import recording_of

_PLACES, _PLACE_BYTES = 16, 4096
_REMEMBERED = 4


@dataclass(frozen=True)
class Order:
    path: Path
    options: Options
    layout_digest: str
    samples_digest: str
    token: str
    """New for each analysis. Dask merges tasks whose arguments are equal, and cancels them together."""


def write_order(recording: FileRecording, options: Options) -> bytes:
    """As bytes, so that a long window or mask is pickled only once, and Dask does not search it for futures."""
    sent = replace(options, events=Events(trigger=options.events.trigger))
    path = Path(recording.info.name).absolute()
    return pickle.dumps(Order(path, sent, _layout_digest(recording), _samples_digest(recording), uuid.uuid4().hex))


def open_order(written: bytes) -> tuple[Options, FileRecording]:
    """On a worker. The recording is the caller's to close."""
    order, described = _read_order(written)
    try:
        recording = described.reopened()
    except OSError as error:
        raise _unseen(order, first_line(error)) from error
    try:
        if _samples_digest(recording) != order.samples_digest:
            raise _different(order, "other samples")
    except BaseException:
        recording.close()
        raise
    return order.options, recording


@lru_cache(maxsize=_REMEMBERED)
def _read_order(written: bytes) -> tuple[Order, FileRecording]:
    """Once for each worker, since opening a capture of packets reads all of it. No file is left open."""
    order: Order = pickle.loads(written)
    try:
        with closing(open_source(order.path, order.options.input)) as source:
            recording = recording_of(source)
    except InputError as error:
        raise _unseen(order, str(error).removeprefix(f"{order.path}: ")) from error
    if _layout_digest(recording) != order.layout_digest:
        raise _different(order, "another length, format, tuning or time")
    return order, recording


def _unseen(order: Order, reason: str) -> InputError:
    return InputError(
        f"{order.path}: the worker on {socket.gethostname()} cannot open it ({reason}); "
        "every worker must see the recording at this path"
    )


def _different(order: Order, what: str) -> InputError:
    return InputError(
        f"{order.path}: the worker on {socket.gethostname()} finds {what} there; "
        "every worker must see the same recording at this path, and it must not change meanwhile"
    )


def _layout_digest(recording: FileRecording) -> str:
    info, encoding = recording.info, recording.info.encoding
    values = [encoding.name, encoding.zero, encoding.full_scale, encoding.swap_iq, info.start_time]
    for stretch, tuning, dropped in recording.unbroken():
        values += [*stretch, tuning.sample_rate, tuning.center_hz, dropped]
    return hashlib.sha256(" ".join(map(str, values)).encode()).hexdigest()


def _samples_digest(recording: FileRecording) -> str:
    """Of a few, from all over it."""
    digest, extent, buffer = hashlib.sha256(), recording.extent, np.empty(_PLACE_BYTES, np.uint8)
    for place in range(_PLACES):
        start = extent.start + extent.length * place // _PLACES
        if block := recording.read(start, extent.stop - start, buffer):
            digest.update(block.data.data)
    return digest.hexdigest()
