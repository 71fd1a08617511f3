"""Every measurement against its analytic value."""

import json

import numpy as np
import oracle
import pytest
from support import cli

from fosphorpy import InputError, analyze

RATE = 1e6


def flat_band(count, low_hz, high_hz, power_db):
    rng = np.random.default_rng(3)
    hz = np.fft.fftfreq(count, 1 / RATE)
    signal = np.fft.ifft(np.exp(2j * np.pi * rng.random(count)) * ((hz >= low_hz) & (hz < high_hz)))
    return (signal / signal.std() * 10 ** (power_db / 20)).astype(np.complex64)


def test_a_band_of_noise_over_a_floor(device):
    samples = flat_band(1 << 21, 1e5, 3e5, -20) + oracle.noise(1 << 21, -50)
    summary = analyze(samples, sample_rate=RATE, center_hz=1e9, device=device)
    band = 1e9 + 5e4, 1e9 + 3.5e5
    assert summary.channel_power(*band) == pytest.approx(-20, abs=0.03)
    assert summary.noise_density(1e9 + 1.5e5, 1e9 + 2.5e5) == pytest.approx(-20 - 10 * np.log10(2e5), abs=0.05)
    assert summary.occupied_bandwidth(*band) == pytest.approx(0.99 * 2e5, rel=0.005)
    assert summary.snr(*band) == pytest.approx(-20 + 50 - 10 * np.log10(0.3), abs=0.05)
    with pytest.raises(InputError, match="outside the spectrum"):
        summary.channel_power(1e5, 3e5)


def test_the_power_of_a_real_signal():
    samples = 0.5 * np.sin(0.7 * np.arange(50_000)) + 0.25
    summary = analyze(samples, sample_rate=RATE, device="fftw")
    assert summary.channel_power(1e5, 1.3e5) == pytest.approx(-6.02, abs=0.01)
    assert summary.channel_power(-1e4, 1e4) == pytest.approx(10 * np.log10(0.25**2 / 0.5), abs=0.01)


@pytest.mark.parametrize("offset", np.linspace(-0.5, 0.5, 11))
def test_a_peak_between_bins(device, offset):
    samples = oracle.tone(4096, (100 + offset) / 1024)
    hz, level = analyze(samples, sample_rate=1024, device=device).peak()
    assert hz == pytest.approx(100 + offset, abs=0.02)
    assert level == pytest.approx(-20, abs=0.05)
    assert analyze(samples, window="flattop", device=device).peak()[1] == pytest.approx(-20, abs=0.02)


def test_measure_prints_for_scripts(tmp_path):
    count = 4_000_000
    samples = oracle.noise(count, -60) + oracle.tone(count, -0.125) * (np.arange(count) % 400_000 < 100_000)
    samples.astype(np.complex64).tofile(path := tmp_path / "x.cf32")
    job = path, "--rate", "1M", "--measure", "-150k:-100k", "--level-offset", "-10"
    found = json.loads(cli(*job, "--duty-level", "-36", "--json").stdout)
    assert found["duty_cycle"] == pytest.approx(0.25, rel=0.01)
    assert (found["channel_power_db"], found["peak_db"]) == pytest.approx((-36.02, -30), abs=0.05)
    assert "-36.0" in cli(*job).stdout
