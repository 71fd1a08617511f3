"""What --annotate does: events into a .sigmf-meta file, now and then while the run goes on, and at its end."""

import errno
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..core.errors import InputError, first_line
from ..core.files import MAX_METADATA_BYTES, write_whole
from ..core.options import Input
from ..core.units import counted
from ..sources.base import Source
from ..sources.containers.sigmf import META
from ..sources.containers.sigmf_annotations import Annotated
from ..sources.containers.sigmf_description import Description
from ..sources.recording import Player
from ..triggers.annotation import annotation_fields
from ..triggers.trigger import Event
from .terminal import print_message

_PAUSE_S = 1.0
_PAUSE_PER_WRITE = 20
"""The whole file is written each time. Pausing this many times as long keeps the cost in proportion to the run."""


@contextmanager
def annotating(path: str | None, source: Source, options: Input) -> Iterator[Callable[[Event], None] | None]:
    """A file that cannot take the input's events is refused at once, and left as it is."""
    if path is None:
        yield None
        return
    annotator = Annotator(Path(path), source, options)
    try:
        yield annotator.take
    except BaseException:
        annotator.close(even_if_empty=False)
        raise
    annotator.close(even_if_empty=True)


class Annotator:
    """Any thread may give it events. A thread of its own writes them."""

    def __init__(self, path: Path, source: Source, options: Input) -> None:
        if path.suffix.lower() != META:
            raise InputError(f"{path}: --annotate writes SigMF metadata, whose name must end in {META}")
        self._path, self._source, self._channel = path, source, options.channel
        self._description = Description(path, source, options)
        self._content: Annotated | None = None
        self._version = _version(path)
        """Of the file as it was last read or written."""
        if path.exists():
            self._content = self._read()
        else:
            self._description.check_name_is_free()
        self._waiting: deque[Event] = deque()
        self._unsaved: list[Event] = []
        """In the content, and not yet in the file."""
        self._events = self._added = self._left_out = 0
        self._said: set[str] = set()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._write_now_and_then, name="fosphorpy-annotator", daemon=True)
        self._thread.start()

    def take(self, event: Event) -> None:
        self._events += 1
        self._waiting.append(event)

    def close(self, even_if_empty: bool) -> None:
        self._closing.set()
        self._thread.join()
        if not (self._events or even_if_empty):
            return
        self._write()
        known = self._events - self._added - self._left_out
        already = f"; it had {known} already" if known else ""
        print_message(f"added {counted(self._added, 'annotation')} to {self._path}{already}")
        if self._left_out:
            raise OSError(errno.EFBIG, f"is full, so it lacks {counted(self._left_out, 'event')}", str(self._path))

    def _read(self) -> Annotated:
        if not self._path.is_file():
            raise InputError(f"{self._path}: is not a regular file")
        content = Annotated.read(self._path)
        if self._content is None:
            if self._source.kind == "pipe":
                self._source.identify()
            self._description.check_described_by(content)
        return content

    def _write_now_and_then(self) -> None:
        pause_s = _PAUSE_S
        while not self._closing.wait(pause_s):
            started = time.monotonic()
            try:
                if self._waiting or self._unsaved:
                    self._write()
            except (OSError, InputError) as error:
                self._warn_once(f"cannot be written just now ({first_line(error)}); trying again")
            pause_s = max(_PAUSE_S, _PAUSE_PER_WRITE * (time.monotonic() - started))

    def _write(self) -> None:
        version = _version(self._path)
        if version not in (None, self._version):  # what another program has put there meanwhile is kept too
            self._content, self._version = self._read(), version
            self._waiting.extendleft(reversed(self._unsaved))
            self._unsaved.clear()
        # Not sooner, since a stream may say what it is only with its first samples.
        self._content = self._content or Annotated(self._path, self._description.new_meta())
        for _ in range(len(self._waiting)):
            self._add(self._waiting.popleft(), self._content)
        if self._unsaved or version is None:
            with write_whole(self._path) as file:
                file.write(self._content.text())
            self._version, self._added = _version(self._path), self._added + len(self._unsaved)
            self._unsaved.clear()

    def _add(self, event: Event, content: Annotated) -> None:
        fields, count = annotation_fields(self._on_files_axis(event, content)), content.count
        if content.header.channels > 1:
            fields["fosphorpy:channel"] = self._channel
        if self._source.kind != "file" and event.utc:  # a stream's place does not tell its time after a gap
            fields["fosphorpy:utc"] = event.utc
        if not content.add(event.start_sample, event.stop_sample, fields):
            self._left_out += 1
            self._warn_once(f"would not open above {MAX_METADATA_BYTES >> 20} MiB, so further events are left out")
        elif content.count > count:
            self._unsaved.append(event)

    def _on_files_axis(self, event: Event, content: Annotated) -> Event:
        """Other programs place a box by the file's own rate and centre, which --rate and --freq may have overridden."""
        source, stated = self._source, content.tuning_at(event.start_sample)
        used = source.recording.tuning_at(event.start_sample) if isinstance(source, Player) else source.info.tuning
        if source.kind == "live" or used.sample_rate is None:
            return event
        scale = (stated.sample_rate or used.sample_rate) / used.sample_rate
        stated_center, used_center = stated.center_hz or 0.0, used.center_hz or 0.0
        if scale == 1 and stated_center == used_center:
            return event
        self._warn_once("has another rate or centre than this run, and the annotations' frequencies follow its own")
        low, high, peak = (
            stated_center + (hz - used_center) * scale for hz in (event.low_hz, event.high_hz, event.peak_hz)
        )
        return replace(event, low_hz=low, high_hz=high, peak_hz=peak)

    def _warn_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            print_message(f"{self._path}: {message}")


def _version(path: Path) -> tuple[int, int] | None:
    """It changes whenever the file does."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_size
