"""Files of events, as runs and accidents leave them."""

import json

import pytest
from support import ROOT

from fosphorpy import Event, InputError
from fosphorpy.triggers.eventfile import read_events

FIXTURES = ROOT / "tests" / "fixtures"
RELEASED = json.loads((FIXTURES / "v1.jsonl").read_text("utf-8"))


def line(**changes):
    return json.dumps(RELEASED | changes).encode()


def read(tmp_path, data):
    (path := tmp_path / "events.jsonl").write_bytes(data)
    return read_events(path)


def test_released_and_later_keys(tmp_path):
    (event,) = read_events(FIXTURES / "v1.jsonl")
    assert (event, event.power_db, event.recording) == (Event(**RELEASED), None, None)
    assert read(tmp_path, line(colour=[1], snr_db=12.5)) == [Event(**RELEASED, snr_db=12.5)]
    bare = {name: RELEASED[name] for name in list(RELEASED)[:6]}
    assert read(tmp_path, json.dumps(bare).encode()) == [Event(**bare, time_s=None, utc=None, trigger="")]


def test_a_kill_at_any_byte_loses_only_its_own_line(tmp_path, caplog):
    first, cut, next_run = (line(start_sample=start) for start in (1, 2, 3))
    for length in range(1, len(cut), 7):
        killed = b"\xef\xbb\xbf" + first + b"\r\n\r\n  \n" + cut[:length]
        assert [event.start_sample for event in read(tmp_path, killed)] == [1]
        assert [event.start_sample for event in read(tmp_path, killed + next_run + b"\n\0\0")] == [1, 3]
    assert "left out 1 event cut short, first at line 4" in caplog.text


def test_a_kill_just_before_the_newline_loses_nothing(tmp_path):
    assert [event.start_sample for event in read(tmp_path, line(start_sample=1) + line(start_sample=2))] == [1, 2]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ((FIXTURES / "v1.csv").read_bytes(), "not a file that --events wrote: line 1 is not a JSON object"),
        ((FIXTURES / "v1.npz").read_bytes(), "not a file that --events wrote"),
        ((FIXTURES / "v1.sigmf-meta").read_bytes(), "not a file that --events wrote"),
        (b"[" * 200_000, "not a file that --events wrote"),
        (b'{"channel_power_db": -3}', "line 1 has no start_sample"),
        (line()[:40], "has no whole event"),
        (line() + b"\n" + line(peak_db="loud"), "line 2 has a peak_db that is not a number"),
        (line(low_hz=float("nan")), "low_hz that is not a number"),
        (line(stop_sample=10**30), "stop_sample that is not a number in range"),
        (line(stop_sample=0), "ends before it begins"),
        (line(recording=7), "recording that is not text"),
        (line(format_version=2), "needs a newer fosphorpy"),
    ],
    ids=range(12),
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, data, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, data)
