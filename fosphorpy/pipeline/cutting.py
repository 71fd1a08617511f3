"""Taking samples out of an input: into an array, or into a file."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ..core.files import PathLike, check_output
from ..core.options import FOR_CUT, Options
from ..sources.base import Source
from ..sources.containers.cut_writer import Written, files_of, one_tuning, write_cut
from ..sources.opening import open_source
from ..sources.recording import ArrayRecording, Player
from .checks import check_ends
from .extract import from_source
from .keywords import CutKeywords


@dataclass(frozen=True, eq=False, kw_only=True)
class Samples:
    """What `read` gives. Whatever is unknown is None."""

    values: NDArray[np.complex64] | NDArray[np.float32]
    """At a full scale of 1."""
    sample_rate: float | None
    center_hz: float | None
    start_time: float | None
    """Unix time of the first value."""
    start_sample: int
    """Its place in the input."""


def open_anything(source: Any, options: Options) -> Source:
    """A path, a URL or an array."""
    if isinstance(source, str | os.PathLike):
        return open_source(source, options.input)
    return Player(ArrayRecording(source, options.input))


@contextmanager
def _opened(source: Any, keywords: Mapping[str, Any]) -> Iterator[tuple[Source, Options]]:
    options = Options().changed(keywords, FOR_CUT)
    with closing(open_anything(source, options)) as opened:
        check_ends(opened, options.input)
        yield opened, options


def read(source: Any, **options: Unpack[CutKeywords]) -> Samples:
    """The samples of a path, URL or array from `start` for `duration`; with a `span`, down-converted."""
    with _opened(source, options) as (opened, given):
        blocks = one_tuning(
            opened.info.name, from_source(opened, given.input, given.settings.span, given.devices.device)
        )
        parts = [(block.emptied(), block.encoding.floats(block.data)) for block in blocks]
    first = parts[0][0]
    return Samples(
        values=np.concatenate([values for _, values in parts]),
        sample_rate=first.tuning.sample_rate,
        center_hz=first.tuning.center_hz,
        start_time=first.time,
        start_sample=first.position,
    )


def cut(source: Any, target: PathLike, **options: Unpack[CutKeywords]) -> None:
    """Writes what `read` would give, whole or not at all, in the format that the target's name ends in."""
    with _opened(source, options) as (opened, given):
        cut_source(opened, Path(target), given)


def cut_source(source: Source, target: Path, options: Options) -> Written:
    for path in files_of(target):
        check_output(path, source.files)
    blocks = from_source(source, options.input, options.settings.span, options.devices.device)
    return write_cut(target, blocks, source.info.annotations)
