"""--annotate, with the sigmf library as the judge."""

import errno
import hashlib
import json
import shutil
import subprocess
import wave
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sigmf
from peers import serving
from support import COMMAND, HEADLESS, burst, quantised, read_all, until, write_sigmf

from fosphorpy import Event
from fosphorpy.cli import annotator
from fosphorpy.core.options import Input
from fosphorpy.sources.containers import sigmf_annotations
from fosphorpy.sources.opening import open_source

pytestmark = pytest.mark.filterwarnings("error:Found undeclared extensions")
TRIGGER = "--no-window", "--trigger-level", "-30"
SAMPLES = np.tile(burst(), 3)
EVENT = Event(
    start_sample=0, stop_sample=9, peak_hz=2.5, peak_db=-3, low_hz=2, high_hz=3, time_s=0, utc=None, trigger="detect"
)


def pair(name="x", samples=SAMPLES, captures=({"sample_start": 0, "frequency": 1e8},), **more):
    return write_sigmf(Path(name), samples.tobytes(), "cf32_le", captures, **more)


def validated(path):
    root = json.loads(Path(path).read_bytes())
    sigmf.validate.validate(root)
    return root


def annotate(command, source, target, *more):
    """The events, and the metadata afterwards."""
    result = command(source, *TRIGGER, "--annotate", target, "--events", "-", *more)
    assert result.status == 0, result.err
    return [Event(**json.loads(line)) for line in result.out.splitlines()], validated(target)


def boxes(annotations, offset=0):
    keys = "core:sample_count", "core:freq_lower_edge", "core:freq_upper_edge"
    return [(each["core:sample_start"] - offset, *map(each.get, keys)) for each in annotations]


def boxes_of(events):
    return [(each.start_sample, each.stop_sample - each.start_sample, each.low_hz, each.high_hz) for each in events]


def test_the_inputs_own_metadata_keeps_all_it_had_and_gains_nothing_twice(command):
    theirs = [{"core:sample_start": start, "core:comment": "naïve \x1b", "lab:x": [1, {}]} for start in (20_000, 5)]
    path = pair(annotations=theirs, extensions=[{"name": "lab", "version": "1.0.0", "optional": True}])
    before = json.loads(path.read_text())
    before["global"]["lab:big"] = 2**70
    path.write_text(json.dumps(before, ensure_ascii=False), "utf-8")
    events, after = annotate(command, path, path)
    ours = [each for each in after["annotations"] if each not in theirs]
    assert (len(events), len(after["annotations"]), boxes(ours)) == (3, 5, boxes_of(events))
    assert after["global"]["core:extensions"].pop()["name"] == "fosphorpy"
    assert (after["global"], after["captures"]) == (before["global"], before["captures"])
    assert sigmf.fromfile(path).sample_count == len(SAMPLES)
    written = path.stat()
    again = command(path, *TRIGGER, "--annotate", path)
    assert (again.out, path.stat().st_mtime_ns) == ("", written.st_mtime_ns)
    assert "added 0 annotations to x.sigmf-meta; it had 3 already" in again.err


def test_a_real_recordings_copy_keeps_its_authors_annotations(command, recordings):
    original = recordings / "V16-beacon-NB-IoT-uplink.sigmf-meta"
    shutil.copyfile(original, "copy.sigmf-meta")
    events, after = annotate(command, original, "copy.sigmf-meta", "--trigger-level", "-45")
    theirs = json.loads(original.read_bytes())["annotations"]
    assert events
    assert [each for each in after["annotations"] if "fosphorpy:peak_db" not in each] == theirs


@pytest.mark.parametrize(("first_capture", "first_note", "base"), [(10**6, 10**6, 10**6), (0, None, 10**6), (0, 7, 0)])
def test_places_follow_the_offset_the_start_a_span_and_each_capture(command, first_capture, first_note, base):
    captures = [{"sample_start": first_capture + n, "frequency": hz} for n, hz in ((0, 1e8), (18_000, 100.05e6))]
    notes = [] if first_note is None else [{"core:sample_start": first_note}]
    path = pair(captures=captures, annotations=notes, offset=10**6)
    events, after = annotate(command, path, path, "--start", "9ms", "--span", "100.2M:100.35M", "--fft-size", "64")
    assert [(each.start_sample // 9000, round(each.peak_hz, -4)) for each in events] == [(1, 100.25e6), (2, 100.3e6)]
    assert boxes(after["annotations"][len(notes) :], base) == boxes_of(events)
    assert [each.start_sample for each in read_all(path)[0].annotations[-2:]] == [each.start_sample for each in events]


def test_frequencies_follow_the_files_axis_and_are_left_out_unless_in_hz(command):
    wanted = boxes(annotate(command, pair("a"), "a.sigmf-meta")[1]["annotations"])
    assert (
        boxes(annotate(command, pair("b"), "b.sigmf-meta", "--freq", "1G", "--rate", "2M")[1]["annotations"]) == wanted
    )
    SAMPLES.tofile("c.cf32")
    assert boxes(annotate(command, "c.cf32", "c.sigmf-meta")[1]["annotations"]) == [
        (*box[:2], None, None) for box in wanted
    ]


def test_a_raw_file_becomes_a_dataset_that_opens_as_it_did(command):
    quantised(SAMPLES, "cu8")[0].tofile(name := "g_433.92M_250k.cu8")
    before = read_all(name, swap_iq=True)[1]
    events, after = annotate(command, name, "g_433.92M_250k.sigmf-meta", "--swap-iq")
    found = sigmf.fromfile("g_433.92M_250k.sigmf-meta")
    assert (found.data_file.name, found.sample_count, found.get_global_field("core:sample_rate")) == (
        name,
        27_000,
        250e3,
    )
    assert (after["captures"][0]["core:frequency"], boxes(after["annotations"])) == (433.92e6, boxes_of(events))
    np.testing.assert_array_equal(read_all("g_433.92M_250k.sigmf-meta")[1], before)
    assert annotate(command, name, "g_433.92M_250k.sigmf-meta", "--swap-iq") == (events, after)
    del found  # it maps the file, which Windows then lets no one replace
    quantised(SAMPLES[::-1].copy(), "cu8")[0].tofile(name)
    assert "a file with other content" in command(name, *TRIGGER, "--annotate", "g_433.92M_250k.sigmf-meta").err


def test_a_wav_file_becomes_a_dataset_with_a_header(command):
    stored, worth = quantised(SAMPLES, "cs16")
    with wave.open("x.wav", "wb") as file:
        file.setparams((2, 2, 48_000, 0, "NONE", ""))
        file.writeframes(stored.tobytes())
    assert len(annotate(command, "x.wav", "notes.sigmf-meta")[1]["annotations"]) == 3
    np.testing.assert_allclose(sigmf.fromfile("notes.sigmf-meta").read_samples(), worth)


def test_new_metadata_for_a_pair_names_its_samples_only_from_beside_them(command):
    path = pair(author="someone", captures=[{"sample_start": 50, "frequency": 1e8}], offset=50)
    Path("far").mkdir()
    (events, near), (_, far) = (annotate(command, path, name) for name in ("n.sigmf-meta", "far/n.sigmf-meta"))
    assert (near["global"].pop("core:dataset"), far["global"].pop("core:metadata_only")) == ("x.sigmf-data", True)
    assert (near, near["global"]["core:author"], boxes(near["annotations"], 50)) == (far, "someone", boxes_of(events))


def test_each_channel_gets_its_own_annotations(command):
    path = pair(samples=np.repeat(SAMPLES, 2), num_channels=2)
    annotate(command, path, path)
    after = annotate(command, path, path, "--channel", "1")[1]
    assert [each["fosphorpy:channel"] for each in after["annotations"]] == [0, 1] * 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"global": {', "not valid JSON"),
        (b"", "not valid JSON"),
        (b'{"global": {"core:datatype": "cf32_le", "core:author": "\xe9"}}', "not valid JSON"),
        (b"[]", "not SigMF"),
        ({"annotations": [1]}, "not a list of objects"),
        ({"annotations": [{"core:sample_start": "soon"}]}, "must be a count"),
        ({"annotations": [{"core:sample_start": 10**6}]}, "past the input's end"),
        ({"captures": [{"core:frequency": 2e8}]}, "their centre is 200000000, not 100000000"),
        ({"global": {"core:datatype": "ci16_le"}}, "they are cs16, not cf32"),
        ({"global": {"core:datatype": "cf32_le", "core:sample_rate": 5}}, "their rate is 5"),
        ({"global": {"core:datatype": "cf32_le", "core:dataset": "gone.cf32"}}, "those in gone.cf32"),
        ({"global": {"core:datatype": "cf32_le", "core:sha512": hashlib.sha512().hexdigest()}}, "core:sha512"),
    ],
)
def test_a_file_that_is_broken_or_about_other_samples_is_refused_untouched(command, content, message):
    if isinstance(content, dict):
        content = json.dumps({"global": {"core:datatype": "cf32_le"}} | content).encode()
    Path("y.sigmf-meta").write_bytes(content)
    result = command(pair(), *TRIGGER, "--annotate", "y.sigmf-meta", "--events", "e.jsonl")
    assert (result.status, result.err.count("\n"), message in result.err) == (2, 1, True), result.err
    assert (Path("y.sigmf-meta").read_bytes(), Path("e.jsonl").exists()) == (content, False)


def test_wrong_names_and_a_missing_trigger_are_refused(command):
    path, other = pair(), pair("other", SAMPLES[::-1])
    assert "those in other.sigmf-data" in command(path, *TRIGGER, "--annotate", other).err
    other.unlink()
    assert "would describe other.sigmf-data" in command(path, *TRIGGER, "--annotate", other).err
    assert "must end in .sigmf-meta" in command(path, *TRIGGER, "--annotate", "x.sigmf-data").err
    assert "two outputs" in command(path, *TRIGGER, "--annotate", "n.sigmf-meta", "--events", "n.sigmf-meta").err
    assert "--annotate needs a trigger" in command(path, "--annotate", path).err
    assert sorted(each.name for each in Path().iterdir()) == ["other.sigmf-data", "x.sigmf-data", "x.sigmf-meta"]


def test_a_full_disk_leaves_the_file_as_it_was(command, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = (path := pair()).read_bytes()
    monkeypatch.setattr("fosphorpy.core.files.os.fsync", full)
    result = command(path, *TRIGGER, "--annotate", path)
    assert (result.status, path.read_bytes(), len(list(Path().iterdir()))) == (1, before, 2)
    assert result.err.endswith("x.sigmf-meta: No space left on device\n")


def test_a_file_never_grows_too_large_to_open(command, monkeypatch):
    monkeypatch.setattr(sigmf_annotations, "MAX_METADATA_BYTES", 800)
    result = command(path := pair(), *TRIGGER, "--annotate", path)
    assert (result.status, len(validated(path)["annotations"]), path.stat().st_size <= 800) == (1, 2, True)
    assert "is full, so it lacks 1 event" in result.err


def test_many_events_in_any_order_are_sorted(tmp_path):
    path = pair(tmp_path / "x")
    found = replace(EVENT, low_hz=433918828.125, high_hz=433921171.875, power_db=-30.25, snr_db=12.5)
    with closing(open_source(path, Input())) as source, annotator.annotating(path, source, Input()) as take:
        for start in np.random.default_rng(1).permutation(10_000).tolist():
            take(Event(**vars(found) | {"start_sample": start, "stop_sample": start + 5000}))
    annotations = json.loads(path.read_bytes())["annotations"]
    assert [each["core:sample_start"] for each in annotations] == list(range(10_000))
    assert (annotations[0]["fosphorpy:power_db"], annotations[0]["fosphorpy:snr_db"]) == (-30.25, 12.5)


def test_what_another_program_adds_during_the_run_is_kept(tmp_path):
    path, theirs = pair(tmp_path / "x"), {"core:sample_start": 5, "core:label": "theirs"}
    with closing(open_source(path, Input())) as source, annotator.annotating(path, source, Input()) as take:
        pair(tmp_path / "x", annotations=[theirs])
        take(EVENT)
    ours, kept = validated(path)["annotations"]
    assert (ours["core:label"], "fosphorpy:snr_db" in ours, kept) == ("detect trigger", False, theirs)


def test_a_live_run_that_is_killed_has_written_its_events(command):
    def talk(client):
        client.sendall(SAMPLES.tobytes())
        client.recv(1)

    path = Path("live.sigmf-meta")
    with serving(talk) as port:
        words = [f"tcp://127.0.0.1:{port}", "--rate", "1M", "--freq", "100M", *TRIGGER, "--annotate", str(path)]
        with subprocess.Popen([*COMMAND, *words, "--device", "fftw"], env=HEADLESS) as process:
            try:
                until(lambda: path.exists() and path.read_text().count("level trigger") == 3)
            finally:
                process.kill()
        assert "counts its samples anew" in command(*words).err
    after = validated(path)
    assert boxes(after["annotations"]) == boxes_of(annotate(command, pair(), "x.sigmf-meta")[0])
    assert (after["global"]["core:metadata_only"], after["annotations"][0]["fosphorpy:utc"][-1]) == (True, "Z")


def test_detected_events_are_annotated_with_no_window_asked_for(command, tmp_path):
    path = pair(tmp_path / "x")
    command(path, "--detect", "--annotate", path)
    notes = validated(path)["annotations"]
    assert [note["core:label"] for note in notes] == 3 * ["detect trigger"]
    assert all(note["fosphorpy:snr_db"] > 20 and note["fosphorpy:power_db"] < 0 for note in notes)
