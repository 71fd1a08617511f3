"""Both engines against scipy in float64."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same_totals, quantised

from fosphorpy import Analyzer, InputError, analyze
from fosphorpy.core.axis import Tuning
from fosphorpy.core.encoding import Encoding
from fosphorpy.core.options import FFT_SIZES, Settings
from fosphorpy.core.windows import WINDOWS
from fosphorpy.engines.devices.builders import backend_for, limits_of, plain_context
from fosphorpy.engines.devices.device import FFTW
from fosphorpy.engines.engine import Engine
from fosphorpy.engines.opencl.backend import OpenClBackend

CF32 = Encoding.named("cf32")
A_GPU = {"vector_unit": False, "work_group": 1024, "local_bytes": 32768}


def shaped(device, **limits):
    """The device's backend, as if it had other traits."""
    return partial(OpenClBackend, plain_context(device.id), device.name, replace(limits_of(device), **limits))


def run(make_backend, samples, size, **options):
    encoding = Encoding.of("<f4", not np.iscomplexobj(samples))
    engine = Engine(Settings(size, **options), Tuning(), encoding, make_backend)
    engine.feed(samples.view(np.uint8), encoding)
    return engine.summary()


@pytest.mark.parametrize("size", FFT_SIZES)
def test_every_size(device, size):
    samples = oracle.scene(max(8 * size, 170_000))
    with Analyzer(fft_size=size, device=device) as analyzer:
        for block in np.split(samples, [1, 8, size + 9, 150_000]):
            analyzer.feed(block)
        summary = analyzer.summary()
    oracle.assert_agrees(summary, oracle.spectra_db(samples, size, size // 4))
    assert summary.samples == len(samples)
    starts = (np.cumsum(summary.row_spectra) - summary.row_spectra) * (size // 4)
    np.testing.assert_array_equal(summary.row_start_sample, starts)


@pytest.mark.parametrize("size", FFT_SIZES)
def test_the_gpu_form_at_every_size(opencl, size):
    samples = oracle.scene(6 * size + 5)
    samples[size + 3] = np.nan
    summary = run(shaped(opencl, **A_GPU), samples, size)
    oracle.assert_agrees(summary, oracle.spectra_db(np.where(np.isnan(samples), 0, samples), size, size // 4))
    assert summary.bad_samples == 1


@pytest.mark.parametrize(
    ("size", "limits"),
    [
        (512, {"vector_unit": True, "float_width": 4}),
        (512, {"vector_unit": True, "float_width": 16}),
        (1024, A_GPU | {"work_group": 1}),
        (8192, A_GPU | {"work_group": 256, "local_bytes": 16384}),
        (256, A_GPU | {"work_group": 32, "local_bytes": 16384}),
    ],
)
def test_the_kernels_adapt_to_a_device(opencl, size, limits):
    samples = oracle.scene(40 * size)
    oracle.assert_agrees(run(shaped(opencl, **limits), samples, size), oracle.spectra_db(samples, size, size // 4))


@pytest.mark.parametrize("form", ["own", "gpu", "fftw"])
@pytest.mark.parametrize("mode", ["max", "mean"])
def test_long_rows_and_slices(opencl, form, mode):
    """Rows of 256 spectra, which is where the GPU form gathers hits in local memory."""
    make = shaped(opencl, **A_GPU) if form == "gpu" else backend_for(FFTW if form == "fftw" else opencl)
    samples = oracle.scene(270_000)
    summary = run(make, samples, 64, overlap=0.985, waterfall_mode=mode)
    assert summary.row_spectra[0] == 256
    assert 1000 <= len(summary.waterfall_db) <= 4096
    oracle.assert_agrees(summary, oracle.spectra_db(samples, 64, 1))


@pytest.mark.parametrize("size", [1024, 16384])
@pytest.mark.parametrize("form", ["own", "gpu", "fftw"])
def test_real_input_shows_half_the_band(opencl, form, size):
    make = shaped(opencl, **A_GPU) if form == "gpu" else backend_for(FFTW if form == "fftw" else opencl)
    samples = (np.sin(2 * np.pi * np.arange(4 * size) / 8) + 0.1 + oracle.noise(4 * size).real).astype(np.float32)
    summary = run(make, samples, size)
    oracle.assert_agrees(summary, oracle.spectra_db(samples, size, size // 4))
    assert (summary.frequency_hz[0], summary.frequency_hz[-1]) == (0, 0.5)
    np.testing.assert_allclose(summary.mean_db[[size // 8, 0]], [0, -20], atol=0.05)


@pytest.mark.parametrize("name", ["cs16", "cs8", "cu8"])
def test_integer_formats(device, name):
    stored, worth = quantised(oracle.scene(50_000), name)
    oracle.assert_agrees(analyze(stored, format=name, device=device, overlap=0.3), oracle.spectra_db(worth, 1024, 717))


def test_the_gpu_form_reads_swapped_integers(opencl):
    stored, worth = quantised(oracle.scene(3000), "cu8")
    encoding = Encoding.named("cu8").adjusted(64, True)
    engine = Engine(Settings(64), Tuning(), encoding, shaped(opencl, **A_GPU))
    engine.feed(stored, encoding)
    oracle.assert_agrees(engine.summary(), oracle.spectra_db(2 * (worth.imag + 1j * worth.real), 64, 16))


def test_the_raw_recordings(device, recordings):
    types = {"cu8": ("u1", 127.4, 128), "ci8": ("i1", 0, 128), "ci16_le": ("<i2", 0, 32768), "cf32_le": ("<f4", 0, 1)}
    raw = [each for each in json.loads((recordings / "manifest.json").read_text()) if each["format"].startswith("raw")]
    assert len(raw) == 10
    for entry in raw:
        name, path = entry["format"].split()[1], recordings / entry["file"]
        dtype, zero, scale = types[name]
        samples = ((np.fromfile(path, dtype)[: 2 * entry["samples"]].astype(float) - zero) / scale).view(complex)
        oracle.assert_agrees(
            analyze(path, format=name, device=device, overlap=0.5), oracle.spectra_db(samples, 1024, 512)
        )


@settings(max_examples=12)
@given(cuts=st.lists(st.integers(0, 400_000), max_size=8), overlap=st.sampled_from([0, 0.3, 0.75]))
def test_totals_do_not_depend_on_the_blocks(device, cuts, overlap):
    samples = oracle.scene(400_000)
    samples[[0, 1234, 200_000, -1]] = np.inf
    with Analyzer(fft_size=256, overlap=overlap, device=device) as analyzer:
        for block in np.split(samples, sorted(cuts)):
            analyzer.feed(block)
        summary = analyzer.summary()
    assert summary.bad_samples == 4
    assert_same_totals(summary, analyze(samples, fft_size=256, overlap=overlap, device=device))


@pytest.mark.parametrize("window", WINDOWS)
def test_a_tone_on_a_bin_reads_its_amplitude(device, window):
    for size in (64, 1024, 8192):
        samples = oracle.tone(3 * size, 0.25)
        summary = analyze(samples, fft_size=size, window=window, device=device)
        assert summary.frequency_hz[summary.max_db.argmax()] == 0.25
        assert summary.max_db.max() == pytest.approx(-20, abs=0.002)
        oracle.assert_agrees(summary, oracle.spectra_db(samples, size, size // 4, window))


def test_a_window_given_point_by_point(device):
    window, samples = np.random.default_rng(1).uniform(0.5, 1, 1024), oracle.scene(9000)
    oracle.assert_agrees(analyze(samples, window=window, device=device), oracle.spectra_db(samples, window=window))


def test_noise_of_known_power(device):
    summary = analyze(oracle.noise(2_000_000, -30), sample_rate=1e6, device=device)
    assert summary.rbw_hz == pytest.approx(2.0044e6 / 1024, rel=1e-4)
    assert np.median(summary.mean_db) == pytest.approx(-90 + 10 * np.log10(summary.rbw_hz), abs=0.03)
    assert summary.noise_density(-4e5, 4e5) == pytest.approx(-90, abs=0.03)
    assert summary.channel_power(0, 1e5) == pytest.approx(-40, abs=0.05)


@pytest.mark.parametrize("bad", [np.nan, np.inf, complex(0, -np.inf), 1e32, 4.3e9])
def test_a_bad_sample_poisons_nothing(device, bad):
    samples = np.concatenate((np.zeros(5000, np.complex64), oracle.tone(9000, 0.25)))
    clean = analyze(samples, device=device)
    samples[2000] = bad
    summary = analyze(samples, device=device)
    assert summary.bad_samples == 1
    np.testing.assert_array_equal(summary.max_db, clean.max_db)
    np.testing.assert_array_equal(summary.hits, clean.hits)
    np.testing.assert_allclose(summary.min_db, -200, atol=1e-4)


def test_the_largest_good_samples(device):
    summary = analyze(np.full(4096, 2.0**32 + 2.0**32 * 1j, np.complex64), device=device)
    assert summary.bad_samples == 0
    assert summary.mean_db[512] == pytest.approx(20 * np.log10(2**32.5), abs=0.01)
    assert summary.hits[-1, 512] == summary.spectra


def test_counts_and_means_stay_exact_past_32_bits(device):
    """An hour at 20 MS/s is 281 million spectra. The device is put in the state that 2^32 - 3 would leave."""
    samples, many = oracle.tone(1024, 0.25), 2**32 - 3
    with Analyzer(overlap=0, device=device) as analyzer:
        analyzer.feed(samples)
        engine = analyzer._pipeline._processor.engine
        once, totals = engine.summary(), engine.backend.read("totals")()
        engine.backend.write("hits", (once.hits * many).astype(np.uint32))
        engine.tally.hits()
        power = float(totals[2, 768])
        totals[2] *= 2.0**32
        engine.backend.write("totals", totals)
        for _ in range(200):
            analyzer.feed(samples)
            analyzer._pipeline.drain()
        np.testing.assert_array_equal(engine.tally.hits(), once.hits * (many + 200))
        added = engine.backend.read("totals")()[2:, 768].astype(float).sum() - power * 2.0**32
        assert added == pytest.approx(200 * power, rel=1e-3)


def test_no_spectrum_spans_a_gap(device):
    samples = oracle.tone(5000, 0.1234)
    with Analyzer(device=device) as analyzer:
        engine = analyzer._pipeline._processor.engine
        for _ in range(3):
            engine.gap(0)
            engine.feed(samples.view(np.uint8), CF32)
        oracle.assert_agrees(engine.summary(), np.tile(oracle.spectra_db(samples), (3, 1)))


def test_formats_can_change_between_blocks(device):
    stored, worth = quantised(oracle.scene(9000), "cs16")
    with Analyzer(device=device) as analyzer:
        analyzer.feed(stored[:6002], "cs16")
        analyzer.feed(worth[3001:6000])
        analyzer.feed(stored[12000:].astype(">i2").tobytes(), "cs16_be")
        oracle.assert_agrees(analyzer.summary(), oracle.spectra_db(worth))
        with pytest.raises(InputError, match="real and complex"):
            analyzer.feed(np.zeros(10))


def test_removing_dc(device):
    samples = oracle.tone(300_000, 0.25) + np.complex64(0.2 - 0.1j)
    whole = analyze(samples, remove_dc=True, device=device)
    assert whole.mean_db[512] < -70
    assert whole.mean_db[768] == pytest.approx(-20, abs=0.01)
    with Analyzer(remove_dc=True, device=device) as analyzer:
        for block in np.array_split(samples, 7):
            analyzer.feed(block)
        assert analyzer.summary().mean_db[512] == pytest.approx(whole.mean_db[512], abs=0.01)


def test_input_shorter_than_a_spectrum_gives_its_length():
    with pytest.raises(InputError, match="1023 samples"):
        analyze(oracle.noise(1023), device="fftw")
