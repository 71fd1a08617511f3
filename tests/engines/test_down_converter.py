"""A span against its definition, on both engines."""

import itertools

import numpy as np
import oracle
import pytest
import scipy.signal
import support
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_totals, quantised

from fosphorpy import Analyzer, InputError, Summary, analyze, read
from fosphorpy.core.axis import Tuning
from fosphorpy.core.block import Block
from fosphorpy.core.encoding import CF32
from fosphorpy.core.span import cascade
from fosphorpy.engines.devices.builders import filters_for
from fosphorpy.engines.devices.choose import candidates
from fosphorpy.engines.down_converter import DownConverter


@given(st.floats(1.25, 3000), st.sampled_from([1.25, 4]))
def test_the_filters_are_flat_in_the_span_and_stop_all_that_could_alias(rate_over_width, headroom):
    filters, stride, reach = cascade(rate_over_width, 1.0, headroom)
    assert max(1, 0.97 * rate_over_width / headroom - 1) <= stride <= max(1, rate_over_width / headroom)
    whole, spacing = np.ones(1), 1
    for each in filters:
        whole, spacing = scipy.signal.upfirdn(whole, each.taps, spacing), spacing * each.factor
    assert len(whole) == 2 * reach + 1
    widths, response = scipy.signal.freqz(whole, worN=1 << 20 if reach > 2000 else 1 << 16, fs=rate_over_width)
    assert np.abs(20 * np.log10(np.abs(response[widths <= 0.5]))).max() < 0.001
    assert np.abs(response[widths >= 0.75]).max(initial=0) < 10 ** (-105 / 20)


@pytest.mark.parametrize("stride", [1, 3, 8, 61, 64, 1000])
def test_the_samples_agree_with_scipy(device, stride):
    width, count = 0.6 if stride == 1 else 0.79 / stride, 1 << 18
    middle = 0.1234
    inside = oracle.noise_in(count, middle - width / 2, middle + width / 2)
    outside = oracle.noise_in(count, -0.5, middle - 0.76 * width, seed=2) if stride > 1 else 0
    samples = (inside + outside).astype(np.complex64)
    found = read(samples, span=(middle - width / 2, middle + width / 2), device=device)
    real_stride = cascade(1.0, width).stride
    wanted = oracle.down_converted(samples, middle, width, real_stride)
    assert (len(found.values), found.start_sample) == (len(wanted), 0)
    assert np.abs(found.values - wanted)[40:-40].max() < 0.1 * 10 ** (-94 / 20)


@pytest.mark.parametrize("name", ["cf32", "cs16", "cs8", "cu8", "cf64", "swapped", "real", "small scale"])
def test_levels_in_a_span_are_the_inputs_in_every_format(device, name):
    samples, options = oracle.tone(200_000, 0.2) + oracle.noise(200_000, -40), {}
    stored = worth = samples
    if name in ("cs16", "cs8", "cu8"):
        (stored, worth), options = quantised(samples, name), {"format": name}
    elif name == "swapped":
        stored, options = samples.imag + 1j * samples.real, {"swap_iq": True}
    elif name == "small scale":
        stored, options = samples / 4, {"full_scale": 0.25}
    elif name == "real":
        stored = worth = samples.real
    stored = stored.astype(complex) if name == "cf64" else stored
    found = analyze(stored, sample_rate=1e6, center_hz=1e8, span=(100.15e6, 100.25e6), device=device, **options)
    first, stride = found.row_start_sample[0], 8
    levels = oracle.spectra_db(oracle.down_converted(worth, 0.2, 0.1, stride)[first // stride :])
    assert found.samples == 200_000
    assert 100.15e6 <= found.frequency_hz[0] < 100.15e6 + 123 and 100.25e6 - 123 < found.frequency_hz[-1] <= 100.25e6
    np.testing.assert_allclose(found.mean_db, oracle.mean_db(levels[: found.spectra])[103:922], atol=0.02)
    assert found.peak() == pytest.approx((100.2e6, -20), abs=0.5)
    assert found.rbw_hz == pytest.approx(2.004 * 125e3 / 1024, rel=1e-3)


def test_nothing_aliases_in_even_from_the_first_sample(device):
    for cycles in (0.2751, 0.2 + 0.125, 0.2 - 0.125 - 0.049, 0.2 - 0.5, 0.45):
        found = analyze(
            oracle.tone(9000, cycles, 1), span=(0.15, 0.25), fft_size=64, window="rectangular", device=device
        )
        assert found.max_db.max() < -100


@pytest.mark.parametrize("width", [0.3, 0.1, 0.001])
def test_results_do_not_depend_on_the_cutting_even_far_into_the_input(device, width):
    first, count = 10**12 + 7, 60_000
    samples = oracle.far_tone(first, count, 1231, 10_000).astype(np.complex64)
    whole = Block(samples.view(np.uint8), CF32, Tuning(1000.0, 0.0), first)
    results = []
    for edges in ([0, count], [0, 1, 2, 5, 1000, 1001, 1024, 30_011, 30_012, count]):
        converter = DownConverter(
            (123 - 500 * width, 123 + 500 * width), whole.tuning, filters_for(next(candidates(device)))
        )
        blocks = (converter.apply(whole.part(*ends)) for ends in itertools.pairwise(edges))
        parts = [(block.position, block.data.view(np.complex64).copy()) for block in blocks if block.samples]
        results.append(np.concatenate([values for _, values in parts]))
        converter.close()
    np.testing.assert_allclose(results[0], results[1], rtol=0, atol=0 if device != "fftw" else 1e-8)
    stride, place = converter.stride, parts[0][0]
    assert place % stride == 0 and 0 <= place - first - converter.reach < stride
    wanted = oracle.far_tone(place, len(results[0]) * stride, 1, 10_000)[::stride]
    assert np.abs(results[0] - wanted).max() < 2e-6


def test_totals_do_not_depend_on_the_cutting_and_bad_samples_are_counted(device):
    samples, options = oracle.scene(300_000), {"span": (0.1, 0.14), "device": device}
    samples[[5, 100_000, 299_999]] = np.nan, np.inf, 1e32
    with Analyzer(**options) as analyzer:
        for block in np.split(samples, [1, 7, 5000, 5001, 123_457]):
            analyzer.feed(block)
        assert_same_totals(found := analyzer.summary(), analyze(samples, **options))
    assert found.bad_samples == 3
    assert found.peak()[1] == pytest.approx(-20, abs=0.1)


def test_two_carriers_20_hz_apart_are_two(device):
    count = 2_400_000
    samples = oracle.tone(count, 100_000 / 2.4e6) + oracle.tone(count, 100_020 / 2.4e6, 0.05) + oracle.noise(count, -50)
    found = analyze(samples, sample_rate=2.4e6, center_hz=433e6, span=(433.0995e6, 433.1005e6), rbw_hz=5, device=device)
    assert found.fft_size == 512 and 2.5 < found.rbw_hz <= 5
    for hz, level_db in ((433_100_000, -20), (433_100_020, -26.02)):
        assert found.peak(hz - 8, hz + 8) == pytest.approx((hz, level_db), abs=0.1)
    assert found.max_db[np.abs(found.frequency_hz - 433_100_010).argmin()] < -50


def test_a_spans_summary_is_saved_loaded_added_and_drawn(tmp_path):
    summary = analyze(oracle.scene(100_000), sample_rate=1e6, span=(1e5, 1.5e5), device="fftw")
    summary.save(tmp_path / "x.npz")
    twice = Summary.load(tmp_path / "x.npz") + summary
    assert twice.peak() == pytest.approx((123_400, -20), abs=1)
    assert twice.channel_power(1.2e5, 1.3e5) == pytest.approx(-20, abs=0.02)
    assert set(np.diff(summary.row_start_sample)) == {256 * 16} and np.load(tmp_path / "x.npz")["decimation"] == 16
    assert twice._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="frequency_hz"):
        summary + analyze(oracle.scene(100_000), sample_rate=1e6, span=(2e5, 2.5e5), device="fftw")


@pytest.mark.parametrize("limits", ["False, 1, 1, 64, 32768", "True, 1, 8, 64, 0"])
def test_oclgrind_finds_no_race_or_bad_access(tmp_path, limits):
    code = f"""
        import numpy as np, oracle
        from functools import partial
        from fosphorpy.core.axis import Tuning
        from fosphorpy.core.block import Block
        from fosphorpy.core.encoding import CF32
        from fosphorpy.engines.down_converter import DownConverter
        from fosphorpy.engines.numpy_filters import NumpyFilters
        from fosphorpy.engines.opencl.filters import Limits, OpenClFilters, cl

        platform, = cl.get_platforms()
        assert platform.name == "Oclgrind"
        context = cl.Context(platform.get_devices())
        make = partial(OpenClFilters, context, Limits({limits}, 1 << 30, 1 << 26), lambda given: given)
        samples = oracle.scene(1500)
        samples[7] = np.nan
        whole = Block(samples.view(np.uint8), CF32, Tuning(), 1000)
        pair = [DownConverter((0.1, 0.23), Tuning(), each) for each in (make, NumpyFilters)]
        for ends in ((0, 3), (3, 400), (400, 410), (410, 1500)):
            found, wanted = (each.apply(whole.part(*ends)).data.view(np.complex64) for each in pair)
            np.testing.assert_allclose(found, wanted, atol=1e-6)
        assert len(found) > 150 and pair[0].take_bad_samples() == 1
    """
    checks = {"OCL_ICD_VENDORS": str(support.oclgrind_vendors(tmp_path)), "OCLGRIND_DATA_RACES": "1"}
    assert (
        support.python(code, env=support.HEADLESS | checks | {"OCLGRIND_BUILD_OPTIONS": "-cl-opt-disable"}).stderr == ""
    )
