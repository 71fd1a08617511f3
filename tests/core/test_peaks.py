"""Distinct peaks, against the signals that were planted."""

import numpy as np
import oracle
import pytest
import sweep_logs

from fosphorpy import analyze
from fosphorpy.core.peaks import distinct_peaks
from fosphorpy.core.summary import traces_of
from fosphorpy.core.windows import WINDOWS

COUNT = 200_000


def peaks(source, most=20, **options):
    return distinct_peaks(traces_of(analyze(source, device="fftw", **options)), most)


def assert_peaks(found, planted, within_db=0.1):
    assert [peak.hz for peak in found] == pytest.approx([cycles for cycles, _ in planted], abs=0.5 / 1024)
    assert [peak.level_db for peak in found] == pytest.approx([level for _, level in planted], abs=within_db)


def tones(planted, count=COUNT):
    return sum(oracle.tone(count, cycles, 10 ** (level / 20)) for cycles, level in planted)


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("cycles", [0.1003, 0.125, 0.10005, 0.4999])
def test_a_pure_tone_is_one_peak_with_every_window(window, cycles):
    (peak,) = peaks(oracle.tone(30_000, cycles, 0.9), window=window)
    assert (peak.hz - cycles + 0.5) % 1 - 0.5 == pytest.approx(0, abs=0.5 / 1024)


@pytest.mark.parametrize("count", [1024, 3000, 10_000, 100_000, 2_000_000])
def test_noise_has_none(count):
    assert [peaks(oracle.noise(count, seed=seed)) for seed in range(3)] == [[], [], []]


def test_a_weak_spur_is_not_lifted_by_the_noise():
    planted = [(0.1003, -6), (0.13, -46), (-0.2007, -66), (-0.4, -72)]
    found = peaks(tones(planted) + oracle.noise(COUNT, -60))
    assert_peaks(found, planted, 0.3)  # the max hold has the last one 3 dB too high
    assert {peak.trace for peak in found} == {"mean"}


def test_a_spur_beside_a_carrier_is_found_and_the_carriers_phase_noise_is_not():
    wander = np.exp(1j * np.cumsum(np.random.default_rng(1).normal(0, 0.003, COUNT)))
    planted = [(0.1003, -6), (0.12, -50), (0.3, -70)]
    assert_peaks(peaks(tones(planted[:1]) * wander + tones(planted[1:]) + oracle.noise(COUNT, -90)), planted, 0.3)


def test_a_keyed_transmitter_is_read_while_it_is_on_and_its_splatter_is_no_peak():
    planted = [(0.1003, -6), (0.3, -34)]
    found = peaks(tones(planted) * (np.arange(COUNT) // 20_000 % 2) + oracle.noise(COUNT, -90))
    assert_peaks(found, planted)
    assert {peak.trace for peak in found} == {"max"}


def test_a_spur_under_a_rare_burst_has_its_own_level():
    samples = tones([(0.2, -50)], 2_000_000) + oracle.noise(2_000_000, -60)
    samples[5000:7000] += oracle.noise(2000, -10, seed=2)
    (spur,) = [peak for peak in peaks(samples) if abs(peak.hz - 0.2) < 1e-3]
    assert_peaks([spur], [(0.2, -50)], 0.3)


@pytest.mark.parametrize("transient", ["keying", "burst", "impulse"])
@pytest.mark.parametrize("seed", range(3))
def test_steady_spurs_outlast_a_wide_transient(transient, seed):
    count, planted = 1_000_000, [(0.2003, -6), (-0.3, -60), (0.35, -66)]
    carrier = tones(planted[:1], count) * (np.arange(count) // 20_000 % 2 if transient == "keying" else 1)
    samples = carrier + tones(planted[1:], count) + oracle.noise(count, -60, seed)
    if transient == "burst":
        samples[5000:5500] += oracle.noise(500, -20, seed + 9)
    samples[70_000] += transient == "impulse"
    assert_peaks(peaks(samples), planted, 1)


def test_one_wide_burst_in_a_long_quiet_is_one_peak():
    samples = oracle.noise(4_000_000, -60)
    samples[5000:6000] += np.fft.ifft(np.fft.fft(oracle.noise(1000, -30, 2)) * (np.abs(np.fft.fftfreq(1000)) < 0.15))
    (peak,) = peaks(samples)
    assert abs(peak.hz) < 0.15


def test_a_skirt_that_reaches_into_a_span_is_no_peak():
    samples = tones([(0.2003, -6), (0.15, -60)]) + oracle.noise(COUNT, -70)
    assert_peaks(peaks(samples, span=(0.1, 0.2)), [(0.15, -60)])


def test_a_wide_signal_is_one_peak():
    spectrum = np.fft.fft(oracle.noise(COUNT, -10, seed=2)) * (np.abs(np.fft.fftfreq(COUNT) - 0.2) < 0.1)
    wide, spur = peaks(np.fft.ifft(spectrum) + tones([(-0.3, -50)]) + oracle.noise(COUNT, -60))
    assert 0.1 <= wide.hz <= 0.3
    assert_peaks([spur], [(-0.3, -50)])


def test_a_comb_has_every_tooth_and_the_count_takes_the_strongest():
    planted = [(0.1 + tooth * 6.3 / 1024, -20 - tooth) for tooth in range(12)]
    samples = tones(planted) + oracle.noise(COUNT, -70)
    assert_peaks(peaks(samples), planted)
    assert_peaks(peaks(samples, 5), planted[:5])


def test_real_input_and_a_span():
    planted = [(0.2, -10), (0.21, -55)]
    assert_peaks(peaks(tones(planted).real + oracle.noise(COUNT, -70).real), planted)
    assert_peaks(peaks(tones([*planted, (0.4, -5)]) + oracle.noise(COUNT, -70), span=(0.18, 0.22)), planted)


def test_sweeps_have_the_tools_own_bins(tmp_path):
    levels, centers = (
        np.random.default_rng(1).normal(-70, 1, (30, 100)).round(2),
        sweep_logs.hackrf_centers([(2400, 2500)]),
    )
    levels[:, 20], levels[7, 61] = -30, -45
    (tmp_path / "x.csv").write_bytes(b"".join(sweep_logs.hackrf_text(levels, [(2400, 2500)])))
    found = peaks(tmp_path / "x.csv")
    assert [(peak.hz, round(peak.level_db, 2)) for peak in found] == [(centers[20], -30), (centers[61], -45)]


def test_a_real_remote_control_has_its_sideband(recordings):
    assert [peak.hz for peak in peaks(recordings / "Q5.C16", 2)] == pytest.approx([433.917e6, 433.9285e6], abs=500)


def test_a_real_key_fob_has_its_spur_and_a_carrier_that_only_the_mean_shows(recordings):
    found = peaks(recordings / "g001_433.92M_250k.cu8")
    assert [peak.hz for peak in found] == pytest.approx([433.926e6, 433.902e6, 434e6], abs=200)
