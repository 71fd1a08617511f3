"""Spans and RBWs with triggers, recordings, retunes and the command."""

import json

import numpy as np
import oracle
import pytest
from support import cli, read_all, write_visits

from fosphorpy import FosphorWidget, InputError, Summary, Trigger, analyze

TUNED = {"sample_rate": 1e6, "center_hz": 100e6}
SPAN = 100.15e6, 100.25e6


def two_bursts():
    """One in the span, and a stronger one outside it."""
    samples = oracle.noise(600_000, -60)
    samples[100_000:140_000] += oracle.tone(40_000, -0.2, 0.5) * np.hanning(40_000)
    samples[300_000:340_000] += oracle.tone(40_000, 0.21)
    return samples


def test_triggers_and_recordings_work_on_the_span(tmp_path, device):
    events, watching = [], {"trigger": Trigger(level_db=-30), "record": tmp_path, "pre_s": 0.02, "post_s": 0.03}
    with FosphorWidget(span=SPAN, on_event=events.append, device=device, **watching, **TUNED) as widget:
        for block in np.array_split(two_bursts(), 37):
            widget.push(block)
    (event,), (path,) = events, tmp_path.glob("*.sigmf-meta")
    assert 300_000 - 8192 < event.start_sample < 300_000 and 340_000 < event.stop_sample < 340_000 + 8192
    assert (event.peak_hz, event.time_s) == (pytest.approx(100.21e6, abs=122), event.start_sample / 1e6)
    assert event.low_hz < event.peak_hz < event.high_hz < event.low_hz + 2000
    info, samples, _ = read_all(path)
    first = json.loads(path.read_text())["captures"][0]["core:global_index"]
    assert (info.encoding.name, info.tuning.sample_rate, info.tuning.center_hz) == ("cf32", 125e3, 100.2e6)
    assert (first, first + 8 * len(samples)) == (event.start_sample - 20_000, event.stop_sample + 30_000)
    assert info.annotations[0][:2] == (2500, (event.stop_sample - first) // 8)
    wanted = oracle.down_converted(two_bursts(), 0.2, 0.1, 8)[first // 8 :][: len(samples)]
    assert np.abs(samples - wanted)[(302_000 - first) // 8 : (338_000 - first) // 8].max() < 5e-4


def test_a_recording_of_a_span_outlasts_a_clear_and_a_new_fft(tmp_path):
    with FosphorWidget(span=SPAN, record=tmp_path, device="fftw", **TUNED) as widget:
        widget.handle("key", key="R")
        for number, block in enumerate(np.split(oracle.tone(90_000, 0.2), 3)):
            widget.push(block)
            widget.configure(fft_size=256) if number else widget.clear()
    (path,) = tmp_path.glob("*.sigmf-meta")
    assert len(json.loads(path.read_text())["captures"]) == 1
    np.testing.assert_allclose(read_all(path)[1], 0.1, atol=1e-5)


def test_a_learnt_mask_works_on_the_span():
    events = []
    analyze(
        two_bursts(),
        span=SPAN,
        trigger=Trigger(margin_db=12, learn_s=0.2),
        on_event=events.append,
        device="fftw",
        **TUNED,
    )
    assert [round(event.peak_hz, -3) for event in events] == [100.21e6]


def test_the_rbw_follows_the_rate_and_the_span_and_can_be_given_back():
    with FosphorWidget(rbw_hz=1000, device="fftw", **TUNED) as widget:
        for change, size in (({}, 2048), ({"span": SPAN}, 256), ({"span": None, "sample_rate": 2e6}, 4096)):
            widget.configure(**change)
            widget.configure(**widget.options)
            widget.push(oracle.scene(30_000))
            assert widget.options["fft_size"] == widget.summary().fft_size == size
            assert 500 < widget.summary().rbw_hz <= 1000
        with pytest.raises(InputError, match="not both"):
            widget.configure(rbw_hz=1000, fft_size=64)
        widget.configure(fft_size=64)
        assert (widget.options["rbw_hz"], widget.options["fft_size"]) == (None, 64)


def test_a_retune_keeps_the_span_and_says_when_it_has_left_it():
    with FosphorWidget(span=SPAN, device="fftw", **TUNED) as widget:
        widget.configure(center_hz=100.3e6)
        widget.push(oracle.tone(30_000, -0.1))
        assert widget.summary().peak() == pytest.approx((100.2e6, -20), abs=0.1)
        widget.configure(center_hz=200e6)
        widget.push(oracle.tone(30_000, 0.2))
        with pytest.raises(InputError, match="outside"):
            widget.summary()
        assert widget._pipeline.status().outside_span


def test_a_span_picks_the_tuning_that_holds_it(tmp_path):
    path = write_visits(tmp_path / "x", (50e6, oracle.tone(30_000, 0.2, 0.5)), (100e6, oracle.tone(30_000, 0.2)))
    assert analyze(path, span=SPAN, device="fftw").peak() == pytest.approx((100.2e6, -20), abs=0.1)
    with pytest.raises(InputError, match=r"49\.5 MHz to 50\.5 MHz"):
        analyze(path, span=SPAN, tuning=0, device="fftw")


@pytest.mark.parametrize("piped", [False, True])
def test_the_command_takes_a_span_and_an_rbw(tmp_path, piped):
    two_bursts().tofile(path := tmp_path / "x.cf32")
    flags = "--rate 1M --freq 100M --span 100.15M:100.25M --rbw 300 --measure 100.2M:100.22M --json --device fftw"
    outputs = "--export", tmp_path / "x.npz", "--png", tmp_path / "x.png"
    result = cli(*flags.split(), *outputs, input=path.read_bytes()) if piped else cli(path, *flags.split(), *outputs)
    assert json.loads(result.stdout)["peak_hz"] == pytest.approx(100.21e6, abs=5)
    summary = Summary.load(tmp_path / "x.npz")
    assert (summary.fft_size, summary.samples, len(summary.frequency_hz)) == (1024, 600_000, 819)


@pytest.mark.parametrize(
    ("options", "words", "works"),
    [
        ({"span": (0, 1e5)}, r"within the band, 99\.5 MHz to 100\.5 MHz", None),
        ({"span": (100.4e6, 100.6e6)}, "within the band", None),
        ({"span": (100e6, 100e6 + 1e-3)}, "at least 10 mHz", None),
        ({"rbw_hz": 1}, "no wider than 13 kHz", None),
        ({"rbw_hz": 100}, r"needs 32\.77 ms, and it has 20 ms; try --rbw 123$", {"rbw_hz": 123}),
        ({"span": (100e6, 100.01e6)}, "try --fft-size 128", {"span": (100e6, 100.01e6), "fft_size": 128}),
        ({"rbw_hz": 1e4, "fft_size": 256}, "not both", None),
        ({"rbw_hz": 1e4, "sample_rate": None}, "needs the sample rate", None),
    ],
)
def test_what_cannot_be_had_is_refused_with_what_would_work(options, words, works):
    with pytest.raises(InputError, match=words):
        analyze(oracle.scene(20_000), device="fftw", **(TUNED | options))
    if works:
        assert analyze(oracle.scene(20_000), device="fftw", **TUNED, **works).spectra


def test_real_samples_have_no_negative_span():
    with (
        FosphorWidget(sample_rate=1e6, span=(-2e5, -1e5), device="fftw") as widget,
        pytest.raises(InputError, match="0 Hz to"),
    ):
        widget.push(np.zeros(100))
