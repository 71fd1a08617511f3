"""Counting the rows of one stretch of input as its batches become tiles."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from ..core.options import Settings
from ..core.threads import cores
from .backend import Backend, Batch
from .tiles import Pooling, TileStore, gathered_rows

_FEW_CORES = 4
"""With more, the threads that read a file lose more by waiting for Python's lock than is gained."""


class Tiling:
    """An engine calls it around each batch, and it has `search` take the rows that are whole.

    On few cores that runs on a thread of its own, so that none is idle, unless the rows are flushed. `deliver` follows
    each search, on the engine's thread.
    """

    def __init__(self, search: Callable[[int], None], deliver: Callable[[], None]) -> None:
        self.store: TileStore | None = None
        """None before the first batch, and once its device is gone."""
        self.settings = Settings()
        """Those of the spectra, from the first batch on."""
        self.first_sample = self.stop_sample = 0
        """In the input: where the first spectrum starts, and where the last ends."""
        self.rows = self.hop = 0
        """Those that have a spectrum, and the longest hop among those that are `needed`."""
        self.needed_from = 0
        """The first row that its reader has yet to finish with."""
        self._search, self._deliver = search, deliver
        self._searcher: threading.Thread | None = None
        self._error: Exception | None = None
        self._offered_rows = self._had = self._hop_until = 0
        self._whole_rows = deque([0], maxlen=2)
        """After the last batch but one, and after the last."""

    def place(self, backend: Backend, batch: Batch, start_sample: int, stride: int) -> Pooling:
        """`start_sample` is the batch's place in the input. After a device's failure that may have been had before."""
        size = backend.job.settings.fft_size
        if not self.rows:
            self.settings, self.first_sample = backend.job.settings, start_sample
        row, offset = divmod((start_sample - self.first_sample) // stride, size)
        if self.store is None:
            self.store, self._had, self._offered_rows = backend.tiles(), 0, row
            self._whole_rows.clear()
        pooling = Pooling(row, offset, self._had)
        rows = pooling.rows(batch.spectra, batch.hop, size)
        whole = (offset + batch.spectra * batch.hop) // size
        before_open_row = max(0, -((offset - whole * size) // batch.hop))
        self._had = batch.spectra - before_open_row + (0 if whole else self._had)
        self._whole_rows.append(row + whole)
        self.rows = row + rows
        self.stop_sample = start_sample + ((batch.spectra - 1) * batch.hop + size) * stride
        if batch.hop >= self.hop or self.needed_from >= self._hop_until:
            self.hop, self._hop_until = batch.hop, self.rows
        return pooling

    def offer(self, batch_spectra: int) -> None:
        """Leaves the latest batch alone, so that the device has work meanwhile."""
        if (rows := self._whole_rows[0]) - self._offered_rows < gathered_rows(self.settings.fft_size, batch_spectra):
            return
        self.wait()
        self._offered_rows = rows
        if cores() <= _FEW_CORES:
            searcher = threading.Thread(
                target=self._search_and_note, args=(rows,), name="fosphorpy-search", daemon=True
            )
            with suppress(RuntimeError):  # once the main thread has returned, no other can start
                searcher.start()
                self._searcher = searcher
        if self._searcher is None:
            self._search(rows)
            self._deliver()

    def _search_and_note(self, rows: int) -> None:
        try:
            self._search(rows)
        except Exception as error:
            self._error = error

    def _join(self) -> Exception | None:
        if self._searcher:
            self._searcher.join()
        error, self._error, self._searcher = self._error, None, None
        return error

    def wait(self) -> None:
        """For the search that is running, if any."""
        if error := self._join():
            raise error
        self._deliver()

    def flush(self) -> None:
        self.wait()
        if self.store and (rows := self._whole_rows[-1]) > self._offered_rows:
            self._search(rows)
            self._offered_rows = rows
            self._deliver()

    def move(self, backend: Backend) -> None:
        """After a flush."""
        if self.store:
            kept = self.store.read(self.needed_from, self.rows - self.needed_from)
            store = backend.tiles()
            store.write(self.needed_from, *kept)
            self.store = store

    def leave_device(self) -> None:
        """It is done with, or has failed, so an error of the last search is of no account."""
        self._join()
        self.store = None
