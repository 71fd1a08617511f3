"""Occupancy, of signals that are planted with a known share of the time."""

import numpy as np
import oracle
import pytest
from support import ROOT

from fosphorpy import Analyzer, InputError, Summary, analyze
from fosphorpy.core.levels import Grid
from fosphorpy.core.occupancy import bin_occupancy

COUNT, SIZE = 1 << 17, 256
CYCLES = np.fft.fftfreq(COUNT)
PASSBANDS = {
    "flat": 0 * CYCLES,
    "sloping": 30 * CYCLES,
    "domed": -80 * CYCLES**2,
    "steep edges": 20 * np.log10(1 / (1 + (CYCLES / 0.4) ** 40) + 1e-3),
}


def filtered(samples, gains):
    return np.fft.ifft(np.fft.fft(samples) * gains).astype(np.complex64)


def planted(width, over_db, duty):
    """Noise, and a carrier or a noise-like signal that is this far above it in each of its bins."""
    if width:
        signal = filtered(oracle.noise(COUNT, -40 + over_db, seed=2), np.abs(CYCLES) <= width / 2)
    else:
        signal = oracle.tone(COUNT, 0, 10 ** ((over_db - 40) / 20) * np.sqrt(2 / SIZE))  # the window's RBW is 2 bins
    return oracle.noise(COUNT, -40) + signal * (np.arange(COUNT) % (COUNT // 2) < duty * COUNT / 2)


def totals(samples, passband="flat", **options):
    shaped = filtered(samples, 10 ** (PASSBANDS[passband] / 20))
    return analyze(shaped, device="fftw", **{"fft_size": SIZE} | options)


@pytest.mark.parametrize("passband", PASSBANDS)
@pytest.mark.parametrize("size", [SIZE, 4096])
def test_noise_alone_is_not_occupied(passband, size):
    assert totals(oracle.noise(COUNT), passband, fft_size=size).occupancy(-0.5, 0.5) < 0.01


@pytest.mark.parametrize("passband", ["flat", "sloping"])
@pytest.mark.parametrize("width", [0, 0.1])
@pytest.mark.parametrize("duty", [0.25, 0.9, 1])
def test_a_band_wider_than_its_signal_reads_the_signals_share(passband, width, duty):
    for over_db, error in ((10, 0.15 if passband == "sloping" else 0.05), (15, 0.05), (30, 0.015)):
        summary = totals(planted(width, over_db, duty), passband)
        assert summary.occupancy(-0.1, 0.1) == pytest.approx(duty, abs=error)
        assert summary.occupancy(0.2, 0.45) < 0.01


@pytest.mark.parametrize(("duty", "over_db"), [(0.25, 10), (0.25, 15), (0.9, 15), (0.9, 30)])
def test_a_signal_that_fills_the_spectrum_is_told_by_its_pauses(duty, over_db):
    assert totals(planted(1, over_db, duty)).occupancy(-0.5, 0.5) == pytest.approx(duty, abs=0.05)


def test_a_carrier_occupies_only_its_own_bins():
    summary = totals(planted(0, 30, 1), "sloping")
    shares = bin_occupancy(summary.hits, summary.spectra, Grid())
    assert shares[SIZE // 2 - 1 : SIZE // 2 + 2].min() > 0.99
    assert np.abs(np.flatnonzero(shares > 0.01) - SIZE // 2).max() <= 3


def test_silence_is_neither_signal_nor_floor():
    silence = np.zeros(COUNT, np.complex64)
    summary = analyze(np.concatenate((silence, planted(0, 20, 1))), fft_size=SIZE, device="fftw")
    assert (summary.occupancy(-0.1, 0.1), summary.occupancy(0.2, 0.4)) == pytest.approx((0.5, 0), abs=0.01)
    assert analyze(silence, device="fftw").occupancy(-0.5, 0.5) == 0


def test_it_weighs_time_in_a_sum_of_different_overlaps():
    on, off = totals(planted(0, 20, 1), overlap=0.875), totals(oracle.noise(COUNT), overlap=0)
    assert (on + off).occupancy(-0.1, 0.1) == pytest.approx(0.5, abs=0.01)


def test_real_samples_a_single_spectrum_and_an_old_export():
    real = oracle.noise(COUNT).real + oracle.tone(COUNT, 0.25).real * (np.arange(COUNT) < COUNT / 4)
    summary = analyze(real, fft_size=SIZE, device="fftw")
    assert (summary.occupancy(0.2, 0.3), summary.occupancy(0, 0.1)) == pytest.approx((0.25, 0), abs=0.02)
    with Analyzer(fft_size=SIZE, device="fftw") as analyzer:
        analyzer.feed(planted(0, 30, 1)[:SIZE])
        assert analyzer.summary().occupancy(-0.1, 0.1) == pytest.approx(1, abs=0.01)
    old = Summary.load(ROOT / "tests" / "fixtures" / "v1.npz")
    assert old.occupancy(433.78e6, 433.81e6) == pytest.approx(old.duty_cycle(433.78e6, 433.81e6, -40), abs=0.04)
    with pytest.raises(InputError, match="lies outside"):
        old.occupancy(0, 1)
