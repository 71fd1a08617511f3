"""From what the user names to a source."""

import os
import re
from pathlib import Path

from ..core.errors import InputError, first_line
from ..core.files import PathLike
from ..core.options import Input
from .base import Source
from .containers.unwrapping import open_recording
from .names import read_name
from .recording import Player
from .streams.pipe import PipeSource
from .sweeps.log import LogPlayer, SweepLog

_WINDOWS_PIPES = "\\\\.\\pipe\\"


def _is_url(target: PathLike) -> bool:
    return isinstance(target, str) and re.match(r"[a-zA-Z][\w+.-]+://", target) is not None


def is_stream(target: PathLike) -> bool:
    if _is_url(target) or target == "-":
        return True
    # On Windows, even a look at a named pipe would use up its writer's one connection.
    return (
        os.fspath(target).lower().startswith(_WINDOWS_PIPES) or Path(target).is_fifo() or Path(target).is_char_device()
    )


def open_source(target: PathLike, options: Input) -> Source:
    """A path, "-" for standard input, or a URL."""
    name = os.fspath(target)
    if not name:
        raise InputError("the input's name is empty")
    try:
        if _is_url(target):
            from .streams.live import open_live

            return open_live(name, options)
        if options.gain_db is not None:
            raise InputError(f"{name}: only a radio has a gain to set")
        if target == "-":
            return PipeSource("stdin", 0, options)
        path = Path(name)
        if is_stream(path):
            return PipeSource(name, path, options, read_name(name, path, options))
        recording = open_recording(name, path, options)
        return LogPlayer(recording) if isinstance(recording, SweepLog) else Player(recording)
    except OSError as error:
        culprit = error.filename if isinstance(error.filename, str | Path) else "stdin" if name == "-" else name
        raise InputError(f"{culprit}: {first_line(error)}") from error
