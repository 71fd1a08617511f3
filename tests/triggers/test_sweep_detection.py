"""The detector of sweeps, on signals that are planted in each kind of noise."""

from dataclasses import replace

import numpy as np
import pytest

from fosphorpy.core.baseline import Baseline
from fosphorpy.core.levels import CODES_PER_DB, FLOOR_DB
from fosphorpy.core.sweep_block import SweepBlock
from fosphorpy.core.sweeps import Bins, SweepAxis, SweepTuning
from fosphorpy.triggers.detection.sweep_detector import SweepDetector
from fosphorpy.triggers.runs import Rules

PERIOD = 1_000_000
KINDS = ["raw", "maximum", "averaged", "normal", "constant"]


def noise(kind, shape, rng):
    """Powers whose mean is about 1."""
    if kind == "raw":
        values = rng.normal(size=(shape[0], shape[1] + 2, 2)) @ [1, 1j]
        return np.abs(values[:, 1:-1] - (values[:, 2:] + values[:, :-2]) / 2) ** 2 / 3
    if kind == "maximum":
        return -np.log1p(-(rng.random(shape) ** (1 / 16))) / 3.38
    if kind == "averaged":
        return rng.gamma(600, 1 / 600, shape)
    return 10 ** (rng.normal(0, {"normal": 1, "constant": 0}[kind], shape) / 10)


def passband(bins):
    """It slopes, ripples, and dips at the edges of hops of 50 bins."""
    place = np.arange(bins)
    return -70 + 10 * place / max(bins, 500) + np.sin(place / 11) - 4 * np.isin(place % 50, (0, 49))


def scene(kind, sweeps, bins, *signals, seed=1):
    """A signal is its first sweep, the one after its last, the same of its bins, and its SNR. Wide ones fade."""
    rng = np.random.default_rng(seed)
    power = noise(kind, (sweeps, bins), rng)
    for first, stop, low, high, snr_db in signals:
        fading = noise(kind, (stop - first, high - low), rng) if high - low > 3 else 1
        power[first:stop, low:high] += 10 ** (snr_db / 10) * fading
    return (10 * np.log10(power) + passband(bins)).astype(np.float32)


def axis_of(bins, gap_at=None, step_hz=1e5):
    centers = 1e8 + step_hz * (np.arange(bins) + 100 * (np.arange(bins) >= (gap_at or bins)))
    tuning = SweepTuning.of(Bins(centers, step_hz), PERIOD)
    return SweepAxis(tuning, tuning.points, False)


def block_of(axis, levels, first=0, length=PERIOD):
    starts = PERIOD * np.arange(first, first + len(levels))
    stop = PERIOD * (first + len(levels))
    return SweepBlock.of(axis.tuning, PERIOD * first, stop, levels, starts, np.full(len(levels), length))


def detect(levels, axis=None, cuts=(), length=PERIOD, **rules):
    axis, runs = axis or axis_of(levels.shape[1]), []
    detector = SweepDetector(axis, Rules(PERIOD, **{"min_samples": 0, "holdoff_samples": 0} | rules), runs.append, 0)
    for first, part in zip((0, *cuts), np.split(levels, cuts), strict=True):
        detector.take_sweeps(block_of(axis, part, first, length))
    detector.close()
    return runs


def boxes(runs):
    return sorted((run.start_sample / PERIOD, run.stop_sample / PERIOD, run.low_bin, run.high_bin + 1) for run in runs)


def assert_finds(runs, signals, sweeps=0):
    """Each signal has one event, and there is no other. The bounds leave out a little of the power at each side."""
    found = sorted(boxes(runs), key=lambda box: (box[2] + box[3], box[0]))
    wanted = sorted((signal[:4] for signal in signals), key=lambda box: (box[2] + box[3], box[0]))
    assert len(found) == len(wanted), found
    for box, signal in zip(found, wanted, strict=True):
        assert box[:2] == pytest.approx(signal[:2], abs=sweeps)
        assert box[2:] == pytest.approx(signal[2:], abs=4 + (signal[3] - signal[2]) / 20)


CARRIER, STATION = (0, 48, 310, 313, 25), (0, 48, 560, 760, 15)
every_kind = pytest.mark.parametrize("kind", KINDS)
two_kinds = pytest.mark.parametrize("kind", ["raw", "averaged"])


@every_kind
@pytest.mark.parametrize("shape", [(60, 8000), (1, 4000), (2, 4000), (4, 4000), (100, 1), (100, 3), (40, 64)])
def test_noise_raises_nothing(kind, shape):
    assert detect(scene(kind, *shape)) == []


@every_kind
def test_weak_signals_of_four_sweeps_and_strong_ones_of_one_are_found(kind):
    signals = [(2, 6, 110, 118, 10), (12, 16, 300, 450, 10), (20, 21, 620, 621, 22), (23, 24, 700, 900, 20)]
    assert_finds(detect(scene(kind, 24, 1000, *signals)), signals, sweeps=kind == "raw")


@pytest.mark.parametrize("kind", ["averaged", "normal", "constant"])
def test_one_cell_is_found_in_averaged_noise(kind):
    assert boxes(detect(scene(kind, 20, 500, (12, 13, 220, 221, 10)))) == [(12, 13, 220, 221)]


@every_kind
def test_steady_stations_give_one_event_each_at_their_true_snr(kind):
    signals = [(0, 40, 10 + 40 * index, 30 + 40 * index, 12 + index % 3 * 9) for index in range(15)]
    signals.append((0, 40, 800, 1000, 12))
    runs = detect(scene(kind, 40, 1000, *signals))
    assert_finds(runs, signals)
    snrs_db = [run.snr_db for run in sorted(runs, key=lambda run: run.low_bin)]
    assert snrs_db == pytest.approx([signal[4] for signal in signals], abs=2)


@two_kinds
def test_a_burst_across_a_carrier_leaves_it_as_it_is(kind):
    signals = [CARRIER, (20, 24, 200, 400, 35)]
    runs = detect(scene(kind, 48, 1000, *signals))
    assert_finds(runs, signals)
    assert [run.snr_db for run in runs] == pytest.approx([35, 25], abs=1.5)
    assert (runs[1].peak >> 16) / CODES_PER_DB + FLOOR_DB == pytest.approx(passband(1000)[311] + 25, abs=0.5)


@two_kinds
def test_a_long_wide_burst_is_not_taken_into_the_floor(kind):
    signals = [(10, 110, 100, 700, 12)]
    assert_finds(detect(scene(kind, 120, 1000, *signals)), signals)


@two_kinds
@pytest.mark.parametrize(("first", "step_db"), [(24, 15), (24, -15), (24, 4), (4, 10), (45, 10)])
def test_carriers_go_on_through_a_change_of_gain(kind, first, step_db):
    levels = scene(kind, 48, 1000, CARRIER, STATION)
    levels[first:] += step_db
    assert_finds(detect(levels), [CARRIER, STATION])


def test_a_brief_rise_of_all_the_band_is_a_burst_and_a_dropout_is_nothing():
    levels = scene("averaged", 48, 500, (20, 22, 0, 500, 20))
    levels[30] = -150
    assert_finds(detect(levels), [(20, 22, 0, 500)])


def test_the_floor_under_a_signal_drifts_with_the_rest():
    signals = [(0, 600, 100, 120, 10)]
    levels = scene("averaged", 620, 200, *signals) + np.linspace(0, 6, 620, dtype=np.float32)[:, None]
    assert_finds(detect(levels), signals)


@two_kinds
def test_holes_neither_start_nor_split_nor_end_events(kind):
    signals = [CARRIER, STATION, (20, 30, 60, 260, 20)]
    levels = scene(kind, 48, 1000, *signals)
    levels[10:44, 300:350] = levels[:12, 900:] = levels[15:18, 600:700] = levels[20, 80:280] = levels[25] = np.nan
    assert_finds(detect(levels), signals)


def test_nothing_links_across_ranges():
    levels = scene("constant", 20, 200, (10, 14, 90, 110, 20))
    levels[:, 100:] += 20
    assert boxes(detect(levels, axis_of(200, gap_at=100))) == [(10, 14, 90, 100), (10, 14, 100, 110)]


@pytest.mark.parametrize(("sweeps", "bins", "signal"), [(1, 200, (0, 1, 70, 72)), (40, 1, (20, 25, 0, 1))])
@two_kinds
def test_one_sweep_or_one_bin_is_enough(kind, sweeps, bins, signal):
    assert boxes(detect(scene(kind, sweeps, bins, (*signal, 35)))) == [signal]


def test_a_drifting_carrier_is_one_event():
    steps = [(10 + 3 * index, 13 + 3 * index, 60 + index, 62 + index, 20) for index in range(10)]
    assert boxes(detect(scene("averaged", 48, 200, *steps))) == [(10, 40, 60, 71)]


@two_kinds
def test_the_result_does_not_depend_on_the_blocks(kind):
    levels = scene(kind, 48, 1000, CARRIER, STATION, (3, 9, 50, 90, 12), (11, 15, 50, 90, 12))
    levels[30:] += 10
    rules = {"gap_samples": 3 * PERIOD, "most_samples": 20 * PERIOD, "length": PERIOD + 5}
    whole = detect(levels, **rules)
    assert len(whole) == 7
    assert whole == detect(levels, cuts=range(1, 48), **rules) == detect(levels, cuts=(0, 7, 7, 33), **rules)


@two_kinds
def test_an_event_comes_within_two_sweeps_and_is_under_way_until_then(kind):
    axis, runs, levels = axis_of(200), [], scene(kind, 16, 200, (10, 14, 60, 80, 20))
    detector = SweepDetector(axis, Rules(PERIOD, 0, 0), runs.append, 0)
    detector.take_sweeps(block_of(axis, levels[:13]))
    assert_finds(detector.under_way, [(10, 13, 60, 80)])
    assert runs == []
    detector.take_sweeps(block_of(axis, levels[13:], 13))
    assert_finds(runs, [(10, 14, 60, 80)])


PULSES = [(10, 12, 60, 64, 20), (14, 19, 60, 64, 20), (25, 26, 60, 64, 20)]


@pytest.mark.parametrize(
    ("rules", "times"),
    [
        ({}, [(10, 12), (14, 19), (25, 26)]),
        ({"min_samples": 2 * PERIOD}, [(10, 12), (14, 19)]),
        ({"holdoff_samples": 3 * PERIOD}, [(10, 12), (25, 26)]),
        ({"gap_samples": 2 * PERIOD}, [(10, 19), (25, 26)]),
        ({"gap_samples": 6 * PERIOD, "min_samples": 10 * PERIOD}, [(10, 26)]),
        ({"most_samples": 2 * PERIOD, "min_samples": 2 * PERIOD}, [(10, 12), (14, 16), (16, 18), (18, 19)]),
        ({"most_samples": 5 * PERIOD // 2}, [(10, 12), (14, 16.5), (16.5, 19), (25, 26)]),
        ({"bins": slice(63, 70)}, [(10, 12), (14, 19), (25, 26)]),
        ({"bins": slice(64, 70)}, []),
        ({"length": PERIOD // 2}, [(10, 11.5), (14, 18.5), (25, 25.5)]),
        ({"length": 2 * PERIOD}, [(10, 12), (14, 19), (25, 26)]),
    ],
)
def test_rules(rules, times):
    assert [box[:2] for box in boxes(detect(scene("averaged", 32, 200, *PULSES), **rules))] == times


def test_power_is_summed_over_the_bins_but_is_their_mean_against_a_baseline():
    levels = np.full((20, 100), -50, np.float32)
    levels[10:14, 40:44] = -50 + 10 * np.log10([51, 151, 101, 101])
    (run,) = detect(levels)
    assert (run.power_db, run.snr_db) == pytest.approx((-50 + 26.02, 20), abs=0.05)
    assert divmod(run.peak, 1 << 16) == (round((levels.max() - FLOOR_DB) * CODES_PER_DB), 41)
    axis = axis_of(100)
    baseline = Baseline("quiet", axis.frequency_hz, np.full(100, -60.0), axis.step_hz)
    (run,) = detect(levels, replace(axis, baseline=baseline))
    assert (run.power_db, run.snr_db) == pytest.approx((30, 20), abs=0.05)
