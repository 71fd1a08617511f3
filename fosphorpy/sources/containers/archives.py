"""tar and zip archives. Members are read where they lie, and no member's name ever reaches the file system."""

import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from ...core.encoding import CF32
from ...core.errors import InputError, NotSamplesError, first_line
from ...core.files import MAX_METADATA_BYTES, check_size
from .. import sniff
from ..compression import Compressed
from ..header import Header
from ..storage import Storage, StorageFile
from . import instruments
from .open_file import START_BYTES, OpenFile
from .sigmf import DATA, META, Meta

MAX_MEMBERS = 10_000
_TAR_HEADER_BYTES, _ZIP_LIST_BYTES = 64 << 10, 4 << 20
_OCTAL_FIELDS = re.compile(rb"[ 0-7]{6}[ 0-7\0]{42}[ 0-7]{6}")
"""From the mode to the checksum. tarfile reads quiet samples as fields of zero, whose checksum may be right."""
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, LookupError)


class _BoundedFile(StorageFile):
    """tarfile and zipfile read a long name or a list of members whole, whatever size it claims."""

    def __init__(self, name: str, storage: Storage, most_bytes: int) -> None:
        super().__init__(storage)
        self._name, self.most_bytes = name, most_bytes

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > self.most_bytes:
            raise InputError(f"{self._name}: its list of members is damaged, or over {self.most_bytes >> 10} KiB long")
        return super().read(self.most_bytes if size is None or size < 0 else size) or b""


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*_DAMAGE, OverflowError) as error:
        raise InputError(f"{name}: is not a whole archive ({first_line(error)})") from error


def is_tar(start: bytes) -> bool:
    """Old ones have no magic number, so the checksum serves as one."""
    if start[257:262] == b"ustar":
        return True
    try:
        return bool(_OCTAL_FIELDS.match(start, 100) and tarfile.TarInfo.frombuf(start[:512], "utf-8", "replace").name)
    except (tarfile.TarError, ValueError):
        return False


def _check_members(name: str, count: int) -> None:
    if count > MAX_MEMBERS:
        raise InputError(f"{name}: has more than {MAX_MEMBERS:,} members")


def read_tar(file: OpenFile) -> Header:
    storage, members = file.storage, {}
    bounded = _BoundedFile(file.name, storage, _TAR_HEADER_BYTES)
    with _reading(file.name), tarfile.open(fileobj=bounded, mode="r:") as tar:
        for count, member in enumerate(_members(tar), 1):
            _check_members(file.name, count)
            if member.isreg() and not member.issparse() and 0 <= member.size < 2**60:
                members[member.name] = (member.offset_data, member.size)

    def read(name: str) -> bytes:
        check_size(file.name, members[name][1])
        return storage.read(*members[name])

    if chosen := _sigmf_in(file, members, read):
        meta, data, names = chosen
        return replace(meta.header(*members[data]), recordings=names)
    starts = (
        (name, storage.read(members[name][0], min(members[name][1], START_BYTES))) for name in _named(members, ".xml")
    )
    if xmls := [name for name, start in starts if instruments.is_iq_tar_xml(start)]:
        name = xmls[file.choose(names := tuple(each[: -len(".xml")] for each in xmls))]
        return replace(instruments.read_iq_tar(file.name, read(name), name, members), recordings=names)
    if members and _is_coco(file, list(members.values())):
        return Header("URH archive", "URH", CF32, extents=[next(iter(members.values()))])
    raise _holds_no_recording(file.name, "tar", members)


def _members(tar: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    """Of an archive that is cut off, those that it has."""
    try:
        yield from tar
    except tarfile.ReadError as error:
        if "unexpected end" not in str(error):
            raise


def _is_coco(file: OpenFile, extents: list[tuple[int, int]]) -> bool:
    """Under another name, it must be one member of floats in bzip2."""
    if file.suffix == ".coco":
        return True
    if len(extents) > 1 or not isinstance(file.storage, Compressed) or file.storage.method != "bzip2":
        return False
    start = file.storage.read(extents[0][0], min(extents[0][1], 16 * START_BYTES))
    return not start[:START_BYTES].isascii() and sniff.judge([start]) == ("cf32", True)


def read_zip(file: OpenFile) -> Header:
    bounded = _BoundedFile(file.name, file.storage, _ZIP_LIST_BYTES)
    with _reading(file.name), zipfile.ZipFile(bounded) as zipped:
        members = {member.filename: member for member in zipped.infolist()}
        _check_members(file.name, len(members))
        bounded.most_bytes = MAX_METADATA_BYTES + 1

        def checked(name: str) -> zipfile.ZipInfo:
            # zipfile unpacks the other methods without any bound, so that 3 kB can take gigabytes.
            if members[name].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{file.name}: is packed with bzip2, LZMA or the like; unzip it, and open the result")
            return members[name]

        def read(name: str) -> bytes:
            check_size(file.name, members[name].file_size)
            with zipped.open(checked(name)) as member:
                return member.read(members[name].file_size)

        if not (chosen := _sigmf_in(file, members, read)):
            raise _holds_no_recording(file.name, "zip", members)
        meta, data, names = chosen
        header = meta.header(0, min(members[data].file_size, 2**60))
        file.use(Compressed(file.storage, zipped.open(checked(data)), "zip"))
    return replace(header, recordings=names)


def _named(members: Mapping[str, object], suffix: str) -> list[str]:
    """Without the shadow files that macOS adds."""
    return sorted(n for n in members if n.lower().endswith(suffix) and not posixpath.basename(n).startswith("._"))


def _sigmf_in(
    file: OpenFile, members: Mapping[str, object], read: Callable[[str], bytes]
) -> tuple[Meta, str, tuple[str, ...]] | None:
    """The chosen recording's metadata, the member that has its samples, and the names of all recordings."""
    if not (metas := _named(members, META)):
        return None
    stems = [name[: -len(META)] for name in metas]
    names = [posixpath.basename(stem) for stem in stems]
    names = names if len(set(names)) == len(names) else stems
    index = file.choose(names)
    meta = Meta(file.name, read(metas[index]))
    meta.check_extensions(insisted=file.options.format is not None)
    wanted = posixpath.join(posixpath.dirname(stems[index]), meta.dataset) if meta.dataset else stems[index] + DATA
    data = next((n for n in members if posixpath.normpath(n).lower() == posixpath.normpath(wanted).lower()), None)
    if data is None:
        raise meta.lacks_samples(wanted)
    return meta, data, tuple(names)


def _holds_no_recording(name: str, kind: str, members: Mapping[str, object]) -> NotSamplesError:
    if members and len(_named(members, ".npy")) == len(members):
        advice = "save one array with numpy.save; an export opens with fosphorpy.Summary.load"
        return NotSamplesError(f"{name}: is a NumPy .npz archive, not samples; {advice}")
    advice = "unpack it, and open the samples in it"
    return NotSamplesError(f"{name}: is a {kind} archive with no SigMF, R&S or URH recording in it; {advice}")
