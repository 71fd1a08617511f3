"""SigMF's metadata, pairs and collections. Real files stray from the schema, so this reads what is there."""

import bisect
import json
import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.block import ENDLESS, Annotation
from ...core.encoding import Encoding
from ...core.errors import InputError, first_line
from ...core.files import as_text, read_small
from .. import metadata
from ..header import Capture, Header
from .open_file import OpenFile

log = logging.getLogger(__name__)
META, DATA = ".sigmf-meta", ".sigmf-data"
_KNOWN_EXTENSIONS = ("fosphorpy", "sdrangel", "adsb", "antenna", "capture_details", "signal", "spatial", "traceability")
"""Those that are read, and SigMF's own, which change nothing about how samples are stored."""


def _parse(name: object, data: bytes) -> Any:
    if data.count(b"{") + data.count(b"[") > metadata.MAX_PIECES:
        raise InputError(f"{name}: has more than {metadata.MAX_PIECES:,} captures, annotations and other objects")
    try:
        return json.loads(as_text(data))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: is not valid JSON ({first_line(error)})") from error


class Meta:
    """The content of a .sigmf-meta file, as a `Header` for its samples."""

    def __init__(self, name: object, data: bytes) -> None:
        self._name, self._root = name, _parse(name, data)
        if not isinstance(self._root, dict) or not isinstance(self._root.get("global"), dict):
            raise InputError(f'{name}: is not SigMF metadata: it has no "global" object')
        self._global: dict[str, Any] = self._root["global"]

    def lacks_samples(self, wanted: object) -> InputError:
        if self._global.get("core:metadata_only") is True:
            return InputError(f"{self._name}: is metadata only; it comes with no samples")
        return InputError(f"{self._name}: lacks its samples; {wanted} is not beside it")

    def check_extensions(self, insisted: bool) -> None:
        for each in self._objects(self._global, "core:extensions"):
            if each.get("optional") is False and each.get("name") not in _KNOWN_EXTENSIONS:
                message = f"{self._name}: needs the SigMF extension {each.get('name')!r}, which is not supported"
                if not insisted:
                    raise InputError(f"{message}; --format {self._encoding().name} opens it without")
                log.warning("%s", message)

    @property
    def dataset(self) -> str | None:
        """The name of a non-conforming data file."""
        name = self._global.get("core:dataset")
        if name is not None and not (isinstance(name, str) and metadata.is_bare_name(name)):
            raise InputError(f"{self._name}: core:dataset must be the name of a file in the same folder, not {name!r}")
        return name

    @staticmethod
    def _objects(holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
        found = holder.get(key)
        return [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, dict)]

    def _in_order(self, key: str) -> tuple[list[dict[str, Any]], list[int]]:
        """The captures or the annotations, and where each starts."""
        objects = self._objects(self._root, key)
        starts = [self._count(each, "core:sample_start") for each in objects]
        return [objects[index] for index in sorted(range(len(starts)), key=starts.__getitem__)], sorted(starts)

    def _count(self, holder: dict[str, Any], key: str, default: int = 0) -> int:
        value = holder.get(key)
        if value is None or (type(value) is int and 0 <= value <= ENDLESS):
            return default if value is None else value
        if metadata.number(value, 0, ENDLESS) is None:
            raise InputError(f"{self._name}: {key} must be a count, not {value!r}")
        return min(int(float(value)), ENDLESS)

    def _encoding(self) -> Encoding:
        try:
            encoding = Encoding.named(self._global.get("core:datatype", "(none given)"), raw=False)
        except InputError:
            raise InputError(
                f"{self._name}: core:datatype {self._global.get('core:datatype')!r} is not a SigMF type"
            ) from None
        zero = metadata.number(self._global.get("fosphorpy:zero"), 0, 2**32) if encoding.dtype.kind == "u" else None
        scale = metadata.number(self._global.get("fosphorpy:full_scale"), 1e-3, 2**32)
        if scale is None and "sdrangel:version" in self._global and encoding.dtype.str[1:] == "i4":
            scale = 2.0**23  # it fills only 24 bits
        swap = self._global.get("fosphorpy:swap_iq") is True and not encoding.real
        return replace(encoding.adjusted(scale, swap), zero=encoding.zero if zero is None else zero)

    def header(self, offset: int, size: int) -> Header:
        """For a dataset of `size` bytes that lies at `offset` in its file."""
        encoding, channels = self._encoding(), self._count(self._global, "core:num_channels", 1)
        if not 0 < channels <= metadata.MAX_CHANNELS:
            raise InputError(f"{self._name}: core:num_channels must be from 1 to {metadata.MAX_CHANNELS}")
        listed, stated = self._in_order("captures")
        listed, stated = listed or [{}], stated or [0]
        # Indices should count from core:offset, but many writers count from the start of the file.
        first_index = self._count(self._global, "core:offset")
        base = first_index if stated[0] >= first_index else 0
        starts = [0, *(start - base for start in stated[1:])]
        end = offset + max(0, size - self._count(self._global, "core:trailing_bytes"))
        extents, at = [], offset
        for each, start, stop in zip(listed, starts, [*starts[1:], ENDLESS], strict=True):
            at = min(end, at + self._count(each, "core:header_bytes"))
            extents.append((at, min(end - at, (stop - start) * channels * encoding.sample_bytes)))
            at += extents[-1][1]
        captures = self._captures(listed, [start - base for start in stated])
        notes, note_starts = self._in_order("annotations")
        if note_starts and note_starts[0] >= first_index:
            base = first_index
        annotations = [
            self._annotation(each, start - base, starts) for each, start in zip(notes, note_starts, strict=True)
        ]
        return Header("SigMF metadata", "SigMF", encoding, captures, channels, 0, extents, annotations)

    def _captures(self, listed: list[dict[str, Any]], starts: list[int]) -> list[Capture]:
        captures: list[Capture] = []
        skipped_before, stride = 0, self._count(self._global, "fosphorpy:decimation", 1) or 1
        usual_rate, usual_center = self._global.get("core:sample_rate"), self._global.get("core:frequency")
        for each, start in zip(listed, starts, strict=True):
            rate = metadata.rate(each.get("core:sample_rate", usual_rate))
            center = metadata.number(each.get("core:frequency", usual_center))
            time = metadata.iso_time((each if captures else self._global | each).get("core:datetime"))
            index = self._count(each, "core:global_index", -1)
            skipped = index // stride - start if index >= 0 else skipped_before
            dropped, gap = 0, False
            if captures:
                last = captures[-1]
                dropped, gap = max(0, skipped - skipped_before), skipped != skipped_before
                gap |= each.get("fosphorpy:gap") is True
                if last.time is not None and last.sample_rate:
                    due = last.time + (start - last.start_sample + dropped) / last.sample_rate
                    gap |= time is not None and abs(time - due) > 1e-3 + 1 / last.sample_rate
                    time = metadata.unix_time(due) if time is None else time
            elif start:  # the first capture also stands for the samples before it
                time, start = metadata.unix_time(time - start / rate) if time and rate else None, 0
            captures.append(Capture(start, rate, center, time, dropped, gap))
            skipped_before = skipped
        return captures

    def _annotation(self, each: dict[str, Any], start: int, capture_starts: list[int]) -> Annotation:
        count, following = self._count(each, "core:sample_count", -1), bisect.bisect_right(capture_starts, start)
        stop = start + count if count >= 0 else min(capture_starts[following : following + 1], default=ENDLESS)
        low = high = None
        if "core:freq_lower_edge" in each:
            low, high = metadata.number(each["core:freq_lower_edge"]), metadata.number(each.get("core:freq_upper_edge"))
        label = str(each.get("core:label") or each.get("core:comment") or each.get("core:description") or "")
        edges = (None, None) if None in (low, high) else (low, high)
        return Annotation(start, min(stop, ENDLESS), *edges, " ".join(label[:200].split())[:40])


def is_meta(start: bytes) -> bool:
    return bool(re.match(r'\s*\{.*"core:datatype"', as_text(start), re.DOTALL))


def is_collection(start: bytes) -> bool:
    return bool(re.match(r'\s*\{\s*"collection"\s*:', as_text(start)))


def read_meta(file: OpenFile) -> Header:
    meta_path = file.inner_path
    meta = Meta(file.path, file.read_all())
    data = metadata.named_in(meta_path, meta.dataset) if meta.dataset else file.samples_beside(DATA)
    if data is None:
        raise meta.lacks_samples(meta.dataset or meta_path.stem + DATA)
    file.go_to(data)
    return _header(file, meta)


def read_beside(file: OpenFile) -> Header | None:
    """For a dataset: one that is named as such, or that the metadata beside it claims."""
    for path in dict.fromkeys(filter(None, (file.sibling(META), metadata.beside(file.path, file.path.name + META)))):
        if file.suffix == DATA or _claims(path, file.path):
            file.files.append(path)
            return _header(file, Meta(path, read_small(path)))
    return None


def _claims(meta_path: Path, path: Path) -> bool:
    try:
        return (Meta(meta_path, read_small(meta_path)).dataset or "").lower() == path.name.lower()
    except InputError:
        return False


def _header(file: OpenFile, meta: Meta) -> Header:
    meta.check_extensions(insisted=file.options.format is not None)
    return meta.header(0, file.unpack_as_named().size or 0)


def read_collection(file: OpenFile) -> Header:
    root, path = _parse(file.name, file.read_all()), file.path
    match root:
        case {"collection": {"core:streams": [_, *_] as streams}}:
            names = [_stream_name(file.name, each) for each in streams]
        case _:
            raise InputError(f"{file.name}: is not a SigMF collection that lists a recording")
    wanted = names[file.choose(names)] + META
    if not (meta_path := metadata.named_in(path, wanted)):
        raise InputError(f"{file.name}: lacks a recording; {wanted} is not beside it")
    file.go_to(meta_path)
    return replace(read_meta(file), recordings=tuple(names))


def _stream_name(collection: str, stream: object) -> str:
    match stream:
        case {"name": str(name)} | [str(name), *_]:
            return name.removesuffix(META)
    raise InputError(f"{collection}: one of its core:streams has no name")
