"""Counting the rows of one stretch of input as its batches become tiles."""

from collections import deque
from collections.abc import Callable

from ..core.options import Settings
from .backend import Backend, Batch
from .tiles import Pooling, TileStore, gathered_rows


class Tiling:
    """An engine calls it around each batch. It calls `on_rows` with the number of whole rows when they are due."""

    def __init__(self, on_rows: Callable[[int], None]) -> None:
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
        self.ended = False
        self._on_rows = on_rows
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
        if self._whole_rows[0] - self._offered_rows >= gathered_rows(self.settings.fft_size, batch_spectra):
            self._offer(self._whole_rows[0])

    def flush(self) -> None:
        if self.store and not self.ended and self._whole_rows[-1] > self._offered_rows:
            self._offer(self._whole_rows[-1])

    def _offer(self, rows: int) -> None:
        self._on_rows(rows)
        self._offered_rows = rows

    def move(self, backend: Backend) -> None:
        if self.store and not self.ended:
            kept = self.store.read(self.needed_from, self.rows - self.needed_from)
            store = backend.tiles()
            store.write(self.needed_from, *kept)
            self.store = store
