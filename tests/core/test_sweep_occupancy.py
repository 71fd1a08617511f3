"""Occupancy of sweeps, with signals that are planted for a known share of them."""

import numpy as np
import pytest

from fosphorpy.core.levels import LEVELS, Grid
from fosphorpy.core.sweep_noise import SweepNoise, floor_under
from fosphorpy.core.sweep_occupancy import sweep_occupancy
from fosphorpy.core.sweeps import Bins, SweepAxis, SweepTuning

NOISES = {
    "raw": lambda rng, shape: rng.exponential(size=shape),
    "maximum": lambda rng, shape: rng.exponential(size=(8, *shape)).max(axis=0) / 2.72,
    "mean of 4": lambda rng, shape: rng.gamma(4, 1 / 4, shape),
    "mean of 600": lambda rng, shape: rng.gamma(600, 1 / 600, shape),
    "normal": lambda rng, shape: 10 ** (rng.normal(0, 2, shape) / 10),
    "constant": lambda rng, shape: np.ones(shape),
}
every_kind = pytest.mark.parametrize("kind", NOISES)


def bins_of(count):
    return Bins(1e8 + 1e5 * np.arange(count), 1e5)


def planted(kind, sweeps, bins, *signals):
    """A signal is its share of the sweeps and its bins. It is 10 dB up, and scatters as the noise does."""
    power = NOISES[kind](np.random.default_rng(1), (sweeps, bins))
    for share, where in signals:
        power[: round(share * sweeps), where] *= 11
    return 10 * np.log10(power) - 70 + np.arange(bins) / 50 + np.sin(np.arange(bins) / 11)


def occupancy(levels):
    tuning, grid = SweepTuning.of(bins_of(levels.shape[1]), 1), Grid()
    hits, known = np.zeros((LEVELS, levels.shape[1]), np.int64), np.isfinite(levels)
    np.add.at(hits, (np.searchsorted(grid.edges_db, levels[known]) - 1, known.nonzero()[1]), 1)
    return sweep_occupancy(hits, len(levels), grid, SweepAxis(tuning, tuning.points, False))


@every_kind
def test_signals_read_their_share_and_noise_reads_none(kind):
    signals = [(1, slice(20, 23)), (1, slice(60, 160)), (0.5, slice(250, 290)), (0.1, slice(350, 390))]
    signals.append((0.8, slice(440, 460)))
    shares = occupancy(planted(kind, 400, 500, *signals))
    # The ripple under a wide signal cannot be seen, and in raw noise its fades then pass for noise.
    tolerance = 0.08 if kind == "raw" else 0.03
    for share, where in signals:
        assert shares[where].mean() == pytest.approx(share, abs=tolerance)
        shares[where] = 0
    assert shares.max() < 0.01


@every_kind
def test_a_handful_of_bins_is_enough(kind):
    assert occupancy(planted(kind, 1000, 1, (0.3, 0))) == pytest.approx([0.3], abs=0.06)
    assert occupancy(planted(kind, 400, 3, (1, 1))) == pytest.approx([0, 1, 0], abs=0.08)


@pytest.mark.parametrize("sweeps", [1, 3, 10])
def test_so_are_a_few_averaged_sweeps(sweeps):
    shares = occupancy(planted("mean of 600", sweeps, 100, (1, 40)))
    assert shares == pytest.approx(np.eye(100)[40], abs=0.01)


def test_holes_are_left_out_of_the_time():
    levels = planted("mean of 600", 200, 100, (0.25, 30), (1, 60))
    levels[100:, 20:70] = levels[:, 80:] = np.nan
    wanted = np.zeros(100)
    wanted[[30, 60]] = 0.5, 1
    assert occupancy(levels) == pytest.approx(wanted, abs=0.01)
    assert not occupancy(np.full((3, 10), np.nan)).any()


def test_the_floor_keeps_a_slope_a_step_and_dips_but_not_stations():
    place = np.arange(3000)
    floor_db = place / 100 + 10 * (place > 1800) - 8 * (place % 100 == 50)
    level_db = floor_db.copy()
    level_db[510:540] += 12
    level_db[1000:1200] += 12
    found_db = floor_under(level_db, bins_of(3000), SweepNoise(0.5, 0.001), 32)
    is_station = level_db > floor_db
    assert found_db[~is_station] == pytest.approx(floor_db[~is_station], abs=0.01)
    assert found_db[is_station] == pytest.approx(place[is_station] / 100, abs=2)
