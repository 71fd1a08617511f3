"""Inputs that are opened from within the picture: by the user, or by a review of a run's own recordings."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from ..core.errors import InputError
from ..core.options import FFT_SIZES, ROWS, Input
from ..core.status import Status
from ..sources.base import Source
from ..triggers.trigger import Event
from .view.controlled import Controlled
from .view.entries import ENTRIES
from .view.review import moved_to, recording_of

_CHOOSE_THE_SIZE = {"fft_size", "rbw_hz", "window"}
_SPECTRA_OF_A_REVIEW = 16


class OtherInputs:
    """It belongs to the thread that draws."""

    def __init__(self, viewer: Controlled, open_input: Callable[..., object]) -> None:
        """`open_input` is the widget's `open`: it makes a pipeline, and attaches the viewer to it."""
        self._viewer, self._open = viewer, open_input
        self._size_is_chosen = False
        self.is_borrowed = False
        """Whether the user has opened an input in a display that is meant for pushed samples."""

    def are_allowed(self, status: Status) -> bool:
        """Not once a program has pushed samples, or has said what they will be."""
        return not (status.kind == "pushed" and (status.samples or self._viewer.pipeline.options.input != Input()))

    @property
    def takes_drops(self) -> bool:
        typing = self._viewer.ui.typing
        return self.are_allowed(self._viewer.pipeline.status()) or bool(typing and ENTRIES[typing.entry].takes_file)

    def open_by_hand(self, target: Source | str, described: Mapping[str, Any]) -> None:
        """The tables stay open."""
        viewer = self._viewer
        viewer.pipeline.drain()
        if not self.are_allowed(viewer.pipeline.status()):
            raise InputError("This display shows the samples of its program, and opens nothing else")
        ui, was_for_pushing = viewer.ui, viewer.pipeline.kind == "pushed" or self.is_borrowed
        self._open(target, **described)
        self.is_borrowed = was_for_pushing
        viewer.ui.shows_peaks, viewer.ui.shows_channels, viewer.ui.pointer = (
            ui.shows_peaks,
            ui.shows_channels,
            ui.pointer,
        )

    def open_recording_of(self, event: Event) -> None:
        """Goes on with the review in another of the run's recordings."""
        viewer = self._viewer
        review, ui, named = viewer.events.review, viewer.ui, viewer.values()["review"]
        assert review
        meta = recording_of(review.path, event)
        moved = moved_to(review.path, review.listed, meta)
        self._open(meta)
        viewer.go_on_with(moved, named)
        viewer.ui.event_list, viewer.ui.pointer, viewer.ui.samples = ui.event_list, ui.pointer, ui.samples
        self.suit_fft_to_review()

    def note_keywords(self, names: Collection[str]) -> None:
        self._size_is_chosen |= not _CHOOSE_THE_SIZE.isdisjoint(names)

    def suit_fft_to_review(self) -> None:
        """A recording of one event's band may be shorter than a few spectra of the usual size."""
        review, pipeline = self._viewer.events.review, self._viewer.pipeline
        if review and review.placed and not self._size_is_chosen:
            most = min(ROWS["fft_size"].default, (pipeline.info.samples or 0) // _SPECTRA_OF_A_REVIEW)
            pipeline.configure({"fft_size": max((size for size in FFT_SIZES if size <= most), default=FFT_SIZES[0])})
