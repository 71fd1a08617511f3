"""The events that a viewer shows: those of its own run, and those under review."""

import threading
import time

import numpy as np

from ...pipeline.pipeline import Pipeline
from ...triggers.trigger import Event
from .event_table import NO_EVENTS, EventTable, rows_of_events
from .review import Review

_REST_S_PER_EVENT = 2e-5
"""Making a table takes some fiftieth of this, so a storm is taken in now and then, and a few events at once."""


class KnownEvents:
    """Any thread may call it."""

    def __init__(self, pipeline: Pipeline, review: Review | None) -> None:
        self._pipeline, self._lock = pipeline, threading.RLock()
        self._raised = rows_of_events([])
        self._newest: Event | None = None
        self.set_review(review)

    def set_review(self, review: Review | None) -> None:
        with self._lock:
            self.review = review
            self._make_tables()

    def tables(self, at_once: bool = False) -> tuple[EventTable, EventTable]:
        """Those to box and those to list. They are the same objects until there are new events."""
        with self._lock:
            recent = self._pipeline.trigger_and_events(self._pipeline.axis.tuning)[1]
            if recent and recent[-1] is not self._newest and (at_once or time.monotonic() > self._rests_until):
                self._take_new_events()
                self._make_tables()
            return self._tables

    def _take_new_events(self) -> None:
        kept = self._pipeline.kept_events()
        old = len(kept)
        while old and kept[old - 1] is not self._newest:
            old -= 1
        if old < len(kept):
            new = rows_of_events(kept[old:], is_relative=self._pipeline.is_relative)
            self._raised = np.concatenate((self._raised, new))[-len(kept) :]
            self._newest = kept[-1]

    def _make_tables(self) -> None:
        review = self.review
        boxed = review.boxed if review else NO_EVENTS
        if len(self._raised):
            boxed = EventTable(np.concatenate((boxed.rows, self._raised)))
        self._tables = boxed, review.listed if review and review.placed else boxed
        self._rests_until = time.monotonic() + _REST_S_PER_EVENT * len(boxed)
