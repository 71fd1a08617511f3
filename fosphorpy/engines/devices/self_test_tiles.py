"""A known signal through the detector's kernels, against numpy."""

import numpy as np

from ...core.threads import ThreadGroup
from ..backend import Backend, Batch, Cursor
from ..host.tiles import HostTiles
from ..tiles import PERIOD_ROWS, TILE_BINS, Pooling
from .self_test import known_signal, require, true_powers

_ROWS = PERIOD_ROWS + 5
_FIRST_BATCH = 7
"""With two spectra to a row, it ends inside one."""


def check_tiles(backend: Backend) -> None:
    """Raises unless a new backend gets all of this right, in rows that go round the end of its ring."""
    job, size = backend.job, backend.job.settings.fft_size
    hop, spectra, store = size // 2, 2 * _ROWS, backend.tiles()
    data = known_signal(job.encoding, (spectra - 1) * hop + size, with_bad=False)
    data.view(np.complex64)[9 * size : 13 * size] *= 5
    first_row = store.ring_rows - PERIOD_ROWS
    backend.load(data)
    step = min(_FIRST_BATCH, backend.batch_spectra)
    for first in range(0, spectra, step):
        batch = Batch(first * hop, hop, min(step, spectra - first), 8, 0, Cursor(), Cursor())
        backend.run(batch, None, Pooling(first_row + first // 2, first % 2 * hop, first % 2))

    powers = true_powers(job, data, hop).reshape(_ROWS, 2, -1, TILE_BINS)
    tiles, peaks = store.read(first_row, _ROWS)
    require("the detector's tiles", np.isclose(tiles, powers.mean(axis=(1, 3)), 0.01, 1e-10))
    named = np.take_along_axis(powers.max(axis=1), peaks[..., np.newaxis] & 3, axis=2)[..., 0]
    for found in (peaks.view(np.float32), named):
        require("the detector's peaks", np.isclose(found, powers.max(axis=(1, 3)), 0.01, 1e-10))

    # From here on both start from the device's tiles, so they differ only where rounding tips a comparison.
    trusted = HostTiles(size, 3 * PERIOD_ROWS, ThreadGroup(1))
    trusted.write(PERIOD_ROWS, tiles, peaks)
    is_close = np.isclose(store.levels(first_row, _ROWS), trusted.levels(PERIOD_ROWS, _ROWS), 1e-4, 0)
    require("the detector's levels", is_close.mean() > 0.999)
    weights, limits = np.reciprocal(np.median(tiles, axis=0)), np.array([10, 11], np.float32)
    ours = store.loud(first_row, _ROWS, first_row + _ROWS - 1, weights, limits)
    theirs = trusted.loud(PERIOD_ROWS, _ROWS, PERIOD_ROWS + _ROWS - 1, weights, limits)
    places = (ours.row - first_row) * size + ours.column, (theirs.row - PERIOD_ROWS) * size + theirs.column
    both, in_ours, in_theirs = np.intersect1d(*places, return_indices=True)
    require("the detector's search", len(both) >= 0.999 * max(len(ours.row), len(theirs.row)))
    ours, theirs = ours.taken(in_ours), theirs.taken(in_theirs)
    for found, wanted in zip(ours[2:], theirs[2:], strict=True):
        require("the detector's search", found == wanted)
