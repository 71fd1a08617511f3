"""Reading small files, and writing files whole or not at all."""

import errno
import itertools
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from .errors import InputError

PathLike = str | os.PathLike[str]
MAX_METADATA_BYTES = 32 << 20
_HELD_S = 2.0
T = TypeVar("T")


def check_size(name: object, size: int) -> None:
    if size > MAX_METADATA_BYTES:
        raise InputError(f"{name}: has more than {MAX_METADATA_BYTES >> 20} MiB of metadata")


def read_small(path: Path) -> bytes:
    with open(path, "rb") as file:
        data = file.read(min(path.stat().st_size or MAX_METADATA_BYTES, MAX_METADATA_BYTES) + 1)
    check_size(path, len(data))
    return data


def as_text(data: bytes) -> str:
    """UTF-8, 16 or 32, with or without a byte-order mark."""
    return data.decode(json.detect_encoding(data), errors="replace")


def numbered_path(path: str, number: int) -> Path:
    return Path(path).with_stem(numbered(Path(path).stem, number)) if number > 1 else Path(path)


def numbered(stem: str, number: int) -> str:
    """The first of several files has the name given; later ones add -2, -3 and so on."""
    return stem if number == 1 else f"{stem}-{number}"


def interval_path(path: str, interval: int, number: int = 1) -> Path:
    """NAME-0001.npz for an interval's first file, and NAME-0001-2.npz for its second."""
    return Path(path).with_name(numbered(f"{Path(path).stem}-{interval:04}", number) + Path(path).suffix)


def last_interval(path: str) -> int:
    """The highest that has a file, or 0. Letter case is ignored, as some file systems ignore it."""
    named = Path(path)
    pattern = re.compile(rf"{re.escape(named.stem)}-([0-9]{{4,}})(?:-[0-9]+)?{re.escape(named.suffix)}", re.IGNORECASE)
    return max((int(match[1]) for name in os.listdir(named.parent) if (match := pattern.fullmatch(name))), default=0)


def check_folder(path: PathLike) -> None:
    """It must name a file in a folder that exists."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target}: is a folder; give a file name")
    if not target.parent.is_dir():
        raise InputError(f"{target}: the folder {target.parent} does not exist")


def check_writable(path: PathLike) -> None:
    """Refuses now an output that could not be written after a long run."""
    check_folder(target := Path(path))
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"{target}: permission denied")


def check_output(path: Path, inputs: Iterable[PathLike | int]) -> None:
    """It must be writable, and none of the inputs, which are paths or descriptors, by any name."""
    check_writable(path)
    for each in inputs:
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.stat(each)):
                raise InputError(f"{path}: is an input, and would be overwritten; give another name")


def once_free(action: Callable[[], T]) -> T:
    """On Windows, a virus scanner or an indexer holds each new file for a moment, and nobody else may touch it."""
    deadline = time.monotonic() + _HELD_S
    while True:
        try:
            return action()
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


@contextmanager
def write_whole(path: PathLike, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{os.urandom(6).hex()}.part")
    try:
        if target.exists() and not target.is_file():  # a FIFO or a device must not be replaced
            with open(path, "wb") as file:
                yield file
            return
        with open(partial, "xb") as file:
            with suppress(OSError):  # there may be no old file, or a file system without modes
                shutil.copymode(target, partial)
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
        once_free(lambda: os.replace(partial, target))
    except OSError as error:
        raise OSError(error.errno or errno.EIO, error.strerror or str(error), os.fspath(path)) from error
    finally:
        if partial.exists():
            once_free(partial.unlink)


def claim_name(folder: Path, stem: str, *suffixes: str) -> Path:
    """Creates an empty file under a stem that is free with every suffix, and returns it with the first."""
    for number in itertools.count(1):
        paths = [folder / (numbered(stem, number) + suffix) for suffix in suffixes]
        if not any(map(os.path.lexists, paths)):
            try:
                paths[0].touch(exist_ok=False)
            except FileExistsError:
                continue
            break
    return paths[0]


@contextmanager
def write_new(folder: Path, stem: str, *suffixes: str) -> Iterator[Path]:
    """A name that overwrites nothing. It is given up again if the writing fails."""
    path = claim_name(folder, stem, *suffixes)
    try:
        yield path
    except BaseException:
        path.unlink(missing_ok=True)
        raise
