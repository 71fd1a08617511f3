"""Adding annotations to SigMF metadata, and keeping all else that it holds."""

import bisect
import json
from operator import itemgetter
from pathlib import Path
from typing import Any

from ...core.axis import Tuning
from ...core.block import ENDLESS
from ...core.errors import InputError, first_line
from ...core.files import MAX_METADATA_BYTES, read_small
from .sigmf import Meta
from .sigmf_writer import extension

_START = "core:sample_start"
_IDENTITY = (
    _START,
    "core:sample_count",
    "core:label",
    "core:freq_lower_edge",
    "core:freq_upper_edge",
    "fosphorpy:channel",
)
"""Annotations that agree in these are the same. Levels are left out, since their last digit depends on the device."""
_SEPARATOR = ",\n  "


class Annotated:
    """The content of a .sigmf-meta file. Annotations are held as lines of JSON, so that writing again costs little."""

    def __init__(self, name: object, data: bytes) -> None:
        self.meta = Meta(name, data)
        self.header = self.meta.header(0, ENDLESS)
        try:
            self.root: dict[str, Any] = json.loads(data)
        except ValueError as error:  # reading passes over bytes that are not text, but writing would lose them
            raise InputError(f"{name}: is not valid JSON ({first_line(error)})") from error
        captures, annotations = (_objects(name, self.root, key) for key in ("captures", "annotations"))
        extensions = _objects(name, self.root["global"], "core:extensions")
        if not any(each.get("name") == "fosphorpy" for each in extensions):
            extensions.append(extension())
        self.root["annotations"] = []
        self._lines = [(_count(each, _START), _line(each)) for each in annotations]
        self._known = set(map(_identity, annotations))
        self._capture_starts = [capture.start_sample for capture in self.header.captures]
        self._size = len(self.text()) + len(_SEPARATOR)
        # Indices should count from core:offset, but a file that counts from its start must go on doing so.
        offset = _count(self.root["global"], "core:offset")
        first_capture = min((_count(each, _START) for each in captures), default=0)
        counts_from_start = first_capture < offset and any(start < offset for start, _ in self._lines)
        self._first_index = 0 if counts_from_start else offset

    @classmethod
    def read(cls, path: Path) -> "Annotated":
        try:
            return cls(path, read_small(path))
        except OSError as error:
            raise InputError(f"{path}: {first_line(error)}") from error

    def tuning_at(self, position: int) -> Tuning:
        return self.header.captures[max(0, bisect.bisect_right(self._capture_starts, position) - 1)].tuning

    @property
    def count(self) -> int:
        return len(self._lines)

    def add(self, start_sample: int, stop_sample: int, fields: dict[str, Any]) -> bool:
        """Says whether the file now has it. One that would make the file too large to open again is left out."""
        annotation = {
            _START: self._first_index + start_sample,
            "core:sample_count": stop_sample - start_sample,
        } | fields
        if (identity := _identity(annotation)) in self._known:
            return True
        line = _line(annotation)
        if (size := self._size + len(line) + len(_SEPARATOR)) > MAX_METADATA_BYTES:
            return False
        self._known.add(identity)
        self._lines.append((annotation[_START], line))
        self._size = size
        return True

    def text(self) -> bytes:
        self._lines.sort(key=itemgetter(0))
        members = {key: json.dumps(value, indent=1).replace("\n", "\n ") for key, value in self.root.items()}
        members["annotations"] = f"[\n  {_SEPARATOR.join([line for _, line in self._lines])}\n ]"
        body = ",\n ".join(f"{json.dumps(key)}: {text}" for key, text in members.items())
        return f"{{\n {body}\n}}\n".encode()


def _objects(name: object, holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """A list that is missing is made."""
    if holder.get(key) is None:
        holder[key] = []
    if not isinstance(holder[key], list) or not all(isinstance(each, dict) for each in holder[key]):
        raise InputError(f'{name}: cannot be annotated, since its "{key}" is not a list of objects')
    return holder[key]


def _count(holder: dict[str, Any], key: str) -> int:
    """`Meta` has checked it. Real files also write counts as floats or strings."""
    value = holder.get(key) or 0
    return value if isinstance(value, int) else int(float(value))


def _line(annotation: dict[str, Any]) -> str:
    return json.dumps(annotation, separators=(",", ":"))


def _identity(annotation: dict[str, Any]) -> tuple[object, ...]:
    values = map(annotation.get, _IDENTITY)
    return tuple(repr(value) if isinstance(value, list | dict) else value for value in values)
