"""SigMF metadata for any input, and whether some metadata describes it."""

import filecmp
import hashlib
import json
import logging
import math
from pathlib import Path
from typing import Any

import numpy as np

from ...core.block import Block
from ...core.errors import InputError
from ...core.files import as_text, read_small
from ...core.options import Input
from .. import metadata
from ..base import Source
from ..compression import SUFFIXES
from ..file import FileRecording
from ..header import Capture
from ..recording import Player
from .open_file import find_recording
from .sigmf import DATA, META, Meta
from .sigmf_annotations import Annotated
from .sigmf_writer import Segment, meta_of

log = logging.getLogger(__name__)
_FINGERPRINT = "fosphorpy:fingerprint"
_FINGERPRINT_BYTES = 1 << 20
_NOT_IN_NAMES = set('\\:*?"<>|')
"""SigMF's schema keeps these out of core:dataset."""


class Description:
    """Of a source, for metadata at `path`. A stream must have been identified before either method is called."""

    def __init__(self, path: Path, source: Source, options: Input) -> None:
        self._path, self._source = path, source
        recording = source.recording if isinstance(source, Player) else None
        self._file = recording if isinstance(recording, FileRecording) else None
        self._data = self._file.storage.path if self._file else None
        self._own = self._own_meta()
        self._fingerprint = source.info.container if recording else None
        if self._data:
            self._fingerprint = _fingerprint(self._data, find_recording(source.info.recordings, options.recording))

    def _own_meta(self) -> dict[str, Any] | None:
        """The content of the input's .sigmf-meta, if it is a SigMF pair."""
        paths = [each for each in self._source.files if isinstance(each, Path) and each.suffix.lower() == META]
        for path in reversed(paths if self._source.info.container == "SigMF" else []):
            data = read_small(path)
            if self._is_input(_dataset(path, Meta(path, data).dataset)):
                return json.loads(as_text(data))
        return None

    def _is_input(self, path: Path | None) -> bool:
        return bool(path and self._data and path.samefile(self._data))

    def check_name_is_free(self) -> None:
        """New metadata would stand for any samples that have its name."""
        if (dataset := _dataset(self._path, None)) and not self._holds_input(dataset):
            raise InputError(f"{self._path}: would describe {dataset.name}, which is not the input; give another name")

    def _holds_input(self, dataset: Path) -> bool:
        return self._is_input(dataset) or bool(self._data and filecmp.cmp(dataset, self._data, shallow=False))

    def new_meta(self) -> bytes:
        root = self._copy_of_own(self._own) if self._own else self._described()
        if self._fingerprint:
            root["global"][_FINGERPRINT] = self._fingerprint
        return json.dumps(root).encode()

    def _copy_of_own(self, own: dict[str, Any]) -> dict[str, Any]:
        described = {key: value for key, value in own["global"].items() if key != "core:dataset"}
        return {"global": described | self._whereabouts(in_one_piece=True), "captures": own.get("captures")}

    def _whereabouts(self, in_one_piece: bool) -> dict[str, Any]:
        """SigMF can name only a file in the same folder, whose samples lie there as they are."""
        if not (in_one_piece and self._file and self._data) or self._file.compressed:
            return {"core:metadata_only": True}
        if _dataset(self._path, None):
            return {}
        data = self._data.resolve()
        if data.parent != self._path.parent.resolve() or set(data.name) & _NOT_IN_NAMES:
            return {"core:metadata_only": True}
        return {"core:dataset": data.name}

    def _described(self) -> dict[str, Any]:
        info, file = self._source.info, self._file
        captures = file.captures if file else [Capture(0, info.tuning.sample_rate, info.tuning.center_hz)]
        segments, lost = [], 0
        for each in captures:
            lost += each.dropped
            first = Block(np.empty(0, np.uint8), info.encoding, each.tuning, each.start_sample, each.time, each.gap)
            segments.append(Segment(each.start_sample, first, lost))
        made = meta_of(segments[0].first, segments, 0, [])
        described, listed = made["global"], made["captures"]
        del described["core:recorder"]
        described["core:description"] = f"Events in {self._data.name if self._data else info.name}"
        described["fosphorpy:swap_iq"] = info.encoding.swap_iq
        if len({each.sample_rate for each in captures}) > 1:  # SigMF has only one
            described.pop("core:sample_rate", None)
        if file:
            self._add_layout(file, described, listed[0])
        else:
            described["core:metadata_only"] = True
        return {"global": described, "captures": listed}

    def _add_layout(self, file: FileRecording, described: dict[str, Any], first_capture: dict[str, Any]) -> None:
        packing, runs = file.packing, file.byte_runs
        if packing.channels > 1:
            described["core:num_channels"] = packing.channels
        # Other containers say more than SigMF can, which would be lost once this metadata stood for them.
        is_plain = file.info.container in ("raw", "WAV") and len(runs) == 1 and not packing.packed_bits
        described.update(self._whereabouts(in_one_piece=is_plain))
        if "core:metadata_only" in described:
            return
        if header_bytes := int(runs[0][0]):
            first_capture["core:header_bytes"] = header_bytes
        if trailing_bytes := (file.storage.size or 0) - header_bytes - file.all_samples * packing.frame_bytes:
            described["core:trailing_bytes"] = trailing_bytes

    def check_described_by(self, existing: Annotated) -> None:
        if difference := self._difference(existing):
            raise InputError(f"{self._path}: describes other samples than the input ({difference}); give another name")
        if self._source.kind == "pipe":
            log.warning("%s: is taken to describe the pipe's samples, which cannot be checked", self._path)

    def _difference(self, existing: Annotated) -> str:
        info, stated = self._source.info, existing.header.encoding
        if self._source.kind == "live":
            return "a live source counts its samples anew in each run"
        is_same, difference = self._identify(existing)
        if difference or stated is None:
            return difference
        # --format may correct the type of the very same file, as long as the samples keep their places.
        if stated.sample_bytes != info.encoding.sample_bytes or (not is_same and stated.name != info.encoding.name):
            return f"they are {stated.name}, not {info.encoding.name}"
        if is_same:
            return ""
        theirs, ours = existing.tuning_at(0), info.first_tuning or info.tuning
        for what, one, other in (
            ("rate", theirs.sample_rate, ours.sample_rate),
            ("centre", theirs.center_hz, ours.center_hz),
        ):
            if one is not None and other is not None and not math.isclose(one, other):
                return f"their {what} is {one:.12g}, not {other:.12g}"
        times = existing.header.captures[0].time, self._source.time_at(0)
        if times[0] is not None and times[1] is not None and abs(times[0] - times[1]) > 1:
            return "they start at another time"
        last_start = max((each.start_sample for each in existing.header.annotations), default=0)
        if self._file and last_start > self._file.all_samples:
            return f"it has an annotation at sample {last_start}, past the input's end"
        return ""

    def _identify(self, existing: Annotated) -> tuple[bool, str]:
        """Whether it is known to be about the input's own file, and what shows that it is not. Both may be lacking."""
        described, own = existing.root["global"], self._own["global"] if self._own else {}
        if self._source.kind == "pipe":
            return False, ""
        if _FINGERPRINT in described:
            is_same = described[_FINGERPRINT] == self._fingerprint
            return is_same, "" if is_same else "it was made for a file with other content"
        if dataset := _dataset(self._path, existing.meta.dataset):
            is_same = self._holds_input(dataset)
            return is_same, "" if is_same else f"those in {dataset.name}"
        if "core:sha512" in described and (digest := own.get("core:sha512") or self._sha512()):
            is_same = str(described["core:sha512"]).lower() == str(digest).lower()
            return is_same, "" if is_same else "its core:sha512 is not the input's"
        if existing.meta.dataset and not (self._data and existing.meta.dataset.lower() == self._data.name.lower()):
            return False, f"those in {existing.meta.dataset}"
        is_copy = all(described.get(key) == value for key, value in own.items() if key != "core:extensions")
        return bool(self._own and is_copy and (self._own.get("captures") or []) == existing.root["captures"]), ""

    def _sha512(self) -> str | None:
        """None where the file is more than a dataset, as an archive is."""
        is_dataset = self._own or self._source.info.container == "raw"
        if not (is_dataset and self._file and self._data) or self._file.compressed:
            return None
        with open(self._data, "rb") as file:
            return hashlib.file_digest(file, "sha512").hexdigest()


def _dataset(meta_path: Path, named: str | None) -> Path | None:
    """The samples that lie beside metadata."""
    names = [named] if named else [meta_path.stem + DATA + packed for packed in ("", *SUFFIXES)]
    return next(filter(None, (metadata.beside(meta_path, name) for name in names)), None)


def _fingerprint(path: Path, recording: int | None) -> str:
    """From a file's size and its two ends, so that a large one takes no longer."""
    size = path.stat().st_size
    digest = hashlib.sha256(f"{size} {recording or 0}".encode())
    with open(path, "rb") as file:
        for start in (0, max(0, size - _FINGERPRINT_BYTES)):
            file.seek(start)
            digest.update(file.read(_FINGERPRINT_BYTES))
    return digest.hexdigest()
