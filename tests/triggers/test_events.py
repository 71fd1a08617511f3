"""Triggers and their events."""

import json

import numpy as np
import oracle
import pytest
from support import cli, until

from fosphorpy import Analyzer, FosphorWidget, InputError, Trigger, analyze
from fosphorpy.triggers.maskfile import read_mask, write_mask

RATE = 1e6


def events_of(samples, trigger, device="fftw", blocks=1, **options):
    events = []
    with Analyzer(sample_rate=RATE, trigger=trigger, on_event=events.append, device=device, **options) as analyzer:
        for block in np.array_split(samples, blocks):
            analyzer.feed(block)
    return events


def with_bursts(count, *bursts):
    samples = oracle.noise(count, -60)
    for start, length, hz in bursts:
        samples[start : start + length] += oracle.tone(length, hz / RATE)
    return samples


def test_a_thousand_bursts_of_the_intercept_time(opencl):
    rng, length = np.random.default_rng(5), 1024 + 256 - 1
    starts, hz = 5000 * np.arange(1000) + rng.integers(1100, 2600, 1000), rng.uniform(-4.8e5, 4.8e5, 1000)
    mask = Trigger(mask=[(-5e5, -50), (0, -40), (5e5, -46)])
    levels = np.interp(hz, *np.array(mask.mask).T) + 3
    quiet = oracle.noise(5_002_000, -45)
    samples = quiet.copy()
    for start, frequency, level in zip(starts, hz, levels, strict=True):
        samples[start : start + length] += oracle.tone(length, frequency / RATE, 10 ** (level / 20))
    assert events_of(quiet, mask, opencl.id) == []
    events = events_of(samples, mask, opencl.id)
    assert len(events) == 1000
    assert np.abs([e.start_sample for e in events] - starts).max() < 1024
    assert np.abs([e.stop_sample for e in events] - starts - length).max() < 1024
    assert np.abs([e.peak_hz for e in events] - hz).max() < RATE / 1024
    assert events_of(samples, mask, opencl.id, blocks=977) == events
    others = events_of(samples, mask, "fftw", blocks=13)
    np.testing.assert_allclose([e.peak_db for e in others], [e.peak_db for e in events], atol=0.021)
    # A level within the engines' accuracy of the mask may fall on either side.
    for one, other in zip(events, others, strict=True):
        if (one.start_sample, one.stop_sample) != (other.start_sample, other.stop_sample):
            near = oracle.spectra_db(samples[one.start_sample - 256 : one.stop_sample + 256])
            over = (near - np.interp((np.arange(1024) - 512) * RATE / 1024, *np.array(mask.mask).T)).max(axis=1)
            assert np.abs(over).min() < oracle.TOLERANCE_DB


@pytest.mark.parametrize("size", [64, 1024, 32768])
def test_an_event_is_what_float64_says(device, size):
    samples = with_bursts(12 * size, (3 * size, 4 * size, 125e3))
    over = oracle.spectra_db(samples, size, size // 4) > -33
    spectra, bins = np.flatnonzero(over.any(axis=1)), np.flatnonzero(over.any(axis=0))
    (event,) = events_of(samples, Trigger(level_db=-33), device, blocks=5, fft_size=size, center_hz=1e8)
    assert (event.start_sample, event.stop_sample) == (spectra[0] * size // 4, spectra[-1] * size // 4 + size)
    edges = 1e8 + (bins[[0, -1]] + [-0.5, 0.5] - size / 2) * RATE / size
    assert (event.low_hz, event.high_hz, event.peak_hz, event.peak_db) == pytest.approx(
        (*edges, 100.125e6, -20), abs=0.05
    )
    assert event.time_s == event.start_sample / RATE


def test_band_duration_holdoff_and_single_shot(device):
    samples = with_bursts(
        200_000, (10_000, 2000, 1e5), (30_000, 9000, -1e5), (45_000, 2000, 1e5), (190_000, 10_000, 1e5)
    )

    def starts(**rules):
        return [
            round(e.start_sample, -3) for e in events_of(samples, Trigger(level_db=-26, **rules), device, blocks=31)
        ]

    assert starts() == [10_000, 30_000, 45_000, 190_000]
    assert starts(band=(0, 2e5)) == [10_000, 45_000, 190_000]
    assert starts(min_duration_s=0.005) == [30_000, 190_000]
    assert starts(holdoff_s=0.0225) == [10_000, 35_000, 190_000]
    assert starts(single=True) == [10_000]
    with pytest.raises(InputError, match="outside the spectrum"):
        starts(band=(433e6, 434e6))


def test_a_learnt_mask_ignores_what_was_there(device):
    samples = with_bursts(400_000, (0, 400_000, 2e5), (300_000, 3000, -3e5))
    found = [events_of(samples, Trigger(margin_db=6, learn_s=0.2), device, blocks) for blocks in (1, 57)]
    assert found[0] == found[1]
    assert [round(e.start_sample, -4) for e in found[0]] == [300_000]


def test_density_finds_a_signal_under_another(device):
    """Strong noise comes and goes. A carrier 20 dB under it, which no mask could catch, is on for a while."""
    samples = oracle.noise(2_000_000, -70) + oracle.noise(2_000_000, -3, 2) * (np.arange(2_000_000) // 5000 % 2)
    samples[800_000:1_200_000] += oracle.tone(400_000, 0.25, 10 ** (-50 / 20))
    trigger = Trigger(density=0.2, band=(249.9e3, 250.1e3), levels_db=(-51, -49), dwell_s=0.05)
    found = [events_of(samples.astype(np.complex64), trigger, device, blocks) for blocks in (1, 201)]
    assert found[0] == found[1]
    (event,) = found[0]
    assert (event.start_sample, event.stop_sample) == pytest.approx((800_000, 1_200_000), abs=50_000)


def test_callbacks_may_use_the_widget_and_see_the_right_tuning():
    seen = []

    def on_event(event):
        assert widget.summary().spectra
        widget.configure(fft_size=512)
        seen.append(event.peak_hz)

    trigger = Trigger(level_db=-30, band=(100.09e6, 100.11e6))
    with FosphorWidget(sample_rate=RATE, center_hz=100e6, trigger=trigger, on_event=on_event, device="fftw") as widget:
        for center_hz in (100e6, 100.2e6):
            widget.configure(center_hz=center_hz)
            widget.push(with_bursts(50_000, (9000, 4000, 1e5), (30_000, 4000, -1e5)))
            widget.snapshot(400, 300)
    assert seen == pytest.approx([100.1e6] * 2, abs=2000)


def test_events_fire_on_a_loops_first_pass_only_and_single_shot_freezes(tmp_path):
    with_bursts(50_000, (9000, 4000, 1e5)).tofile(path := tmp_path / "x.cf32")
    for single in (False, True):
        events, trigger = [], Trigger(level_db=-30, single=single)
        with FosphorWidget(path, sample_rate=RATE, trigger=trigger, on_event=events.append, device="fftw") as widget:
            until(lambda widget=widget: widget._pipeline._processor.engine.samples > 200_000)
            assert (len(events), widget.options["frozen"]) == (1, single)
            widget.configure(trigger=Trigger(level_db=-31))
            until(lambda events=events: len(events) >= 2)


def test_the_event_log(tmp_path):
    with_bursts(50_000, (9000, 4000, 125e3)).tofile(path := tmp_path / "gqrx_20200102_030405_100000000_1000000_fc.raw")
    job = path, "--no-window", "--trigger-level", "-60dBm", "--level-offset", "-30", "--start", "5000samples"
    event = json.loads(cli(*job, "--events", "-").stdout)
    assert event["utc"] == f"2020-01-02T03:04:05.{event['start_sample']:06}Z"
    assert (event["peak_hz"], event["peak_db"], event["format_version"]) == pytest.approx((100.125e6, -50, 1), abs=0.02)
    for _ in range(2):
        cli(*job, "--events", tmp_path / "log")
    assert list(map(json.loads, (tmp_path / "log").read_text().splitlines())) == [event] * 2
    assert analyze(path, trigger=Trigger(level_db=0), device="fftw").spectra


CLEAN = ((433_000_000, -40.5), (433_920_000, -60), (434_500_000, -50.25))


@pytest.mark.parametrize(
    "text",
    [
        "433000000,-40.5\n433920000,-60\n434500000,-50.25",
        "\ufeffMy mask\r\n\r\nFrequenz (Hz);Pegel\r\n434500000;-50,25\r\n433000000;-40,5\r\n;\r\n433.920.000;-60\r\n",
        "Frequency (MHz),Limit\n433,-40.5\n433.92,-60\n434.5,-50.25\n",
        "Level\tFrequency\ndBFS\tkHz\n-40.5\t433000\n-60\t433920\n\u221250.25\t434500\n",
        '# note\n"433,000,000","-40,5"\n"433,920,000",-60\n"434,500,000","-50,25",\n',
        "433M -40.5dB\n4.3392e8   -60\n434.5MHz -50.25\n",
    ],
)
@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_masks_as_spreadsheets_save_them(tmp_path, text, codec):
    (tmp_path / "m.csv").write_bytes(text.lstrip("\ufeff" * (codec == "utf-16")).encode(codec))
    assert read_mask(tmp_path / "m.csv") == CLEAN
    write_mask(tmp_path / "m.csv", CLEAN)
    assert read_mask(tmp_path / "m.csv") == CLEAN


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("1000,-40\n2000,oops\n", "line 2: cannot read 'oops'"),
        ("1000,n/a\n2000,-40\n3000,-40\n", "line 1"),
        ("Hz,dB\n1000,\n2000,-40\n3000,-40\n", "line 2: has 1 values"),
        ("#N/A,-30\n2000,-40\n3000,-40\n", "line 1: cannot read '#N/A'"),
        ("1000,-40,5\n2000,-50,5\n", "line 1: has 3 values"),
        ("Hz;dB\n433.920;-40\n500;-50\n", "line 2.*decimals or thousands"),
        ("-40,433000000\n-50,434000000\n", "frequency comes first"),
        ("Hz,dB\n1000,-40\n", "from 2"),
        pytest.param("1" + " " * 130_000 + "x,-40\n2000,-40\n", "line 1", id="a long gap"),
        pytest.param("Hz," * 200_000 + "dB," * 200_000 + "\n1000,-40\n2000,-40\n", "several", id="many columns"),
    ],
)
def test_a_bad_mask_names_the_line_and_the_cause(tmp_path, text, complaint):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_mask(tmp_path / "m.csv")
