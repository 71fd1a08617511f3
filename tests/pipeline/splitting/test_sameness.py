"""A recording that is split gives what it gives whole."""

import os
import wave

import numpy as np
import oracle
import pytest
from splits import AtOnce, assert_same, with_events
from support import quantised, write_sigmf, write_visits

from fosphorpy import DeviceError, InputError, Trigger, analyze
from fosphorpy.engines.opencl.backend import OpenClBackend
from fosphorpy.pipeline.splitting import plan, task


@pytest.fixture
def cut_into(monkeypatch):
    """Short recordings would have few pieces."""
    return lambda count: monkeypatch.setattr(plan, "piece_count", lambda cost, overhead: count)


def bursts(rng, count):
    """From one sample long to longer than a piece."""
    samples = oracle.noise(count, -60, int(rng.integers(1000)))
    for start in rng.integers(count, size=25):
        part = samples[start : start + int((count / 4) ** rng.random())]
        part += oracle.tone(len(part), rng.uniform(0.05, 0.2), rng.uniform(0.05, 0.2))
    return samples


def random_captures(rng, count):
    """Retunes, gaps, losses and plain new captures, some closer together than one spectrum."""
    starts = rng.integers(1, count - 200, size=rng.integers(5))
    captures, lost = [{"sample_start": 0, "frequency": 1e8, "datetime": "2024-05-06T07:08:09.123456Z"}], 0
    for start in sorted({*starts.tolist(), *(starts[::2] + rng.integers(150)).tolist()}):
        capture = {"sample_start": start, "frequency": captures[-1]["frequency"]}
        match rng.integers(5):
            case 0 | 1:
                capture["frequency"] = float(rng.choice([1e8, 1e8 + 1e4, 2e8]))
            case 2:
                lost += int(rng.integers(1, 5000))
            case 3:
                capture["datetime"] = f"2024-05-06T08:00:{len(captures):02}.5Z"
        captures.append(capture | {"global_index": start + lost})
    return captures


def random_case(rng, stem, any_kernels):
    """Each size and format costs an OpenCL device a build."""
    count, size = int(rng.integers(20_000, 120_000)), int(rng.choice([64, 128, 512])) if any_kernels else 64
    samples, datatype = (
        bursts(rng, count),
        rng.choice(["cf32_le", "rf32_le", "ci16_le", "cf64_be"]) if any_kernels else "cf32_le",
    )
    if datatype == "ci16_le":
        data = quantised(samples / 4, "cs16")[0]
    else:
        samples[rng.integers(count, size=rng.choice([0, 2000]))] = np.nan
        data = (
            samples.real.copy() if datatype == "rf32_le" else samples.astype(">c16" if datatype == "cf64_be" else "c8")
        )
    path = write_sigmf(stem, data.tobytes(), str(datatype), random_captures(rng, count))
    how = {"level_db": -45} if rng.random() < 0.7 else {"mask": [(1e8 + 7e4, -50), (1e8 + 2e5, -35)]}
    trigger = Trigger(**how, min_duration_s=rng.choice([0, 0, 1e-3, 8e-3]), single=rng.random() < 0.15)
    sometimes = {
        "trigger": (0.8, trigger),
        "overlap": (0.7, rng.choice([0, 0.3, 0.5, 0.9])),
        "window": (0.2, rng.uniform(0.5, 1, size)),
        "waterfall_mode": (0.3, "mean"),
        "span": (0.35, (1e8 + 5e4, 1e8 + rng.choice([1.2e5, 2.5e5, 4e5]))),
        "start": (0.3, f"{rng.integers(5000)}samples"),
        "duration": (0.3, f"{rng.integers(count // 2, count)}samples"),
    }
    options = {name: value for name, (chance, value) in sometimes.items() if rng.random() < chance}
    return path, options | {"fft_size": size, "tuning": int(rng.random() < 0.15)}


def outcome(path, **options):
    try:
        return with_events(path, **options)
    except InputError as error:
        return str(error)


def test_random_recordings_and_settings(tmp_path, device, cut_into, monkeypatch):
    """FOSPHORPY_SPLIT_CASES asks for more of them."""
    cases, compared = int(os.environ.get("FOSPHORPY_SPLIT_CASES", 30 if device == "fftw" else 8)), 0
    monkeypatch.setattr(task, "_BLOCK_BYTES", 100_000)
    for seed in range(cases):
        rng = np.random.default_rng(seed)
        path, options = random_case(rng, tmp_path / f"case{seed}", any_kernels=device == "fftw")
        print("seed", seed)
        cut_into(int(rng.integers(1, 10)))
        serial, split = (outcome(path, device=device, executor=each, **options) for each in (None, AtOnce()))
        if isinstance(serial, str):
            assert split == serial
        else:
            assert_same(split, serial)
            compared += 1
    assert compared > cases / 2


def assert_splits(path, device="fftw", **options):
    """Returns the summary and the events."""
    pool = AtOnce()
    split = with_events(path, device=device, executor=pool, **options)
    assert_same(split, with_events(path, device=device, **options))
    assert len(pool.result_bytes) > 1
    return split


@pytest.mark.parametrize("span", [None, (1e8 + 1e5, 1e8 + 3e5)])
def test_a_bad_sample_counts_once_wherever_it_lies(tmp_path, cut_into, span):
    bad = np.full(3001, np.nan)
    path = write_visits(tmp_path / "x", (1e8, bad), (2e8, bad), (1e8, bad[:50]), (2e8, bad), (1e8, bad))
    cut_into(7)
    assert assert_splits(path, fft_size=64, span=span, tuning=0)[0].bad_samples == 6052


@pytest.mark.parametrize("spectra", [2048, 2049, 4096, 4097])
def test_rows_double_in_length_where_they_do_in_one_engine(tmp_path, cut_into, spectra):
    path = write_visits(tmp_path / "x", (1e8, oracle.scene(48 + 16 * spectra)))
    cut_into(3)
    assert assert_splits(path, fft_size=64)[0].spectra == spectra


def test_an_event_goes_on_over_seams_but_not_over_a_gap_on_one(tmp_path, cut_into):
    captures = [{"sample_start": 0, "global_index": 0}, {"sample_start": 6400, "global_index": 7000}]
    path = write_sigmf(tmp_path / "x", oracle.tone(12800, 0.25).tobytes(), "cf32_le", captures)
    cut_into(8)
    trigger = Trigger(level_db=-30, min_duration_s=6.4e-3)
    events = assert_splits(path, fft_size=64, overlap=0, trigger=trigger)[1]
    assert [(event.start_sample, event.stop_sample) for event in events] == [(0, 6400), (6400, 12800)]


def test_an_events_time_is_that_of_the_capture_in_which_it_starts(tmp_path):
    times = {0: "2024-05-06T07:08:09Z", 40_000: "2024-05-06T07:08:09.0405Z"}  # too near for a gap
    captures = [{"sample_start": start, "datetime": time} for start, time in times.items()]
    path = write_sigmf(tmp_path / "x", oracle.tone(80_000, 0.25).tobytes(), "cf32_le", captures)
    (event,) = assert_splits(path, trigger=Trigger(level_db=-30))[1]
    assert event.utc == "2024-05-06T07:08:09.000000Z"


@pytest.mark.parametrize("pieces", [2, 12])
def test_an_rbw_gives_each_rate_its_own_size(tmp_path, cut_into, pieces):
    captures = [{"sample_start": 9000 * n, "sample_rate": rate} for n, rate in enumerate([1e6, 4e6, 1e6, 4e6])]
    path = write_sigmf(tmp_path / "x", bursts(np.random.default_rng(1), 36_000).tobytes(), "cf32_le", captures)
    cut_into(pieces)
    assert assert_splits(path, rbw_hz=2e4, tuning=1, trigger=Trigger(level_db=-45))[0].fft_size == 512


def test_a_channel_of_a_container_by_a_relative_path(tmp_path, monkeypatch):
    with wave.open(str(tmp_path / "x.wav"), "wb") as file:
        file.setparams((2, 2, 48000, 0, "NONE", ""))
        file.writeframes(quantised(oracle.scene(60_000), "cs16")[0].tobytes())
    monkeypatch.chdir(tmp_path)
    options = {"format": "rs16", "channel": 1, "device": "fftw"}
    serial = with_events("x.wav", **options)
    assert_same(with_events("x.wav", executor=AtOnce(lambda: os.chdir(tmp_path.parent)), **options), serial)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fft_size": 8192, "tuning": 0}, "one spectrum needs 8192"),
        ({"tuning": 1}, "tuning 1 is too short"),
        ({}, "pick one"),
        ({"span": (1e8, 1e8 + 100)}, "too short"),
        ({"tuning": 0, "trigger": Trigger(level_db=0, band=(1, 2))}, "lies outside"),
        ({"tuning": 0, "trigger": -30}, "must be a fosphorpy.Trigger"),
    ],
)
def test_wrong_requests_get_the_same_words(tmp_path, options, words):
    path = write_visits(tmp_path / "x", (1e8, oracle.noise(5000)), (2e8, oracle.noise(500)))
    assert words in (serial := outcome(path, device="fftw", **options))
    assert outcome(path, device="fftw", executor=AtOnce(), **options) == serial


def test_a_piece_starts_again_when_its_device_fails(tmp_path, opencl, monkeypatch):
    path = write_visits(tmp_path / "x", (1e8, oracle.scene(30_000)))
    options, run = {"fft_size": 64, "trigger": Trigger(level_db=-15)}, OpenClBackend.run
    analyze(path, device=opencl.id, **options)  # its self-test must not meet the failure

    def fail_later(backend, batch, zone):
        if batch.overview.row:
            raise DeviceError("it has gone")
        return run(backend, batch, zone)

    monkeypatch.setattr(OpenClBackend, "run", fail_later)
    monkeypatch.setattr(task, "_BLOCK_BYTES", 20_000)
    split = with_events(path, device=opencl.id, executor=AtOnce(), **options)
    assert_same(split, with_events(path, device="fftw", **options))


def test_what_travels_is_far_smaller_than_a_summarys_hits(tmp_path):
    path, pool = write_visits(tmp_path / "x", (1e8, oracle.noise(20_000))), AtOnce()
    summary = analyze(path, fft_size=4096, overlap=0, device="fftw", executor=pool)
    assert max(pool.result_bytes) < summary.hits.nbytes / 16
