"""Ready-made levels on both backends, against numpy in float64."""

import pickle

import numpy as np
import pytest
import support
import sweep_logs as logs

from fosphorpy import FosphorWidget, InputError, Summary, Trigger, analyze
from fosphorpy.core.frame import TRACES

RANGES, FFT_SIZE = ((2400, 2420),), 204
HZ = logs.hackrf_centers(RANGES, FFT_SIZE)


def log_of(path, levels, without=(), **more):
    """`without` are (sweep, row in order of frequency). It gives the levels with those holes."""
    rows, levels = logs.hackrf_text(levels, RANGES, FFT_SIZE, stamp_rows=None, **more), levels.astype(float)
    for sweep, place in without:
        rows[4 * sweep + (0, 2, 1, 3)[place]], levels[sweep, 51 * place : 51 * place + 51] = b"", np.nan
    path.write_bytes(b"".join(rows))
    return levels


def mean_db(levels):
    return 10 * np.log10(np.nanmean(10 ** (levels / 10), axis=0))


def test_the_running_picture_leaves_holes_out(device, tmp_path):
    levels = log_of(tmp_path / "x.csv", logs.noise(40, 204), [(5, 1), (6, 1), (20, 0), (39, 2), (39, 3)])
    with FosphorWidget(tmp_path / "x.csv", device=device) as widget:
        widget.wait()
        frame = widget._viewer.tap.frame()
        for name, wanted in (
            ("average", mean_db(levels)),
            ("max", np.nanmax(levels, 0)),
            ("min", np.nanmin(levels, 0)),
        ):
            np.testing.assert_allclose(frame.traces_db[TRACES.index(name)], wanted, atol=1e-3)
        assert frame.traces_db[TRACES.index("live")].min() > -100
        assert frame.density(0).sum() == pytest.approx(39 / 40, abs=0.03) and not frame.density(0)[0]


@pytest.mark.parametrize("mode", ["max", "mean"])
def test_totals_are_the_logs_own_and_a_hole_has_no_hit(device, tmp_path, mode):
    holes = [(sweep, sweep % 4) for sweep in range(5, 2300, 7)]
    levels = log_of(tmp_path / "x.csv", logs.noise(2300, 204), holes)
    summary = analyze(tmp_path / "x.csv", device=device, waterfall_mode=mode)
    assert (summary.spectra, summary.samples, summary.start_time) == (2300, 2300, logs.START_TIME)
    np.testing.assert_allclose(summary.frequency_hz, HZ, atol=1e-3, rtol=0)
    np.testing.assert_allclose(summary.mean_db, mean_db(levels), atol=1e-3)
    np.testing.assert_allclose(summary.max_db, np.nanmax(levels, axis=0), atol=1e-3)
    np.testing.assert_allclose(summary.min_db, np.nanmin(levels, axis=0), atol=1e-3)
    wanted = [np.histogram(column[~np.isnan(column)], summary.level_edges_db)[0] for column in levels.T]
    np.testing.assert_array_equal(summary.hits, np.transpose(wanted))
    pairs = levels.reshape(-1, 2, 204).swapaxes(0, 1)
    np.testing.assert_allclose(
        summary.waterfall_db, np.nanmax(pairs, 0) if mode == "max" else mean_db(pairs), atol=1e-3
    )
    np.testing.assert_array_equal(summary.row_start_sample / summary.sample_rate, np.arange(0, 2300, 2))


def test_a_mask_fires_at_the_sweeps_real_times(device, tmp_path):
    levels, events = logs.noise(30, 204), []
    levels[10:13, 60:63], levels[11, 61], levels[20, 200] = -30, -25.5, -35
    log_of(tmp_path / "x.csv", levels, period_s=10)
    mask = Trigger(mask=[(2400e6, -40), (2420e6, -40)])
    analyze(tmp_path / "x.csv", device=device, trigger=mask, on_event=events.append)
    assert [(e.time_s, e.stop_sample / 1e6, e.peak_db) for e in events] == [(100, 130, -25.5), (200, 210, -35)]
    half = 20e6 / FFT_SIZE / 2
    first = events[0]
    assert (first.low_hz, first.peak_hz, first.high_hz) == pytest.approx((HZ[60] - half, HZ[61], HZ[62] + half), abs=1)
    assert first.utc == "2024-12-31T12:01:40.000000Z"


@pytest.mark.parametrize(
    ("more", "wanted"),
    [
        ({}, [(2, 3), (4, 9), (20, 21)]),
        ({"min_duration_s": 2}, [(4, 9)]),
        ({"merge_gap_s": 1}, [(2, 9), (20, 21)]),
        ({"max_duration_s": 3}, [(2, 3), (4, 7), (7, 9), (20, 21)]),
        ({"holdoff_s": 10}, [(2, 3), (20, 21)]),
        ({"single": True}, [(2, 3)]),
        ({"level_db": None, "density": 0.003, "levels_db": (-40, 0), "dwell_s": 2}, [(4, 8)]),
        ({"level_db": None, "margin_db": 25, "learn_s": 2}, [(2, 3), (4, 9), (20, 21)]),
    ],
)
def test_triggers_keep_their_timing(tmp_path, more, wanted):
    levels, events = logs.noise(30, 204), []
    levels[[2, 4, 5, 6, 7, 8, 20], 100] = -10
    log_of(tmp_path / "x.csv", levels)
    analyze(tmp_path / "x.csv", device="fftw", trigger=Trigger(**{"level_db": -40} | more), on_event=events.append)
    assert [(event.start_sample / 1e6, event.stop_sample / 1e6) for event in events] == wanted


def test_detection_finds_each_emitter(device, tmp_path):
    levels, events = 10 * np.log10(np.random.default_rng(1).exponential(size=(60, 204))) - 70, []
    levels[:, 30], levels[20:26, 100:120] = -40, -45
    log_of(tmp_path / "x.csv", levels, period_s=10)
    analyze(tmp_path / "x.csv", device=device, trigger=Trigger(detect=True), on_event=events.append)
    assert [(event.time_s, event.stop_sample / 1e6) for event in events] == [(200, 260), (0, 600)]
    assert (events[0].low_hz, events[0].high_hz) == pytest.approx((HZ[100], HZ[119]), abs=2e5)
    assert (events[1].peak_hz, events[1].power_db) == (pytest.approx(HZ[30]), pytest.approx(-40, abs=0.1))


def test_measurements_add_up_the_tools_bins(tmp_path):
    levels = np.full((10, 204), -80.0)
    levels[:4, 50:52] = -30, -33
    log_of(tmp_path / "x.csv", levels)
    summary, band = analyze(tmp_path / "x.csv", device="fftw"), (HZ[49], HZ[52])
    assert summary.peak() == pytest.approx((HZ[50], -30), abs=1e-3)
    assert summary.channel_power(*band) == pytest.approx(10 * np.log10(0.4 * (1e-3 + 10**-3.3)), abs=0.01)
    assert summary.duty_cycle(*band, -50) == pytest.approx(0.4) == summary.occupancy(*band)


def test_the_parts_of_a_log_add_up_to_the_whole_and_are_stored(tmp_path):
    log_of(path := tmp_path / "x.csv", logs.noise(12, 204), [(4, 1), (7, 1), (8, 2)])
    whole = analyze(path, device="fftw")
    parts = [analyze(path, device="fftw", start=a, duration=b) for a, b in ((0, 4), (4, 1), (5, 7))]
    assert parts[1].hits[:, 51].sum() == 0 and parts[1].min_db[51] == parts[1].mean_db[51] == -200
    sum(parts).save(tmp_path / "x.npz")
    for found in (Summary.load(tmp_path / "x.npz"), pickle.loads(pickle.dumps(sum(parts)))):
        for name in ("hits", "mean_db", "min_db", "max_db", "waterfall_db", "row_start_sample", "frequency_hz"):
            np.testing.assert_allclose(getattr(found, name), getattr(whole, name), atol=1e-3, rtol=0, err_msg=name)
        assert found.peak(2405e6, 2410e6) == pytest.approx(whole.peak(2405e6, 2410e6))
    log_of(tmp_path / "y.csv", logs.noise(2, 204), start_time=logs.START_TIME + 3600)
    later = analyze(tmp_path / "y.csv", device="fftw")
    assert ((whole + later).row_start_sample[-3:] / 1e6).tolist() == [11, 3600, 3601]
    with pytest.raises(InputError, match="differ"):
        whole + analyze(np.ones(9000, np.complex64), device="fftw")


def test_a_failed_device_loses_no_sweep_of_a_log(opencl, tmp_path, monkeypatch):
    from fosphorpy.core.errors import DeviceError
    from fosphorpy.engines.opencl.backend import OpenClBackend

    levels, events, run, calls = logs.noise(2300, 204), [], OpenClBackend.run, iter(range(1000))
    levels[[3, 2200], 9] = 0
    log_of(tmp_path / "x.csv", levels)

    def failing(*args):
        if next(calls) == 6:
            raise DeviceError("lost")
        return run(*args)

    monkeypatch.setattr(OpenClBackend, "run", failing)
    summary = analyze(tmp_path / "x.csv", device=opencl.id, trigger=Trigger(level_db=-10), on_event=events.append)
    assert (summary.device in ("FFTW", "numpy"), summary.spectra, summary.hits.sum()) == (True, 2300, levels.size)
    assert [event.time_s for event in events] == [3, 2200]


def test_oclgrind_finds_no_race_or_bad_access_in_the_kernels_for_a_gpu(tmp_path):
    code = """
        from fosphorpy.core.encoding import LEVELS_DB
        from fosphorpy.core.options import Settings
        from fosphorpy.engines.backend import Job
        from fosphorpy.engines.devices.self_test import check_kernels
        from fosphorpy.engines.opencl.backend import Limits, OpenClBackend, cl

        platform, = cl.get_platforms()
        assert platform.name == "Oclgrind"
        limits, job = Limits(False, 1, 1, 64, 32768, 1 << 30, 1 << 26), Job(Settings(64), LEVELS_DB, True)
        backend = OpenClBackend(cl.Context(platform.get_devices()), "", limits, job, lasting=True)
        check_kernels(backend, backend.long_slice)
    """
    checks = {"OCL_ICD_VENDORS": str(support.oclgrind_vendors(tmp_path)), "OCLGRIND_DATA_RACES": "1"}
    assert support.python(code, env=support.HEADLESS | checks).stderr == ""
