"""Examining a stream's last seconds."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import oracle
import pytest
from gestures import click_on, composed, drag_box, keys, number, shown, texts, y_of
from support import assert_same_totals, until
from systems import NamedPipe

from fosphorpy import FosphorWidget, InputError, Trigger, analyze
from fosphorpy.sources import look_back

RATE = 1e5


def stream(seconds=8, burst_at=5):
    samples = oracle.noise(int(seconds * RATE), -50)
    samples[int(burst_at * RATE) :][:2000] += oracle.tone(2000, 0.25)
    return samples


def test_a_frozen_stream_is_examined_while_input_goes_on(device):
    samples = stream()
    with FosphorWidget(sample_rate=RATE, device=device) as widget:
        for block in np.array_split(samples, 41):
            widget.push(block)
        widget.configure(time_range=(4.9, 5.1))
        widget.push(later := oracle.tone(2_000_000, -0.1))
        assert (widget.options["frozen"], widget.position_s) == (True, 8)
        np.testing.assert_allclose(
            composed(widget).trace_db("max"), oracle.spectra_db(samples[490_000:510_000]).max(axis=0), atol=0.02
        )
        assert "-3.00 s" in texts(composed(widget))
        assert_same_totals(widget.summary(), analyze(np.concatenate((samples, later)), device=device))
        widget.configure(time_range=None)
        assert (widget.options["frozen"], widget.summary().samples, widget.position_s) == (False, 2_800_000, 28)


def test_a_frozen_pipe_goes_back_to_a_burst_by_the_keys(tmp_path):
    pipe = NamedPipe(tmp_path, "x.cf32")
    with (
        FosphorWidget(pipe.path, sample_rate=RATE, speed=np.inf, waterfall_span_s=1, device="fftw") as widget,
        pipe.writer() as writer,
    ):
        writer.write(stream().tobytes())
        until(lambda: widget.position_s == 8)
        composed(widget)
        keys(widget, "space")
        writer.write(stream().tobytes())
        keys(widget, *["pagedown"] * 5)
        assert widget.options["time_range"] == pytest.approx((4.5, 5.5), abs=0.02)
        drag_box(widget, 4.99, 5.03, 24e3, 26e3)
        assert number(widget, "Peak # dBFS") == pytest.approx(-20, abs=0.1)


def test_the_look_back_is_bounded_in_time_and_memory(monkeypatch):
    monkeypatch.setattr(look_back, "LOOK_BACK_BYTES", 4_000_000)
    for seconds, oldest in ((2, "6"), (10, "3.1")):
        with FosphorWidget(sample_rate=RATE, look_back_s=seconds, device="fftw") as widget:
            for block in np.split(stream(), 80):
                widget.push(block)
                widget.wait()
            with pytest.raises(InputError, match=f"before the start; take one within {oldest} to 8 s"):
                widget.configure(time_range=(1, 2))
            assert not widget.options["frozen"]
            widget.configure(frozen=True)
            for block in np.split(stream(), 80):
                widget.push(block)
                widget.wait()
            assert widget._pipeline._processor.look_back._size + widget._viewer.tap.hold.size <= 4_500_000
            assert widget._viewer.tap.look_back_extent().length >= 60_000


def test_with_no_look_back_a_frozen_waterfall_still_scrolls():
    with FosphorWidget(sample_rate=RATE, look_back_s=0, waterfall_span_s=2, device="fftw") as widget:
        widget.push(stream())
        with pytest.raises(InputError, match="--look-back"):
            widget.configure(time_range=(1, 2))
        composed(widget)
        keys(widget, "pagedown", "pagedown")
        scene = composed(widget)
        assert scene.sample_at(scene.time.rect.y) / RATE == pytest.approx(6, abs=0.03)
        assert "Older than the look-back" in texts(scene) and "-3.0 s" in texts(scene)


def test_beyond_the_look_back_the_frozen_waterfall_takes_over():
    with FosphorWidget(sample_rate=RATE, look_back_s=2, waterfall_span_s=1, device="fftw") as widget:
        for block in np.split(stream(), 80):
            widget.push(block)
            widget.wait()
        keys(widget, "space")
        for key, is_examined in [
            ("pagedown", True),
            ("pagedown", False),
            ("pagedown", False),
            ("pageup", False),
            ("pageup", True),
        ]:
            composed(widget)
            keys(widget, key)
            assert composed(widget).examined.active == is_examined


@pytest.mark.parametrize("pieces", [1, 300])
@pytest.mark.parametrize("kind", ["pushed", "file"])
def test_a_single_shot_has_its_event_in_the_middle(tmp_path, pieces, kind):
    events, samples = [], stream()
    samples.tofile(path := tmp_path / "x.cf32")
    options = {"trigger": Trigger(level_db=-30, single=True), "on_event": events.append, "waterfall_span_s": 0.2}
    if kind == "file":
        options |= {"source": path, "loop": False, "speed": np.inf if pieces == 1 else 20}
    with FosphorWidget(sample_rate=RATE, device="fftw", **options) as widget:
        for block in np.array_split(samples, pieces) if kind == "pushed" else ():
            widget.push(block)
            widget._pipeline.drain()
        scene, (event,) = composed(widget), events
        middle_s = (event.start_sample + event.stop_sample) / 2 / RATE
        assert widget.options["frozen"] and middle_s == pytest.approx(5.01, abs=0.003)
        assert widget.options["time_range"] == pytest.approx((middle_s - 0.1, middle_s + 0.1), abs=1e-4)
        assert y_of(widget, middle_s) == pytest.approx(scene.time.rect.y + scene.time.rect.height / 2, abs=0.1)
        assert (scene.frame.spectra, widget.summary().samples, widget.position_s) == (75, 800_000, event.time_s)
        if kind == "file":
            widget.configure(paused=True)
            keys(widget, "space")
            assert widget.position_s == event.stop_sample / RATE


def test_one_key_makes_the_view_the_span_filled_from_the_look_back_and_goes_back(device):
    samples, events = stream(4, 3), []
    watching = {"trigger": Trigger(level_db=-30), "on_event": events.append}
    with FosphorWidget(sample_rate=RATE, frequency_range=(20e3, 30e3), device=device, **watching) as widget:
        widget.push(samples[:350_000])
        composed(widget)
        keys(widget, "Z")
        widget.push(samples[350_000:])
        assert (widget.options["span"], widget.options["frequency_range"]) == ((20e3, 30e3), None)
        assert_same_totals(
            widget.summary(), wanted := analyze(samples, sample_rate=RATE, span=(20e3, 30e3), device=device)
        )
        np.testing.assert_allclose(composed(widget).trace_db("max"), wanted.max_db, atol=1e-3)
        assert "Span 10 kHz" in shown(widget)
        keys(widget, "Z")
        assert_same_totals(widget.summary(), analyze(samples, device=device))
    assert len(events) == 1


def test_lost_samples_are_a_hole_not_a_join():
    with FosphorWidget(sample_rate=RATE, device="fftw") as widget:
        widget.push(oracle.tone(20_000, 0.1234))
        widget._pipeline._inlet._position += 30_001  # as a source's loss leaves it
        widget._pipeline._inlet.forget_format()
        widget.push(oracle.tone(20_000, 0.1234))
        widget.configure(time_range=(0.1, 0.6))
        frame = composed(widget).frame
        assert frame.rows.covered == ((10_000, 20_000), (50_001, 60_000))
        assert np.median(frame.traces_db[2]) < -120
        lit = composed(widget).examined.whole.powers.max(axis=0) > 0
        assert lit.mean() == pytest.approx(4 / 7, abs=0.002)


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_new_fft_while_examining_leaves_the_totals_until_the_picture_runs_on(by_hand):
    samples = stream()
    with FosphorWidget(sample_rate=RATE, device="fftw") as widget:
        widget.push(samples[:600_000])
        if by_hand:
            keys(widget, "space")
            for button in ("fft_size", ("fft_size", 256)):
                click_on(widget, button)
        else:
            widget.configure(time_range=(4, 6), fft_size=256)
        widget.push(samples[600_000:])
        assert composed(widget).frame.axis.fft_size == 256
        assert_same_totals(widget.summary(), analyze(samples, device="fftw"))
        widget.configure(frozen=False)
        widget.push(samples[:9000])
        assert_same_totals(
            widget.summary(),
            replace(
                analyze(samples[:9000], fft_size=256, device="fftw"), row_start_sample=widget.summary().row_start_sample
            ),
        )


def test_a_shot_whose_second_half_never_comes_still_gets_its_timeline():
    with FosphorWidget(sample_rate=RATE, trigger=Trigger(level_db=-30, single=True), device="fftw") as widget:
        widget.push(stream(6))
        assert "ough" not in shown(widget) and composed(widget).examined.whole.exact == 1


def test_a_closed_widget_lets_go_of_its_frozen_samples():
    with FosphorWidget(sample_rate=1e6, device="fftw") as widget:
        widget.push(oracle.noise(100_000))
        widget.configure(time_range=(0.01, 0.02))
        composed(widget)
        held = weakref.ref(widget._viewer.examination.recording)
    gc.collect()
    assert held() is None
