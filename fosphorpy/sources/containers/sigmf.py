"""SigMF pairs and archives. Real files stray from the schema, so this reads what is there."""

import json
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

from ...core.block import Annotation
from ...core.encoding import Encoding
from ...core.errors import InputError, first_line
from ...core.files import check_size, read_small
from .. import metadata
from ..header import Capture, Header
from ..storage import COMPRESSORS, Compressed, Storage, open_storage

META, DATA = ".sigmf-meta", ".sigmf-data"
ARCHIVES = (".sigmf", ".sigmf.zip", *(f".sigmf{suffix}" for suffix in COMPRESSORS))
_MAX_MEMBERS = 10_000
_UNPACKING_ERRORS = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)
_DAMAGE = (*_UNPACKING_ERRORS, OSError, ValueError, RuntimeError, OverflowError)


class _Meta:
    def __init__(self, name: object, data: bytes) -> None:
        self._name = name
        try:
            self._root = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}: is not valid JSON ({first_line(error)})") from error
        if not isinstance(self._root, dict) or not isinstance(self._root.get("global"), dict):
            raise InputError(f'{name}: is not SigMF metadata: it has no "global" object')
        self._global: dict[str, Any] = self._root["global"]
        if self._global.get("core:metadata_only") is True:
            raise InputError(f"{name}: is metadata only; it comes with no samples")

    @property
    def dataset(self) -> str | None:
        """The name of a non-conforming data file."""
        name = self._global.get("core:dataset")
        if name is not None and (not isinstance(name, str) or name in ("", "..") or set(name) & set("/\\\0")):
            raise InputError(f"{self._name}: core:dataset must be the name of a file in the same folder, not {name!r}")
        return name

    def _objects(self, key: str) -> list[dict[str, Any]]:
        found = self._root.get(key)
        objects = [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, dict)]
        return sorted(objects, key=lambda each: self._count(each, "core:sample_start"))

    def _count(self, holder: dict[str, Any], key: str, default: int = 0) -> int:
        value = holder.get(key)
        if value is not None and metadata.number(value, 0, 2**62) is None:
            raise InputError(f"{self._name}: {key} must be a count, not {value!r}")
        return default if value is None else value if isinstance(value, int) else int(float(value))

    def _encoding(self) -> Encoding:
        try:
            encoding = Encoding.named(self._global.get("core:datatype", "(none given)"), raw=False)
        except InputError:
            raise InputError(
                f"{self._name}: core:datatype {self._global.get('core:datatype')!r} is not a SigMF type"
            ) from None
        zero = metadata.number(self._global.get("fosphorpy:zero"), 0, 2**32) if encoding.dtype.kind == "u" else None
        scale = metadata.number(self._global.get("fosphorpy:full_scale"), 1e-3, 2**32)
        swap = self._global.get("fosphorpy:swap_iq") is True and not encoding.real
        return replace(encoding.adjusted(scale, swap), zero=encoding.zero if zero is None else zero)

    def header(self, offset: int, size: int) -> Header:
        """For a dataset of `size` bytes that lies at `offset` in its file."""
        encoding, channels = self._encoding(), self._count(self._global, "core:num_channels", 1)
        if not 0 < channels <= metadata.MAX_CHANNELS:
            raise InputError(f"{self._name}: core:num_channels must be from 1 to {metadata.MAX_CHANNELS}")
        listed = self._objects("captures") or [{}]
        starts = [self._count(each, "core:sample_start") for each in listed]
        # Indices should count from core:offset, but many writers count from the start of the file.
        base = self._count(self._global, "core:offset")
        if starts[0] < base:
            base = 0
        starts = [0, *(start - base for start in starts[1:])]
        end = offset + max(0, size - self._count(self._global, "core:trailing_bytes"))
        extents, at = [], offset
        for each, start, stop in zip(listed, starts, [*starts[1:], 2**62], strict=True):
            at = min(end, at + self._count(each, "core:header_bytes"))
            extents.append((at, min(end - at, (stop - start) * channels * encoding.sample_bytes)))
            at += extents[-1][1]
        notes = [self._annotation(each, base, starts) for each in self._objects("annotations")]
        return Header(
            "SigMF metadata", "SigMF", encoding, self._captures(listed, starts), channels, False, extents, notes
        )

    def _captures(self, listed: list[dict[str, Any]], starts: list[int]) -> list[Capture]:
        captures: list[Capture] = []
        skipped_before, stride = None, self._count(self._global, "fosphorpy:decimation", 1) or 1
        for each, start in zip(listed, starts, strict=True):
            values = self._global | each
            rate = metadata.rate(values.get("core:sample_rate"))
            time = _time((each if captures else values).get("core:datetime"))
            index = self._count(each, "core:global_index", -1)
            skipped = index // stride - start if index >= 0 else skipped_before or 0
            dropped, gap = 0, False
            if captures:
                last = captures[-1]
                dropped, gap = max(0, skipped - (skipped_before or 0)), skipped != skipped_before
                gap |= each.get("fosphorpy:gap") is True
                if last.time is not None and last.sample_rate:
                    due = last.time + (start - last.start_sample + dropped) / last.sample_rate
                    gap |= time is not None and abs(time - due) > 1e-3 + 1 / last.sample_rate
                    time = metadata.unix_time(due) if time is None else time
            captures.append(Capture(start, rate, metadata.number(values.get("core:frequency")), time, dropped, gap))
            skipped_before = skipped
        return captures

    def _annotation(self, each: dict[str, Any], base: int, capture_starts: list[int]) -> Annotation:
        start = self._count(each, "core:sample_start") - base
        count = self._count(each, "core:sample_count", -1)
        stop = start + count if count >= 0 else next((s for s in capture_starts if s > start), 2**62)
        low, high = (metadata.number(each.get(f"core:freq_{edge}_edge")) for edge in ("lower", "upper"))
        label = str(each.get("core:label") or each.get("core:comment") or each.get("core:description") or "")
        edges = (None, None) if None in (low, high) else (low, high)
        return Annotation(start, min(stop, 2**62), *edges, " ".join(label[:200].split())[:40])


def _time(value: object) -> float | None:
    return metadata.utc(lambda: datetime.fromisoformat(str(value).strip().upper()))


def open_pair(meta_path: Path, given_data: Path | None = None) -> tuple[Storage, Header]:
    meta = _Meta(meta_path, read_small(meta_path))
    wanted = meta.dataset or meta_path.stem + DATA
    data = given_data or metadata.beside(meta_path, wanted)
    if data is None:
        raise InputError(f"{meta_path}: its samples, {wanted}, are not beside it")
    if meta.dataset and not given_data and data.resolve().parent != meta_path.parent.resolve():
        raise InputError(f"{meta_path}: core:dataset is a link that leads out of its folder")
    header = meta.header(0, data.stat().st_size)
    return Storage(data), header


def describes(meta_path: Path, path: Path) -> bool:
    """Whether a metadata file claims `path` as its non-conforming dataset."""
    try:
        return (_Meta(meta_path, read_small(meta_path)).dataset or "").lower() == path.name.lower()
    except InputError:
        return False


def open_archive(path: Path, warn: Callable[[str], None]) -> tuple[Storage, Header]:
    """Reads members where they lie: nothing is unpacked, and no member's name ever reaches the file system."""

    def pick(sizes: dict[str, int], read: Callable[[str], bytes]) -> tuple[_Meta, str]:
        metas = sorted(n for n in sizes if n.lower().endswith(META) and not PurePosixPath(n).name.startswith("._"))
        if not metas:
            raise InputError(f"{path}: this archive holds no {META} file")
        if len(metas) > 1:
            warn(f"{path}: holds {len(metas)} recordings; opening {metas[0]}. Unpack it to open another")
        check_size(path, sizes[metas[0]])
        meta, member = _Meta(path, read(metas[0])), PurePosixPath(metas[0])
        wanted = member.with_name(meta.dataset or member.stem + DATA)
        data = next((n for n in sizes if str(PurePosixPath(n)).lower() == str(wanted).lower()), None)
        if data is None:
            raise InputError(f"{path}: this archive lacks its samples, {wanted}")
        return meta, data

    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                meta, data = pick({m.filename: m.file_size for m in zipped.infolist()}, zipped.read)
                header = meta.header(0, zipped.getinfo(data).file_size)
                return Compressed(path, zipped.open(data)), header
        with tarfile.open(path, "r:*" if path.suffix.lower() in COMPRESSORS else "r:", tarinfo=_Member) as tar:
            members = {
                m.name: m for m, _ in zip(tar, range(_MAX_MEMBERS), strict=False) if m.isreg() and not m.issparse()
            }
            meta, data = pick({n: m.size for n, m in members.items()}, lambda n: tar.extractfile(members[n]).read())  # type: ignore[union-attr]
            header = meta.header(members[data].offset_data, members[data].size)
        return open_storage(path), header
    except (InputError, PermissionError):
        raise
    except _DAMAGE as error:
        raise InputError(f"{path}: is not a whole SigMF archive ({first_line(error)})") from error


class _Member(tarfile.TarInfo):
    """tarfile reads extended headers and long names whole, whatever size they claim."""

    def _proc_member(self, tar: tarfile.TarFile) -> Any:
        extended = tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE
        if self.type in (*extended, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK):
            check_size(tar.name, self.size)
        if self.size < 0:
            raise tarfile.ReadError("a member has a negative size")
        return super()._proc_member(tar)  # type: ignore[misc]
