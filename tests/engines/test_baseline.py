"""Levels relative to a baseline, against scipy in float64."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pytest
import sweep_logs as logs
from scipy import signal
from support import cli, write_visits

from fosphorpy import InputError, Summary, Trigger, analyze

PLAIN = {"sample_rate": 1e6, "device": "fftw"}


def sloped(count=60_000):
    """Noise through a front end that falls by 19 dB towards its edges."""
    return signal.lfilter([1], [1, -0.8], oracle.noise(count, -50)).astype(np.complex64)


@pytest.mark.parametrize("part", [np.asarray, np.real], ids=["complex", "real"])
def test_every_total_is_relative(device, part):
    samples, device = part(sloped()), device if part is np.asarray else "fftw"
    baseline = analyze(samples[::-1].copy(), **PLAIN)
    summary = analyze(samples, sample_rate=1e6, device=device, baseline=baseline)
    plain = analyze(samples, **PLAIN)
    for name in ("mean_db", "max_db", "waterfall_db"):
        found, wanted = getattr(summary, name), getattr(plain, name) - baseline.mean_db
        np.testing.assert_allclose(found[wanted > -30], wanted[wanted > -30], atol=0.03)
    middles = summary.level_edges_db[np.argmax(summary.hits.cumsum(axis=0) > summary.spectra / 2, axis=0)]
    assert np.median(middles) == pytest.approx(-1.6, abs=0.6) and middles.std() < 1


def test_it_measures_a_filter_and_an_export_of_that_is_a_baseline_again(tmp_path):
    samples, (taps, band) = oracle.noise(200_000, -30), (signal.firwin(15, 0.3), (190e3, 200e3))
    analyze(samples, **PLAIN).save(tmp_path / "through.npz")
    filtered = signal.lfilter(taps, 1, samples).astype(np.complex64)
    analyze(filtered, **PLAIN, baseline=tmp_path / "through.npz").save(tmp_path / "filter.npz")
    found = Summary.load(tmp_path / "filter.npz")
    response = 20 * np.log10(abs(signal.freqz(taps, worN=found.frequency_hz, fs=1e6)[1]))
    np.testing.assert_allclose(found.mean_db[response > -30], response[response > -30], atol=0.2)
    inside = (found.frequency_hz > band[0]) & (found.frequency_hz < band[1])
    assert found.channel_power(*band) == pytest.approx(response[inside].mean(), abs=0.2)
    np.testing.assert_allclose(analyze(filtered, **PLAIN, baseline=found).mean_db, 0, atol=0.01)
    with pytest.raises(InputError, match="baseline"):
        found + analyze(filtered, **PLAIN)


def test_a_trigger_sees_what_is_new_and_takes_no_offset(tmp_path):
    room = sloped() + oracle.tone(60_000, 0.125, 0.3)
    analyze(room, **PLAIN).save(tmp_path / "room.npz")
    room[30_000:40_000] += oracle.tone(10_000, 0.375, 0.003)
    flags = "--rate", "1M", "--device", "fftw", "--baseline", tmp_path / "room.npz", "--level-offset", "30"
    result = cli(
        *flags, "--trigger-level", "16", "--events", "-", "--measure", "124k:126k", "--json", input=room.tobytes()
    )
    event, band = map(json.loads, result.stdout.splitlines())
    assert (event["peak_hz"], event["level_offset_db"], event["start_sample"] // 1000) == (375e3, 0, 29)
    assert (band["unit"], band["channel_power_db"]) == ("dBr", pytest.approx(0, abs=0.01))


def test_sweeps_take_one_too_even_of_a_wider_range(device, tmp_path):
    room, events = logs.noise(1, 408).repeat(20, axis=0), []
    (tmp_path / "room.csv").write_bytes(b"".join(logs.hackrf_text(room, ((2400, 2440),), 204)))
    later = room[:, 204:].copy()
    later[12:, 7] += 12
    (tmp_path / "later.csv").write_bytes(b"".join(logs.hackrf_text(later, ((2420, 2440),), 204)))
    baseline, trigger = analyze(tmp_path / "room.csv", device="fftw"), Trigger(detect=True)
    summary = analyze(tmp_path / "later.csv", device=device, baseline=baseline, trigger=trigger, on_event=events.append)
    np.testing.assert_allclose(summary.max_db, 12 * (np.arange(204) == 7), atol=0.011)
    assert [(event.peak_hz, event.peak_db) for event in events] == [
        (summary.frequency_hz[7], pytest.approx(12, abs=0.02))
    ]


def test_one_that_does_not_fit_is_refused_or_left_off(tmp_path, caplog):
    samples = sloped(9000)
    baseline = analyze(samples, **PLAIN, center_hz=1e8)
    for given, words in (
        ({"center_hz": 1e8, "fft_size": 512}, "its RBW is .* made with 1024 points"),
        ({"center_hz": 1e8, "window": "hann"}, "blackman-harris window"),
        ({"center_hz": 2e8}, "it has 1024 bins from 99.5 MHz"),
    ):
        with pytest.raises(InputError, match=words):
            analyze(samples, **PLAIN, **given, baseline=baseline)
    for wrong, words in ((tmp_path / "none.npz", "none.npz"), ("x.csv", "--export FILE.npz"), (3, "a Summary or")):
        with pytest.raises(InputError, match=words):
            analyze(samples, **PLAIN, baseline=wrong)
    with pytest.raises(InputError, match="no levels"):
        analyze(samples, **PLAIN, baseline=analyze(0 * samples, **PLAIN))
    path = write_visits(tmp_path / "x", (2e8, samples), (1e8, samples))
    with caplog.at_level(logging.WARNING):
        other, own = (analyze(path, device="fftw", baseline=baseline, tuning=number) for number in (0, 1))
    np.testing.assert_allclose(own.mean_db, 0, atol=0.01)
    np.testing.assert_allclose(other.mean_db, baseline.mean_db, atol=0.01)
    assert "the levels are absolute here" in caplog.text


def test_an_executor_gives_the_same(tmp_path):
    sloped(300_000).tofile(path := tmp_path / "x.cf32")
    baseline = analyze(path, **PLAIN)
    with ThreadPoolExecutor(2) as pool:
        summary = analyze(path, **PLAIN, baseline=baseline, executor=pool)
    np.testing.assert_allclose(summary.mean_db, 0, atol=0.01)
    assert summary.channel_power(-1e5, 1e5) == pytest.approx(0, abs=0.01)
