"""The recordings of detected events."""

import json
from pathlib import Path

import numpy as np
import pytest
import sigmf
from planting import SIZE, Band, Burst
from support import cli

import fosphorpy


@pytest.fixture(scope="module")
def band():
    """Two carriers, two bursts at once, and a long train of pulses."""
    band = Band(2600, slope_db=0)
    band.add_carrier(-400), band.add_carrier(400)
    band.add(Burst(1500, 20, -100, 40, 30)), band.add(Burst(1500, 20, 100, 0, 20))
    band.add(Burst(600, 1900, 250, 0, 30), np.repeat(np.arange(100) % 2 == 0, 20 * SIZE))
    return band


def recorded(band, folder, *more):
    job = "--format", "cf32", "--rate", SIZE, "--detect", "--merge-gap", 30, "--no-window", "--device", "fftw"
    result = cli(
        *job, "--record", folder, "--pre", 3, "--post", 2, "--events", "-", *more, input=band.samples.tobytes()
    )
    return sorted(map(json.loads, result.stdout.splitlines()), key=lambda event: event["peak_hz"])


def opened(event):
    """Its samples, the first one's place in the input, and its metadata."""
    path = Path(event["recording"])
    sigmf.fromfile(path).validate()
    meta = json.loads(path.read_text())
    (capture,) = meta["captures"]
    return np.fromfile(path.with_suffix(".sigmf-data"), np.complex64), capture["core:global_index"], meta


def test_each_event_names_a_recording_that_has_all_of_it(band, tmp_path):
    events = recorded(band, tmp_path)
    assert len(events) == 5 and events[0]["recording"] == events[4]["recording"]
    assert {event["recording"] for event in events} == set(map(str, tmp_path.glob("*.sigmf-meta")))
    assert len(list(tmp_path.iterdir())) == 8
    for event in events:
        samples, first, meta = opened(event)
        assert first == max(0, event["start_sample"] - 3 * SIZE)
        np.testing.assert_array_equal(samples, band.samples[first : event["stop_sample"] + 2 * SIZE])
        assert event["snr_db"] in [note["fosphorpy:snr_db"] for note in meta["annotations"]]


@pytest.mark.parametrize("span", [(), ("--span", "-200:200", "--fft-size", 512)], ids=["whole", "span"])
def test_a_band_recording_has_only_its_signal_at_its_true_level_and_time(band, tmp_path, span):
    events = recorded(band, tmp_path, "--record-band", *span)
    assert len({event["recording"] for event in events}) == len(events) == (2 if span else 5)
    for event in events:
        samples, first, meta = opened(event)
        rate, center = meta["global"]["core:sample_rate"], meta["captures"][0]["core:frequency"]
        assert (
            center - rate / 2 < event["low_hz"]
            and event["high_hz"] < center + rate / 2
            and rate < 100
            and len(samples) >= 2000
        )
        start, stop = (round((event[end] - first) * rate / SIZE) for end in ("start_sample", "stop_sample"))
        if event["start_sample"] == 1500 * SIZE:
            assert start == pytest.approx(3 * rate, abs=1) and len(samples) == pytest.approx(stop + 2 * rate, abs=2)
            power = np.abs(samples) ** 2
            assert 10 * np.log10(power[start + int(rate) : stop - int(2 * rate)].mean()) == pytest.approx(
                event["power_db"], abs=0.6
            )
            assert power[: start - int(rate)].mean() < power.mean() / 20
    summary = fosphorpy.analyze(events[1 if span else 2]["recording"], fft_size=64, device="fftw")
    assert summary.peak(summary.frequency_hz[0], summary.frequency_hz[-1], trace="mean")[0] == pytest.approx(
        100, abs=0.3
    )


def test_an_event_beyond_the_limit_names_no_recording(band, tmp_path):
    events = recorded(band, tmp_path, "--record-limit", "10k")
    named = {event["recording"] for event in events}
    assert named == {None, *map(str, tmp_path.glob("*.sigmf-meta"))} and len(list(tmp_path.iterdir())) == 2


def test_nor_does_one_whose_band_gave_no_sample(band, tmp_path):
    events = recorded(band, tmp_path, "--record-band", "--record-limit", 2100)
    assert {event["recording"] for event in events} == {None} and not list(tmp_path.iterdir())


def test_a_signal_that_is_no_event_leaves_no_recording(tmp_path):
    band = Band(1900)
    band.add(Burst(600, 10, -200, 20, 20)), band.add(Burst(620, 1280, 200, 0, 30))
    (event,) = recorded(band, tmp_path, "--holdoff", 100)
    assert [str(path) for path in tmp_path.glob("*.sigmf-meta")] == [event["recording"]]


def test_a_band_run_is_reviewed_with_no_input_and_with_true_lengths(band, tmp_path):
    events = recorded(band, tmp_path / "night", "--record-band")
    (path := tmp_path / "night.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    with fosphorpy.FosphorWidget(review=path, device="fftw") as widget:
        assert widget._viewer.events.review.run_rate == pytest.approx(SIZE)
    assert cli("--review", path, "--png", tmp_path / "x.png", "--size", "400x300", "--device", "fftw").returncode == 0


def test_events_are_not_appended_to_metadata_or_samples(tmp_path):
    for name, content in (("x.sigmf-meta", b"{}"), ("x.cf32", bytes(64))):
        (tmp_path / name).write_bytes(content)
        result = cli("--demo", "--no-window", "--detect", "--events", tmp_path / name)
        assert (
            result.returncode == 2 and "would spoil it" in result.stderr and (tmp_path / name).read_bytes() == content
        )


def test_a_band_needs_detection(tmp_path):
    result = cli("--demo", "--no-window", "--trigger-level", -20, "--record", tmp_path, "--record-band")
    assert result.returncode == 2 and "--record-band needs --detect" in result.stderr
