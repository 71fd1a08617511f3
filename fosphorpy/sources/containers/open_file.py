"""A file on its way to becoming a recording: what every container's reader is given."""

import logging
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ...core.errors import InputError
from ...core.files import MAX_METADATA_BYTES, check_size
from ...core.options import Input
from .. import metadata
from ..compression import SUFFIXES, Compressed, decompressed, inner_path
from ..storage import Storage

log = logging.getLogger(__name__)
START_BYTES = 8192
_MOST_LISTED = 8


class OpenFile:
    """A reader leaves `storage` at the bytes that its header describes."""

    def __init__(self, name: str, path: Path, options: Input) -> None:
        self.name, self.path, self.options = name, path, options
        self.files = [path]
        """All that were read, so that no output overwrites one."""
        self.storage = Storage(path)

    @property
    def inner_path(self) -> Path:
        return inner_path(self.path)

    @property
    def suffix(self) -> str:
        return self.inner_path.suffix.lower()

    def start(self) -> bytes:
        return self.storage.read(0, START_BYTES)

    def head(self, count: int, what: str) -> bytes:
        head = self.storage.read(0, count)
        if len(head) < count:
            raise InputError(f"{self.name}: is cut off within its {what} header")
        return head

    def read_all(self) -> bytes:
        """For metadata."""
        check_size(self.path, self.storage.size or 0)
        check_size(self.path, len(data := self.storage.read(0, MAX_METADATA_BYTES + 1)))
        return data

    def all_from(self, offset: int) -> list[tuple[int, int]]:
        return [(offset, max(0, (self.storage.size or 0) - offset))]

    def sibling(self, suffix: str) -> Path | None:
        """The file with the same stem and this suffix, in any letter case."""
        found = metadata.beside(self.path, self.inner_path.stem + suffix)
        self.files += [found] if found else []
        return found

    def samples_beside(self, suffix: str) -> Path | None:
        """The sibling with this suffix, compressed or not."""
        return next(filter(None, (self.sibling(suffix + packed) for packed in ("", *SUFFIXES))), None)

    def use(self, wrapper: Compressed) -> None:
        """Goes on with what the present storage decompresses to."""
        self.storage = wrapper

    def go_to(self, path: Path) -> None:
        """Goes on with another file."""
        self._replace(Storage(path))
        self.path = path
        self.files.append(path)

    def unpack_as_named(self) -> Storage:
        """For samples beside a sidecar, which may be compressed."""
        if method := SUFFIXES.get(self.path.suffix.lower()):
            self.use(decompressed(self.storage, method))
        return self.unpack()

    def unpack(self) -> Storage:
        """Makes sure that the storage has a size, and that any part of it is quick to reach."""
        if isinstance(self.storage, Compressed):
            self._replace(self.storage.unpacked())
        return self.storage

    def _replace(self, storage: Storage) -> None:
        self.storage.close()
        self.storage = storage

    def choose(self, names: Sequence[str]) -> int:
        """Which recording the options ask for. Unasked it is the first, and the others are listed."""
        wanted = self.options.recording
        if wanted is None and len(names) > 1:
            log.warning("%s: opening the first of %s; --recording chooses", self.name, listing(names))
        if (index := find_recording(names, wanted)) is None:
            raise InputError(f"{self.name}: has no recording {wanted}; it has {listing(names)}")
        return index

    def close(self) -> None:
        self.storage.close()


def find_recording(names: Sequence[str], wanted: int | str | None) -> int | None:
    """By its name, with or without its folder and extension and in any letter case; or else by its number."""
    if isinstance(wanted, str):
        stem = wanted.removesuffix(".sigmf-meta").removesuffix(".sigmf-data")
        for form in (str, str.lower, lambda name: PurePosixPath(name).name.lower()):
            if len(found := [index for index, name in enumerate(names) if form(name) == form(stem)]) == 1:
                return found[0]
        wanted = int(wanted) if wanted.isascii() and wanted.isdigit() and len(wanted) < 10 else -1
    return (wanted or 0) if (wanted or 0) in range(len(names)) else None


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(f"{number}: {name}" for number, name in enumerate(names[:_MOST_LISTED]))
    more = ", and more that --info lists" if len(names) > _MOST_LISTED else ""
    return f"{len(names)} recordings ({shown}{more})" if len(names) > 1 else f"only {names[0]}"
