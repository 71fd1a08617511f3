"""Joining and splitting events, with every trigger."""

import json
from itertools import pairwise

import numpy as np
import pytest
from planting import SIZE, Band, Burst
from support import cli

from fosphorpy import Analyzer, InputError, Trigger

KINDS = {
    "level": {"level_db": -55},
    "mask": {"mask": [(-500, -55), (500, -55)]},
    "density": {"density": 0.1, "levels_db": (-55, 0), "band": (90, 110), "dwell_s": 1},
    "detect": {"detect": True},
}
every_kind = pytest.mark.parametrize("kind", KINDS)


def events_of(band, kind, blocks=1, **more):
    events = []
    with Analyzer(
        sample_rate=SIZE, trigger=Trigger(**KINDS[kind], **more), on_event=events.append, device="fftw"
    ) as run:
        for block in np.array_split(band.samples, blocks):
            run.feed(block)
    return events


def times(events):
    return np.array([(event.start_sample, event.stop_sample) for event in events]) / SIZE


def keyed(starts, length=6, lengths=400):
    band = Band(lengths, slope_db=0)
    for start in starts:
        band.add(Burst(start, length, 100, 0, 30))
    return band


@every_kind
def test_pulses_within_the_gap_are_one_event(kind):
    band = keyed([20, 40, 60, 80, 200, 220, 370])
    assert len(events_of(band, kind)) == len(events_of(band, kind, merge_gap_s=10)) == 7
    for blocks in (1, 37):
        events = events_of(band, kind, blocks, merge_gap_s=16)
        np.testing.assert_allclose(times(events), [(20, 86), (200, 226), (370, 376)], atol=2)
    assert len(events_of(band, kind, merge_gap_s=16, min_duration_s=20)) == 2


@every_kind
def test_a_long_event_comes_in_pieces_that_meet(kind):
    band = keyed([30], 850, lengths=900)
    for blocks in (1, 37):
        events = events_of(band, kind, blocks, max_duration_s=100.3, min_duration_s=60)
        assert len(events) == 9 and all(first.stop_sample == second.start_sample for first, second in pairwise(events))
        assert {event.stop_sample - event.start_sample for event in events[:-1]} == {round(100.3 * SIZE)}
        assert abs(events[-1].stop_sample / SIZE - 880) < 2 and {event.peak_hz for event in events} == {100}
        assert np.ptp([event.power_db or event.peak_db for event in events]) < 0.5


@every_kind
def test_a_merged_train_is_split_too_and_loses_no_pulse(kind):
    starts = range(20, 360, 20)
    found = times(events_of(keyed(starts), kind, merge_gap_s=16, max_duration_s=110))
    assert 3 <= len(found) <= 4 and np.diff(found).max() <= 110
    assert all(((found[:, 0] < start + 3) & (start + 3 <= found[:, 1])).any() for start in starts)


@every_kind
def test_the_minimum_applies_to_the_whole_and_not_to_its_pieces(kind):
    events = events_of(keyed(range(20, 360, 30)), kind, merge_gap_s=30, min_duration_s=45, max_duration_s=50)
    assert len(events) == 6


def test_a_hold_off_drops_no_piece_of_a_detected_signal():
    assert len(events_of(keyed([0], 400), "detect", max_duration_s=100, holdoff_s=1)) == 4


def test_a_burst_does_not_wait_for_a_far_stronger_signal_that_follows_it():
    band, events = keyed([600], lengths=1000), []
    band.add(Burst(620, 380, 100, 0, 65))
    trigger = Trigger(detect=True, merge_gap_s=30)
    with Analyzer(sample_rate=SIZE, trigger=trigger, on_event=events.append, device="fftw") as analyzer:
        analyzer.feed(band.samples)
        np.testing.assert_allclose(times(events), [(600, 606)], atol=2)


def test_the_pieces_of_an_endless_event_come_while_it_lasts():
    band, events = keyed([0], 900, lengths=900), []
    trigger = Trigger(detect=True, max_duration_s=200)
    with Analyzer(sample_rate=SIZE, trigger=trigger, on_event=events.append, device="fftw") as analyzer:
        analyzer.feed(band.samples)
        assert len(events) == 4


def test_detected_pulses_join_only_those_on_their_own_frequency():
    band = keyed([20, 40, 60])
    band.add_carrier(-300)
    for start in (30, 50):
        band.add(Burst(start, 6, -300, 80, 25))
    events = sorted(events_of(band, "detect", merge_gap_s=16), key=lambda event: event.start_sample)
    np.testing.assert_allclose(times(events), [(0, 400), (20, 66), (30, 56)], atol=2)
    assert events[1].power_db == pytest.approx(10 * np.log10(band.power(Burst(0, 0, 100, 0, 30))), abs=0.5)


def test_a_real_remote_control_is_one_event(recordings):
    job = recordings / "Q5.C16", "--no-window", "--trigger-level", "-20", "--device", "fftw"
    pulses, (whole,) = (
        [*map(json.loads, cli(*job, *more).stdout.splitlines())] for more in ([], ["--merge-gap", "20ms"])
    )
    assert len(pulses) == 36 and whole["peak_db"] == max(pulse["peak_db"] for pulse in pulses)
    assert (whole["start_sample"], whole["stop_sample"]) == (pulses[0]["start_sample"], pulses[-1]["stop_sample"])
    assert whole["power_db"] is whole["snr_db"] is whole["recording"] is None


def test_lengths_that_exclude_each_other_and_two_kinds_are_refused():
    with pytest.raises(InputError, match="less than the minimum"):
        Trigger(detect=True, min_duration_s=2, max_duration_s=1)
    with pytest.raises(InputError, match="exactly one"):
        Trigger(detect=True, level_db=-20)
