"""Sweeps and baselines in the widget: logs, pipes and growing files."""

import math
import os
import re
from contextlib import contextmanager

import numpy as np
import oracle
import pytest
import sweep_logs as logs
from gestures import composed, drag_box, keys, number, shown, y_of
from support import until
from systems import LINUX, skip_unless

from fosphorpy import FosphorWidget, InputError, Trigger, analyze
from fosphorpy.core.options import Input
from fosphorpy.sources.streams.pipe import PipeSource

RANGES = ((2400, 2420), (2460, 2480))
HZ = logs.hackrf_centers(RANGES, 204)


def night():
    """Two runs of 1,000 s, 1,000 s apart, with a carrier; and a burst in the upper range from 2,300 s to 2,400 s."""
    levels = (logs.noise(200, 408, mean_db=-350) / 5).round(2)
    levels[:, 100], levels[130:140, 300:320] = -20, -30
    first = logs.hackrf_text(levels[:100], RANGES, 204, period_s=10, stamp_rows=None)
    return levels, first + logs.hackrf_text(levels[100:], RANGES, 204, logs.START_TIME + 2000, 10, stamp_rows=None)


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "night.csv").write_bytes(b"".join(night()[1]))
    return tmp_path / "night.csv"


@contextmanager
def piped(**options):
    reader, writer = os.pipe()
    source = PipeSource("tool", reader, Input())
    os.close(reader)
    with open(writer, "wb", buffering=0) as file, FosphorWidget(source, device="fftw", **options) as widget:
        yield widget, file


def sweeps_in(widget):
    return widget._running().tap.frame().spectra


def brightness(widget, picture, hz, y):
    return int(picture[round(y), round(widget.hz_to_x(hz))].astype(int).sum())


def assert_night_is_drawn(widget, picture):
    def at(hz, seconds):
        return brightness(widget, picture, hz, y_of(widget, seconds))

    assert min(at(HZ[100], 500), at(HZ[100], 2900), at(HZ[310], 2320), at(HZ[310], 2380)) > 350
    assert max(at(HZ[90], 500), at(HZ[310], 2280), at(HZ[310], 2420)) < 250
    assert at(HZ[100], 1050) == at(HZ[100], 1950) == pytest.approx(at(2425e6, 500), abs=5)


def test_a_log_opens_whole_with_its_real_times_and_frequencies(log):
    with FosphorWidget(log, device="fftw") as widget:
        text = shown(widget)
        assert_night_is_drawn(widget, widget.snapshot())
        for words in ("tool's own relative dB", "No intercept time", "200 sweeps, 10 s apart", "not swept", "12:30:00"):
            assert words in text
        assert "FFT " not in text and "dBFS" not in text and "Overlap" not in text
        assert widget.summary().hits.sum() == 200 * 408
        widget.configure(**widget.options)
        assert widget.summary().spectra == 200


@pytest.mark.parametrize("width", [400, 530, 555, 640, 800, 1280])
def test_carriers_of_one_bin_have_their_true_colour_wherever_they_fall_among_the_pixels(tmp_path, width):
    levels, ranges = np.full((20, 408), -70.0), ((2400, 2440),)
    levels[:, 10:300:13] = levels[:, 350:370] = -30
    (log := tmp_path / "carriers.csv").write_bytes(b"".join(logs.hackrf_text(levels, ranges, 204, period_s=10)))
    with FosphorWidget(log, device="fftw", colormap="grey", ref_level_db=-20, db_per_div=10) as widget:
        widget.wait()
        y = round(y_of(widget, 100))
        line = widget.snapshot(width)[y, :, 0].astype(int)
        xs = [round(widget.hz_to_x(hz)) for hz in logs.hackrf_centers(ranges, 204)]
    assert line[xs[360]] > line[xs[330]] + 100
    assert [line[x - 2 : x + 2].max() for x in xs[10:300:13]] == pytest.approx([line[xs[360]]] * 23, abs=1)


def test_a_pipe_scrolls_in_real_time_and_can_be_looked_back_on():
    levels, rows = night()
    with piped() as (widget, tool):
        tool.write(b"".join(logs.HACKRF_MESSAGES + rows))
        until(lambda: sweeps_in(widget) == 200)
        assert (widget.options["persistence_s"], widget.options["waterfall_span_s"]) == (200, 2000)
        widget.configure(waterfall_span_s=3000)
        assert "4 lines skipped" in shown(widget)
        assert_night_is_drawn(widget, widget.snapshot())
        widget.configure(time_range=(2300, 2400))
        np.testing.assert_allclose(composed(widget).trace_db("max"), levels[130:140].max(axis=0), atol=1e-3)


def test_a_pipe_shows_its_first_sweep_and_then_a_retune():
    with piped(persistence_s=7) as (widget, tool):
        tool.write(b"".join(logs.rtl_text(logs.noise(1, 32))))
        until(lambda: sweeps_in(widget) == 1)
        tool.write(b"".join(logs.rtl_text(logs.noise(5, 32), 144_000_000, start_time=logs.START_TIME + 9)))
        until(lambda: sweeps_in(widget) == 5)
        assert (widget.summary().frequency_hz[0], widget.options["persistence_s"]) == (144e6, 7)
        assert widget.x_to_hz(600) == pytest.approx(146.5e6, abs=1e6)


def test_examining_markers_bands_and_boxes_read_the_log(log):
    with FosphorWidget(log, device="fftw", time_range=(2250, 2450)) as widget:
        wanted = analyze(log, start=2250, duration=200, device="fftw")
        np.testing.assert_allclose(composed(widget).trace_db("average"), wanted.mean_db, atol=1e-3)
        keys(widget, "k")
        assert widget.options["markers"] == pytest.approx((HZ[100],)) and number(widget, "MHz   # dB") == -20
        widget.configure(band=(HZ[299], HZ[320]))
        assert number(widget, "Power # dB") == pytest.approx(wanted.channel_power(HZ[299], HZ[320]), abs=0.01)
        assert number(widget, "Duty #%") == 50 == number(widget, "Occupancy #%")
        drag_box(widget, 2295, 2395, HZ[295], HZ[325])
        assert number(widget, "Power # dB") == pytest.approx(-30 + 10 * math.log10(20), abs=0.02)
        assert "amplitude" not in shown(widget)


def test_events_are_listed_and_a_single_shot_freezes(log):
    trigger = Trigger(level_db=-35, band=(2460e6, 2480e6), single=True)
    with FosphorWidget(log, device="fftw", trigger=trigger) as widget:
        text = shown(widget)
        assert "Frozen" in text and "12:38:20.000" in text and "100 s" in text


def test_a_log_plays_at_a_speed_and_seeks(log):
    with FosphorWidget(log, device="fftw", speed=1e-6) as widget:
        until(lambda: sweeps_in(widget) == 1)
        widget.seek(2945)
        widget.configure(speed=1000)
        widget.wait()
        assert (widget.summary().spectra, widget.position_s) == (6, 3000)


def test_a_growing_log_is_followed(log):
    levels, data, events = night()[0], log.read_bytes(), []
    log.write_bytes(data[: len(data) // 3])
    with FosphorWidget(
        log, device="fftw", trigger=Trigger(level_db=-25, min_duration_s=700), on_event=events.append
    ) as widget:
        widget.wait()
        assert widget.summary().spectra == 67 and "Ended" in shown(widget)
        with open(log, "ab", buffering=0) as file:
            file.write(data[len(data) // 3 : -5000])
            until(lambda: sweeps_in(widget) == 198)
            file.write(data[-5000:])
        until(lambda: sweeps_in(widget) == 200)
        np.testing.assert_allclose(widget.summary().waterfall_db, levels, atol=1e-3)
        assert "Following" in shown(widget) and "skipped" not in shown(widget)
        log.write_bytes(b"".join(logs.rtl_text(logs.noise(6, 32), start_time=logs.START_TIME + 9999)))
        until(lambda: sweeps_in(widget) == 6)
        assert widget.summary().frequency_hz[0] == 88e6
    assert [(event.time_s, event.stop_sample / 1e6) for event in events] == [(0, 1000), (2000, 3000)]


def test_an_event_is_raised_once_though_its_log_grows(log):
    levels, events = np.full((30, 32), -70), []
    levels[3:5, 5] = levels[8:10, 9] = levels[20:22, 5] = -20
    rows = logs.rtl_text(levels)
    log.write_bytes(b"".join(rows[:20]))
    with FosphorWidget(log, device="fftw", trigger=Trigger(level_db=-30), on_event=events.append) as widget:
        widget.wait()
        with open(log, "ab") as file:
            file.write(b"".join(rows[20:]))
        until(lambda: sweeps_in(widget) == 30)
    assert [event.time_s for event in events] == [3, 8, 20]


@pytest.mark.parametrize("renames", [False, True])
def test_a_followed_log_may_be_replaced_by_a_longer_one(log, renames):
    if renames:
        skip_unless(LINUX, "an open file cannot be replaced")
    log.write_bytes(b"".join((rows := logs.rtl_text(logs.noise(12, 32)))[:20]))
    with FosphorWidget(log, device="fftw") as widget:
        widget.wait()
        with open(log, "ab") as file:
            file.write(b"".join(rows[20:]))
        until(lambda: sweeps_in(widget) == 12)
        rows = logs.rtl_text(levels := logs.noise(30, 32, seed=1), start_time=logs.START_TIME + 100)
        with open("new" if renames else log, "wb" if renames else "r+b") as file:
            file.write(b"".join(rows))
        if renames:
            os.replace("new", log)
        until(lambda: sweeps_in(widget) == 30 and widget.summary().start_time == logs.START_TIME + 100)
        np.testing.assert_allclose(widget.summary().waterfall_db, levels, atol=1e-3)


def test_a_new_trigger_searches_the_whole_log_once_it_is_let_go(log):
    events = []
    with FosphorWidget(log, device="fftw", on_event=events.append, ref_level_db=0, db_per_div=10) as widget:
        composed(widget)
        keys(widget, "D")
        assert "3 events" in shown(widget) and widget.summary().spectra == 200
        widget.configure(trigger=Trigger(level_db=-10, band=(2460e6, 2480e6)))
        layout, x = composed(widget).layout, widget.hz_to_x(2470e6)
        events.clear()
        widget.handle("press", x, layout.y(-10))
        for level_db in (-35, -40):
            widget.handle("move", x, layout.y(level_db))
            widget.wait()
        widget.handle("release", x, layout.y(-40))
        widget.wait()
        assert [event.time_s for event in events] == [2300]


def test_a_log_of_days_has_its_dates(log):
    levels = np.full((96, 32), -70)
    levels[60, 5] = -20
    log.write_bytes(b"".join(logs.rtl_text(levels, period_s=3600)))
    with FosphorWidget(log, device="fftw", trigger=Trigger(level_db=-30)) as widget:
        widget.handle("move", 600, y_of(widget, 24.5 * 3600))
        text = shown(widget)
        assert "01-02 00:00 " in text and "01-03 00:00:00" in text and re.search(r"01-01 12:[23]\d:\d\d UTC", text)


def test_what_was_set_for_samples_is_left_off_when_a_pipe_has_sweeps(log, caplog):
    with piped() as (widget, tool):
        widget.configure(fft_size=256, center_hz=1e9)
        composed(widget)
        keys(widget, "R")
        tool.write(b"".join(logs.rtl_text(logs.noise(9, 32))))
        until(lambda: sweeps_in(widget) == 9)
        assert widget.summary().frequency_hz[0] == 88e6 and not widget._pipeline.status().recording
    assert "left off: fft_size, center_hz" in caplog.text and os.listdir() == ["night.csv"]


def test_a_slower_speed_starts_at_once_after_the_fastest(log):
    with FosphorWidget(log, device="fftw") as widget:
        widget.wait()
        widget.configure(speed=20)
        widget._pipeline.pump.seek(0)
        until(lambda: 0 < widget.position_s < 3000)


def test_what_needs_samples_is_refused_with_the_reason(log):
    with FosphorWidget(log, device="fftw") as widget:
        for options in ({"fft_size": 256}, {"span": (2401e6, 2402e6)}, {"per_hz": True}, {"center_hz": 1e9}):
            with pytest.raises(InputError, match="holds sweeps"):
                widget.configure(**options)
        widget.configure(frequency_range=(2401e6, 2405e6))
        for key in "ZCRiu":
            widget._viewer.ui.notice = ""
            keys(widget, key)
            assert "sweeps" in widget._viewer.ui.notice.lower()
        assert os.listdir() == ["night.csv"]
    with pytest.raises(InputError, match="--window"), piped(window="hann") as (widget, tool):
        tool.write(b"".join(logs.rtl_text(logs.noise(9, 32))))
        until(lambda: sweeps_in(widget))


def test_a_widget_goes_from_samples_to_sweeps_and_back(log):
    oracle.scene(20_000).astype(np.complex64).tofile("x.cf32")
    with FosphorWidget("x.cf32", device="fftw", fft_size=256, sample_rate=1e6) as widget:
        widget.open(log)
        widget.wait()
        assert widget.summary().spectra == 200
        widget.open("x.cf32", sample_rate=1e6)
        assert [widget.options[name] for name in ("speed", "loop", "persistence_s")] == [1, True, 0.5]


def test_the_key_makes_a_logs_levels_relative_and_absolute_again(log):
    with FosphorWidget(log, device="fftw", markers=[HZ[100]]) as widget:
        widget.wait()
        keys(widget, "U")
        assert number(widget, "MHz   # dBr") == 0 and "Relative to the baseline" in shown(widget)
        np.testing.assert_allclose(composed(widget).trace_db("average"), 0, atol=1e-3)
        keys(widget, "U")
        assert number(widget, "MHz   # dB ") == -20 and "dBr" not in shown(widget)


def test_a_trigger_and_its_events_keep_their_meaning_through_the_key():
    def push(tone):
        events.clear()
        widget.push(oracle.noise(200_000, -60) + oracle.tone(200_000, 0.125, tone))
        widget.push(oracle.noise(20_000, -60))
        widget.wait()
        return len(events)

    events = []
    with FosphorWidget(sample_rate=1e6, device="fftw", level_offset_db=30, on_event=events.append) as widget:
        push(0)
        widget.configure(trigger=Trigger(level_db=-10))
        assert (push(0.005), push(0.02)) == (0, 1)
        composed(widget)
        keys(widget, "U")
        assert (push(0.005), push(0.02)) == (0, 1) and re.search(r"peak -3\d.\d dBFS", shown(widget))
        keys(widget, "U")
        assert (push(0.005), push(0.02)) == (0, 1) and re.search(r"peak [\d.]+ dBr", shown(widget))
        widget.configure(trigger=Trigger(margin_db=10, learn_s=0.1))
        push(0), composed(widget), keys(widget, "U")
        assert (push(0), push(0.02)) == (0, 1)


def test_the_key_shows_what_is_new_in_samples_until_it_no_longer_fits():
    room = oracle.noise(100_000, -60) + oracle.tone(100_000, 0.125, 0.1)
    with FosphorWidget(sample_rate=1e6, device="fftw", level_offset_db=30, markers=[125e3, -250e3]) as widget:
        keys(widget, "U")
        assert "no average" in shown(widget)
        widget.push(room)
        composed(widget)
        keys(widget, "U")
        widget.push(room + oracle.tone(100_000, -0.25, 0.01))
        assert number(widget, "1  max .*? kHz   # dBr") == pytest.approx(0, abs=0.05)
        assert number(widget, "2  max .*? kHz   # dBr") == pytest.approx(-40 + 60 + 10 * math.log10(1024 / 2), abs=1)
        widget.configure(center_hz=1e8, markers=[100.125e6])
        widget.push(room)
        assert "does not fit" in shown(widget) and number(widget, "MHz   # dBm") == pytest.approx(10, abs=0.05)
