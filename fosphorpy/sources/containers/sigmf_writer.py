"""Writing a SigMF pair so that it is readable at every moment."""

import json
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...core.block import Block
from ...core.files import claim_name, once_free, write_whole
from ...core.units import format_utc
from .sigmf import DATA, META

FORMAT_VERSION = 1
_META_END = b"]}"


class Note(NamedTuple):
    """An annotation, by places in the input."""

    start_sample: int
    stop_sample: int
    fields: dict[str, Any]


class SigmfWriter:
    """`append`, `close` and `discard` may be used on one thread, and the rest on another.

    No file is made before any sample, unless its name is asked for.
    """

    reach, least_samples = 0, 1

    def __init__(self, folder: Path, kind: str, first: Block) -> None:
        self.notes: list[Note] = []
        self._folder, self._first = folder, first.emptied()
        when = "" if first.time is None else "-" + format_utc(first.time)[:19].replace("-", "").replace(":", "") + "Z"
        self._stem = f"{kind}{when}-{first.position:012}"
        self._file: Any = None
        self._claimed: Path | None = None
        self._claiming = threading.Lock()
        self._captures: list[Segment] = []
        self._next: tuple[int, object] | None = None
        self._samples = self._stored_captures = 0
        self._failed = False

    @property
    def _path(self) -> Path:
        with self._claiming:
            self._claimed = self._claimed or claim_name(self._folder, self._stem, DATA, META)
            return self._claimed

    @property
    def meta_path(self) -> Path:
        return self._path.with_suffix(META)

    def stored_share(self, block: Block) -> float:
        """The bytes that it stores for each of the block's."""
        return 1

    def accepts(self, block: Block) -> bool:
        """SigMF allows a recording only one sample type and one rate."""
        return _global(block) == _global(self._first)

    def append(self, block: Block) -> None:
        if self._failed:
            return
        self._failed = True
        if self._file is None:
            self._file = once_free(lambda: open(self._path, "wb", buffering=0))  # noqa: SIM115
        if block.gap or self._next != (block.position, block.tuning):
            self._add_capture(block)  # the metadata goes first, so that no kill can leave samples without it
        view = block.with_i_first().data.data
        while view:
            view = view[self._file.write(view) :]
        self._samples, self._next = self._samples + block.samples, (block.stop, block.tuning)
        self._failed = False

    def _add_capture(self, block: Block) -> None:
        self._captures.append(Segment(self._samples, block.emptied()))
        # On Windows another program may be holding the file. The samples go on, and the metadata catches up.
        with suppress(PermissionError):
            self._store_captures()

    def _store_captures(self) -> None:
        """They are added in place, or a recording with many gaps would write its list again for each."""
        if not self._stored_captures:
            with write_whole(self.meta_path, durable=False) as file:
                file.write(json.dumps(self._meta()).encode())
        else:
            added = [json.dumps(each.as_json()).encode() for each in self._captures[self._stored_captures :]]
            text = b", " + b", ".join(added) + _META_END
            with open(self.meta_path, "r+b") as file:
                end = file.seek(0, os.SEEK_END)
                file.write(b" " * (len(text) - len(_META_END)))  # a full disk stops this, and the JSON is still valid
                file.flush()
                file.seek(end - len(_META_END))
                file.write(text)
        self._stored_captures = len(self._captures)

    def close(self) -> None:
        if self._file is None:
            self.discard()
            return
        with self._file as file:
            width = self._first.encoding.sample_bytes
            self._samples = file.tell() // width
            file.truncate(self._samples * width)  # a full disk can stop in mid-sample
            os.fsync(file.fileno())
        if self._samples:
            self._store_last_meta()
        else:
            self.discard()

    def discard(self) -> None:
        if self._file is not None:
            self._file.close()
        if self._claimed:
            self._claimed.unlink(missing_ok=True)
            self.meta_path.unlink(missing_ok=True)

    def _store_last_meta(self) -> None:
        path, text = self.meta_path, json.dumps(self._meta(), indent=1).encode()
        try:
            with write_whole(path) as file:
                file.write(text)
        except PermissionError:  # most programs that keep a file from being replaced still let it be written
            path.write_bytes(text)

    def _meta(self) -> dict[str, Any]:
        return meta_of(self._first, self._captures, self._samples, self.notes)


class Segment(NamedTuple):
    """A capture."""

    sample_start: int
    first: Block
    lost_before: int = 0
    """The input's samples that are known to be missing, though its positions do not show it."""

    def as_json(self) -> dict[str, Any]:
        capture = {
            "core:sample_start": self.sample_start,
            "core:global_index": self.first.position + self.lost_before,
            "core:frequency": self.first.tuning.center_hz,
            "core:datetime": None if self.first.time is None else format_utc(self.first.time),
            "fosphorpy:gap": True if self.first.gap and self.sample_start else None,
        }
        return _known(capture)


def meta_of(first: Block, captures: list[Segment], samples: int, notes: list[Note]) -> dict[str, Any]:
    starts = [*(capture.sample_start for capture in captures), samples]

    def index(position: int) -> int:
        """The place in the file of a place in the input, or of the first sample after it that the file has."""
        for capture, start, stop in zip(captures, starts, starts[1:], strict=False):
            if (offset := -((capture.first.position - position) // first.stride)) < stop - start:
                return start + max(0, offset)
        return samples

    placed = [(index(note.start_sample), index(note.stop_sample), note.fields) for note in notes]
    annotations = [
        {"core:sample_start": start, "core:sample_count": stop - start} | _known(fields)
        for start, stop, fields in placed
        if stop > start
    ]
    return {"global": _global(first), "annotations": annotations, "captures": [each.as_json() for each in captures]}


def extension() -> dict[str, Any]:
    """The entry of core:extensions that declares the "fosphorpy:" keys."""
    return {"name": "fosphorpy", "version": f"{FORMAT_VERSION}.0.0", "optional": True}


def _global(block: Block) -> dict[str, Any]:
    described = {
        "core:datatype": block.encoding.sigmf_name,
        "core:version": "1.2.5",
        "core:sample_rate": block.tuning.sample_rate,
        "core:recorder": "fosphorpy",
        "core:extensions": [extension()],
        "fosphorpy:zero": block.encoding.zero,
        "fosphorpy:full_scale": block.encoding.full_scale,
        "fosphorpy:swap_iq": False,
        "fosphorpy:decimation": block.stride if block.stride > 1 else None,
    }
    return _known(described)


def _known(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
