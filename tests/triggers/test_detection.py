"""What the detector makes of signals that are planted in noise."""

import numpy as np
import pytest
from planting import CARRIER_BIN, NOISE_DB, SIZE, Band, Burst, detect, planted_band, score
from support import cli


def assert_found(bursts, samples, extra=0, **options):
    events = detect(samples, **{"device": "fftw"} | options)
    missed, left = score(bursts, events)
    assert not missed and len(left) <= extra, (missed, left)
    return events


def gain_step(band, at, gain_db):
    band.samples[round(at * SIZE) :] *= 10 ** (gain_db / 20)


@pytest.mark.parametrize("snr_db", [10, 30, 60])
def test_planted_bursts_are_found_and_little_else(device, snr_db):
    band, bursts = planted_band(snr_db, 1024, seed=snr_db)
    missed, extra = score(bursts, detect(band.samples, device=device))
    assert len(bursts) > 100 and len(missed) <= 0.01 * len(bursts) and len(extra) <= 0.02 * len(bursts)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"overlap": 0},
        {"overlap": 0.9, "window": "rectangular"},
        {"overlap": 0.3, "window": "flattop"},
        {"fft_size": 64, "window": "hann"},
        {"fft_size": 16384},
        {"fft_size": 65536, "overlap": 0},
        {"fft_size": 256, "span": (-100, 60)},
    ],
    ids=str,
)
def test_noise_raises_nothing(options):
    samples = Band(2048, slope_db=25).samples
    assert detect(samples, device="fftw", **options) == []
    assert detect(samples.real, device="fftw", **options | {"span": None}) == []


@pytest.mark.parametrize("lengths", [1, 2, 3, 7, 33, 34])
def test_nor_does_a_moment_of_it_or_silence(lengths):
    for seed in range(5):
        assert detect(Band(lengths, seed).samples, device="fftw", overlap=seed % 2 * 0.75) == []
    assert detect(np.zeros(lengths * SIZE, np.complex64), device="fftw") == []


@pytest.mark.parametrize(("width", "length"), [(0, 5), (0, 400), (60, 30), (200, 400)])
def test_power_snr_and_peak_are_the_planted_ones(device, width, length):
    band = Band(700, slope_db=0)
    burst = band.add(Burst(100.4, length, -200.0, width, 25))
    (event,) = assert_found([burst], band.samples, device=device)
    assert event.trigger == "detect" and event.power_db == pytest.approx(10 * np.log10(band.power(burst)), abs=0.4)
    noise_db = NOISE_DB + 10 * np.log10(event.high_hz - event.low_hz)
    assert event.snr_db == pytest.approx(event.power_db - noise_db, abs=0.4)
    if not width:
        assert event.peak_hz == -200 and event.peak_db == pytest.approx(event.power_db, abs=1.2)


def test_a_carrier_and_two_other_emitters_are_three_events(device):
    band = Band(2000)
    bursts = [band.add_carrier(), band.add(Burst(200, 1200, -120, 100, 20)), band.add(Burst(900, 1000, 300, 12, 30))]
    carrier = max(assert_found(bursts, band.samples, device=device), key=lambda event: event.stop_sample)
    assert carrier.peak_hz == round(CARRIER_BIN)
    assert carrier.power_db == pytest.approx(10 * np.log10(band.power(bursts[0])), abs=0.2)


@pytest.mark.parametrize("weaker_db", [0, 20, 45])
@pytest.mark.parametrize("width", [0, 40])
def test_signals_that_start_and_stop_together_are_separate(width, weaker_db):
    band = Band(300)
    bursts = [band.add(Burst(100.3, 60, 50, width, 60)), band.add(Burst(100.3, 60, 150, width, 60 - weaker_db))]
    assert_found(bursts, band.samples)


@pytest.mark.parametrize("snr_db", [15, 30, 60])
@pytest.mark.parametrize("symbol", [0.1, 0.4, 1, 2.5, 6, 20])
def test_tones_that_alternate_are_one_event(symbol, snr_db):
    band = Band(500)
    band.add_fsk(Burst(100, 240, -150, 90, snr_db), symbol)
    (event,) = detect(band.samples, device="fftw")
    assert abs(event.start_sample / SIZE - 100) <= 4 and abs(event.stop_sample / SIZE - 340) <= 4
    assert -240 < event.low_hz <= -193 and -107 <= event.high_hz < -60


@pytest.mark.parametrize("window", ["blackman-harris", "hann", "hamming", "rectangular"])
@pytest.mark.parametrize(("center", "length"), [(30.4, 6), (30.4, 300), (497.5, 40)])
def test_a_strong_burst_is_neither_split_nor_widened(window, center, length):
    band = Band(500)
    burst = band.add(Burst(100.6, length, center, 0, 80))
    assert_found([burst._replace(width=8 * (window == "rectangular"))], band.samples, window=window)


@pytest.mark.parametrize("snr_db", [18, 25, 35, 50, 70])
@pytest.mark.parametrize(("levels", "symbol"), [((-1, 1), 32), ((-1, 1), 200), ((0, 2**0.5), 100), ((0, 2**0.5), 700)])
def test_nor_is_one_with_unshaped_symbols(levels, symbol, snr_db):
    band = Band(600)
    keyed = np.repeat(band.rng.choice(levels, 400 * SIZE // symbol + 1), symbol)
    keyed[:symbol] = keyed[300 * SIZE - symbol :] = levels[1]
    burst = band.add(Burst(100, 300, -100, SIZE / symbol, snr_db), keyed)
    assert_found([burst._replace(width=4 * SIZE / symbol + 4)], band.samples, extra=1, trigger={"merge_gap_s": 5})


@pytest.mark.parametrize(("width", "snr_db"), [(120, 10), (120, 50), (0, 50)])
@pytest.mark.parametrize("length", [20, 400])
def test_a_burst_on_a_carrier_leaves_both_whole(width, snr_db, length):
    band = Band(1500)
    bursts = [band.add_carrier(), band.add(Burst(700, length, CARRIER_BIN + 0.7, width, snr_db))]
    assert_found(bursts, band.samples)


def test_a_burst_is_found_on_top_of_a_long_wide_signal():
    band = Band(1500)
    bursts = [band.add(Burst(100, 1300, -100, 400, 15)), band.add(Burst(700, 10, -150, 20, 32))]
    assert_found(bursts, band.samples)


@pytest.mark.parametrize("gain_db", [-30, -6, -2, 1, 2, 3, 6, 30])
@pytest.mark.parametrize("at", [70.5, 900.2])
def test_a_gain_step_raises_at_most_two_events_and_bursts_after_it_are_found(gain_db, at):
    band = Band(1700)
    carriers = [band.add_carrier(center) for center in (-400, -300.5, CARRIER_BIN)]
    bursts = [band.add(Burst(at + later, 8, 300, 16, 12)) for later in (70, 700)]
    gain_step(band, at, gain_db)
    assert_found(carriers + bursts, band.samples, extra=2)


@pytest.mark.parametrize("gain_db", [-20, -6, 6, 20])
@pytest.mark.parametrize("lengths", [400, 900])
def test_so_does_one_in_a_short_recording(lengths, gain_db):
    band = Band(lengths)
    bursts = [band.add(Burst(lengths * share, 8, 300, 16, 15)) for share in (0.1, 0.85)]
    gain_step(band, lengths / 2, gain_db)
    assert_found([band.add_carrier(), *bursts], band.samples, extra=2)


@pytest.mark.parametrize(("at", "length", "gain_db"), [(0, 2.5, -8), (0, 4.5, -7), (100, 2, -300), (50, 20, -300)])
def test_a_dropout_or_a_settling_receiver_does_not_spoil_the_floor(at, length, gain_db):
    band = Band(800)
    bursts = [band.add(Burst(start, 8, 300, 16, 12)) for start in (200, 600)]
    band.samples[at * SIZE : round((at + length) * SIZE)] *= 10 ** (gain_db / 20)
    assert_found(bursts, band.samples, extra=1)


@pytest.mark.parametrize("width", [0, 20])
def test_a_signal_that_fades_is_one_event_with_its_mean_power(width):
    band = Band(3200, slope_db=0)
    fading = 10 ** (np.cos(np.arange(3000 * SIZE) / (150 * SIZE)) * 7 / 20)
    own = Band(3000)
    own.samples[:] = 0
    burst = own.add(Burst(0, 3000, -100, width, 30))
    band.samples[100 * SIZE : 3100 * SIZE] += (faded := own.samples * fading)
    (event,) = assert_found([burst._replace(start=100)], band.samples)
    assert event.power_db == pytest.approx(10 * np.log10(np.mean(np.abs(faded) ** 2)), abs=0.5)


def test_fm_with_pauses_is_one_event():
    band = Band(2400)
    time = np.arange(2200 * SIZE) / SIZE
    offsets = 8 * np.sin(2 * np.pi * 1.3 * time) * (time % 700 > 400)
    burst = band.add(Burst(100, 2200, 102, 0, 45), np.exp(2j * np.pi * np.cumsum(offsets) / SIZE))
    assert_found([burst._replace(width=16)], band.samples)


def test_the_demos_swaying_carrier_is_one_event_through_its_turns():
    job = "--demo", "--duration", 5, "--detect", "--no-window", "--trigger-band", "433.7M:433.9M", "--device", "fftw"
    assert len(cli(*job).stdout.splitlines()) == 1


def test_a_gain_that_drifts_raises_nothing():
    band = Band(6000)
    carrier, burst = band.add_carrier(), band.add(Burst(5000, 8, 300, 16, 12))
    band.samples *= 10 ** (np.sin(np.linspace(0, 7, len(band.samples))) * 10 / 20)
    assert_found([carrier, burst], band.samples)


@pytest.mark.parametrize(("length", "snr_db"), [(5, 10), (200, 10), (60, 40)])
def test_a_burst_that_fills_the_band_is_no_gain_step(length, snr_db):
    band = Band(1000, slope_db=0)
    assert_found([band.add_carrier(snr_db=60), band.add(Burst(300, length, 0, SIZE, snr_db))], band.samples)


@pytest.mark.parametrize(("lengths", "lead"), [(12, 2), (40, 3), (40, 0), (300, 10), (300, 0)])
@pytest.mark.parametrize(("width", "snr_db"), [(0, 30), (100, 12), (250, 25)])
def test_a_short_recording_that_is_mostly_burst_has_its_burst(lengths, lead, width, snr_db):
    band = Band(lengths)
    assert_found([band.add(Burst(lead, lengths - 2 * lead, 100, width, snr_db))], band.samples)


@pytest.mark.parametrize(("lengths", "lead"), [(100, 6), (300, 40), (700, 100)])
def test_so_has_one_whose_skirts_fill_the_band(lengths, lead):
    band, length = Band(lengths), lengths - 2 * lead
    keyed = np.repeat(band.rng.choice((-1, 1), length * SIZE // 64), 64)
    assert_found([band.add(Burst(lead, length, -100, 16, 60), keyed)._replace(width=64)], band.samples, extra=1)


@pytest.mark.parametrize(("width", "snr_db"), [(0, -1), (0, 2), (0, 5), (100, 0), (100, 2), (100, 4)])
def test_a_long_signal_near_the_noise_raises_no_flood(width, snr_db):
    band = Band(4000)
    band.add(Burst(600, 3000, -100, width, snr_db))
    events = detect(band.samples, device="fftw")
    assert 1 <= len(events) <= 2 and max(event.stop_sample - event.start_sample for event in events) > 2800 * SIZE


@pytest.mark.parametrize(("bins", "turns"), [(12, 0.25), (20, 3), (20, 60), (200, 2)])
def test_a_signal_that_drifts_or_sways_is_one_event(bins, turns):
    band = Band(3000)
    offsets = bins * np.sin(np.linspace(0, 2 * np.pi * turns, len(band.samples)))
    band.add(Burst(0, 3000, -100, 0, 40), np.exp(2j * np.pi * np.cumsum(offsets) / SIZE))
    (event,) = detect(band.samples, device="fftw")
    assert event.stop_sample - event.start_sample > 2995 * SIZE and event.high_hz > -102 + bins
