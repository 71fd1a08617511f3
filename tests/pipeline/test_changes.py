"""Changing options while running: in order, whole or not at all, and never unnoticed."""

import math
import threading
import warnings
from dataclasses import replace

import numpy as np
import oracle
import pytest
from support import burst, cli, until, write_visits

from fosphorpy import Analyzer, DeviceError, FosphorWidget, InputError, Summary, Trigger, analyze
from fosphorpy.engines.opencl.shape import Limits

LEVEL = Trigger(level_db=-30)


def test_a_change_applies_from_the_next_sample_pushed(device):
    early, late = [], []
    with FosphorWidget(trigger=LEVEL, on_event=early.append, device=device) as widget:
        for change in ({"on_event": late.append}, {"trigger": None}, {}):
            widget.push(oracle.noise(2_000_000, -60))
            widget.push(burst())
            widget.configure(**change)
    assert [[event.start_sample // 2_000_000 for event in events] for events in (early, late)] == [[1], [2]]


def test_a_change_from_on_event_takes_its_turn_too():
    pushed, events = threading.Event(), []

    def on_event(event):
        events.append(event)
        if len(events) == 1:
            pushed.wait()
            widget.configure(center_hz=4e8, window=np.hanning(widget.options["fft_size"]), frozen=False)

    with FosphorWidget(sample_rate=1e6, center_hz=1e8, trigger=LEVEL, on_event=on_event, device="fftw") as widget:
        widget.push(burst())
        until(lambda: events)
        widget.push(burst())
        widget.configure(center_hz=2e8, fft_size=512, frozen=True)
        widget.push(burst())
        pushed.set()
        until(lambda: widget.options["center_hz"] == 4e8)
        widget.push(burst())
        assert (widget.summary().window, widget.summary().fft_size, widget.options["frozen"]) == ("custom", 512, False)
    assert [event.peak_hz - 250e3 for event in events] == [1e8, 1e8, 2e8, 4e8]


def test_a_clear_or_new_settings_cut_no_recording(tmp_path):
    with FosphorWidget(sample_rate=1e6, trigger=LEVEL, record=tmp_path, device="fftw") as widget:
        widget.push(burst())
        widget.configure(fft_size=256)
        widget.push(oracle.noise(9000, -60))
        widget.clear()
        widget.push(oracle.noise(90_000, -60))
    (data,) = tmp_path.glob("*.sigmf-data")
    assert data.stat().st_size // 8 == pytest.approx(4500 + 50_000, abs=1024)


@pytest.mark.parametrize("restart", ["retune", "clear"])
def test_no_dc_is_carried_past_a_retune_or_a_clear(device, restart):
    events = []
    with FosphorWidget(sample_rate=1e6, remove_dc=True, trigger=LEVEL, on_event=events.append, device=device) as widget:
        widget.push(oracle.noise(300_000, -60) + np.float32(0.1))
        widget.configure(center_hz=1e8) if restart == "retune" else widget.clear()
        widget.push(oracle.noise(300_000, -60))
        assert widget.summary().max_db.max() < -65
    assert events == []


def test_bad_samples_do_not_pull_the_mean(device):
    samples = oracle.noise(200_000, -80) + np.float32(0.1)
    samples[5::10] = np.nan
    summary = analyze(samples, remove_dc=True, device=device)
    assert (summary.bad_samples, summary.max_db.max() < -85) == (20_000, True)


@pytest.mark.parametrize("start", [None, "6000samples"])
@pytest.mark.parametrize("paused", [True, False])
def test_a_new_centre_moves_every_tuning_as_the_constructor_does(tmp_path, start, paused):
    path = write_visits(tmp_path / "x", (100e6, oracle.tone(5000, 0.1)), (200e6, oracle.tone(7000, -0.2)))
    wanted = analyze(path, center_hz=200e6, start=start, tuning=0 if start else 1, device="fftw")
    with FosphorWidget(path, start=start, paused=paused, loop=False, device="fftw") as widget:
        until(lambda: paused or widget._pipeline.status().ended)
        assert widget.options["center_hz"] == 100e6
        with pytest.raises(InputError, match="centre"):
            widget.configure(center_hz=1e12)
        widget.configure(center_hz=200e6)
        widget._pipeline.pump.seek(0)
        widget.configure(paused=False)
        until(lambda: widget._pipeline.status().samples == (6000 if start else 12_000) * (1 if paused else 2))
        summary = widget.summary()
    assert (summary.center_hz, wanted.center_hz) == (300e6, 300e6)
    np.testing.assert_array_equal(summary.hits, wanted.hits)


def test_an_fft_too_large_for_the_device_is_refused(opencl, monkeypatch):
    small = replace(Limits.of(opencl.type, opencl.traits), global_bytes=256 << 20, allocation_bytes=64 << 20)
    monkeypatch.setattr(Limits, "of", lambda kind, traits: small)
    with FosphorWidget(device=opencl.id) as widget:
        widget.push(burst())
        before = widget.options
        with pytest.raises(DeviceError, match="MiB"):
            widget.configure(fft_size=65536, split=0.3, center_hz=1e6)
        assert widget.options == before
        assert (widget.summary().device, widget.summary().samples) == (opencl.name, 9000)


def test_a_trigger_that_needs_too_long_a_pre_roll_is_refused_at_once(tmp_path):
    with FosphorWidget(sample_rate=20e6, record=tmp_path, trigger=LEVEL, device="fftw") as widget:
        for wrong in ({"trigger": Trigger(level_db=-30, min_duration_s=10)}, {"sample_rate": 1e11}):
            with pytest.raises(InputError, match="1 GiB"):
                widget.configure(**wrong)
        widget.push(burst())
    assert len(list(tmp_path.glob("*.sigmf-meta"))) == 1


@pytest.mark.parametrize("unused", [{"start": 1}, {"duration": 1}, {"channel": 1}, {"gain_db": 3}, {"loop": False}])
def test_an_option_with_no_effect_on_pushed_samples_warns_once(unused):
    with pytest.warns(UserWarning, match=f"{next(iter(unused))}: no effect") as caught:
        FosphorWidget(device="fftw", **unused).close()
    assert [warning.filename for warning in caught] == [__file__]


def test_an_array_honours_a_stretch_and_has_one_tuning():
    summary = analyze(burst(), sample_rate=1e6, start=0.001, duration="5000samples", device="fftw")
    oracle.assert_agrees(summary, oracle.spectra_db(burst()[1000:6000]))
    with pytest.warns(UserWarning, match="tuning: no effect"):
        assert analyze(burst(), tuning=7, device="fftw").samples == 9000


def test_an_option_set_as_an_attribute_warns():
    class Mine(FosphorWidget):
        pass

    for kind in (FosphorWidget, Analyzer):
        with kind(device="fftw") as thing, pytest.warns(UserWarning, match="center_hz has no effect"):
            thing.center_hz = 1e6
    with warnings.catch_warnings(action="error"), Mine(device="fftw") as mine:
        mine.window = "its own"
        mine.configure(**mine.options)


def test_the_command_honours_a_flag_or_says_that_it_has_no_effect(tmp_path):
    job = "--demo", "--duration", "20ms", "--device", "fftw", "--export", tmp_path / "x.npz"
    peaks = []
    for flags in ((), ("--swap-iq", "--full-scale", "10")):
        assert "no effect" not in cli(*job, *flags).stderr
        peaks.append(Summary.load(tmp_path / "x.npz").peak())
    assert peaks[1] == pytest.approx((2 * 433.92e6 - peaks[0][0], peaks[0][1] - 20), abs=0.1)
    for flags in (("--gain", "3"), ("--no-loop",), ("--colormap", "grey"), ("--trigger-level", "0", "--dwell", "1")):
        (line,) = [line for line in cli(*job, *flags).stderr.splitlines() if "no effect" in line]
        assert [flag for flag in flags if flag.startswith("--")][-1] in line


def test_extreme_values_are_right_or_refused(device):
    with pytest.raises(InputError, match="cannot be told from each other"):
        FosphorWidget(sample_rate=1e-3, center_hz=1e12, device=device)
    events, options = [], {"sample_rate": 1e6, "center_hz": 1e12, "device": device}
    samples = np.concatenate((oracle.noise(9000, -60), burst()))
    analyze(samples, trigger=Trigger(margin_db=10, learn_s=0.009), on_event=events.append, **options)
    assert [event.peak_hz for event in events] == [1e12 + 250e3]
    for size in (1e200, 1e-200):
        summary = analyze(samples, window=size * np.hanning(1024), **options)
        oracle.assert_agrees(summary, oracle.spectra_db(samples, window=np.hanning(1024)))
        assert summary.rbw_hz == pytest.approx(1.5e6 / 1024, rel=0.01)
    summary = analyze(np.full(4096, 2**30, np.int32), format="cs32", full_scale=0.1, device=device)
    assert (summary.bad_samples, summary.max_db.max()) == (0, pytest.approx(20 * math.log10(2**30.5 * 10), abs=0.02))


def test_the_dc_that_is_removed_follows_the_mean_of_earlier_chunks(device):
    samples = oracle.noise(5 << 16, -60) + np.repeat(np.float32([0.1, 0.1, 0.3, 0.3, 0]), 1 << 16)
    chunks = samples.astype(complex).reshape(5, -1)
    means = [np.cumsum(chunks[0]) / np.arange(1, 1 + (1 << 16)), *(chunks[:count].mean() for count in range(1, 5))]
    wanted = np.concatenate([chunk - mean for chunk, mean in zip(chunks, means, strict=True)])
    with Analyzer(remove_dc=True, device=device) as analyzer:
        for part in np.array_split(samples, 7):
            analyzer.feed(part)
        oracle.assert_agrees(analyzer.summary(), oracle.spectra_db(wanted))
