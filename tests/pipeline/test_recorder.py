"""Recordings, read back with the sigmf library."""

import collections
import json
import math
import os
import subprocess
import threading
from dataclasses import replace

import numpy as np
import oracle
import pytest
import sigmf
import support
import systems
from support import cli, quantised, read_all, until

from fosphorpy import FosphorWidget, Trigger
from fosphorpy.core import files
from fosphorpy.core.axis import Tuning
from fosphorpy.core.block import Block
from fosphorpy.core.encoding import Encoding
from fosphorpy.pipeline import writer
from fosphorpy.sources.containers.sigmf_writer import SigmfWriter

STARTS = (3000, 100_000, 130_000, 290_000)
JOB = "--no-window", "--rate", "1M", "--freq", "433M", "--device", "fftw"


@pytest.fixture
def stored():
    samples = oracle.noise(300_000, -30)
    for start in STARTS:
        samples[start : start + 4000] += oracle.tone(4000, 0.125, 0.4)
    return quantised(samples, "cu8")[0]


def recordings(folder, stored):
    """Each one's metadata, once it has validated and every capture has matched the input bit for bit."""
    found = []
    for path in sorted(
        folder.glob("*.sigmf-meta"), key=lambda path: json.loads(path.read_text())["captures"][0]["core:global_index"]
    ):
        sigmf.fromfile(path).validate()
        meta, data = json.loads(path.read_text()), np.fromfile(path.with_suffix(".sigmf-data"), np.uint8)
        starts = [2 * capture["core:sample_start"] for capture in meta["captures"]]
        for capture, part in zip(meta["captures"], np.split(data, starts[1:]), strict=True):
            np.testing.assert_array_equal(part, stored[2 * capture["core:global_index"] :][: len(part)])
        found.append(meta | {"samples": len(data) // 2, "path": path})
    return found


@pytest.mark.parametrize("piped", [False, True])
def test_each_event_is_saved_with_its_pre_and_post_roll(tmp_path, stored, piped):
    stored.tofile(path := tmp_path / "x.cu8")
    job = (
        *JOB,
        "--trigger-level",
        "-15",
        "--record",
        tmp_path / "out",
        "--events",
        "-",
        "--full-scale",
        "100",
        "--swap-iq",
    )
    result = cli(*job, "--format", "cu8", input=stored.tobytes()) if piped else cli(*job, path)
    i_first = stored.reshape(-1, 2)[:, ::-1].ravel()
    events, found = list(map(json.loads, result.stdout.splitlines())), recordings(tmp_path / "out", i_first)
    assert len(events) == len(found) == 4
    for event, meta in zip(events, found, strict=True):
        first, (note,) = max(0, event["start_sample"] - 10_000), meta["annotations"]
        assert meta["captures"][0]["core:global_index"] == first
        assert meta["samples"] == min(300_000, event["stop_sample"] + 50_000) - first
        assert (note["core:sample_start"] + first, note["core:freq_lower_edge"]) == (
            event["start_sample"],
            event["low_hz"],
        )
        assert ("core:datetime" in meta["captures"][0]) == piped
        info, samples, _ = read_all(meta["path"])
        np.testing.assert_array_equal(samples, read_all(path, full_scale=100, swap_iq=True)[1][first:][: len(samples)])
        assert (info.tuning.sample_rate, info.tuning.center_hz) == (1e6, 433e6)
    cli(*job, path)
    assert len(recordings(tmp_path / "out", i_first)) == 8


def test_the_limit_caps_the_total(tmp_path, stored):
    result = cli(
        *JOB,
        "--format",
        "cu8",
        "--trigger-level",
        "-15",
        "--record",
        tmp_path,
        "--record-limit",
        "200k",
        input=stored.tobytes(),
    )
    assert "limit is reached" in result.stderr
    assert len(recordings(tmp_path, stored)) == 2
    assert 190_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 200_000
    result = cli(*JOB, "--demo", "--trigger-level", "0", "--record", tmp_path, "--pre", "1h")
    assert (result.returncode, "1 GiB" in result.stderr) == (2, True)


def test_a_full_disk_leaves_everything_readable(tmp_path, stored):
    job = *JOB, "--format", "cu8", "--trigger-level", "-15", "--record", tmp_path
    result = cli(*job, input=stored.tobytes(), **systems.with_files_up_to(120_001))
    assert (result.returncode, "cut short" in result.stderr) == (1, True)
    assert [meta["samples"] == 60_000 for meta in recordings(tmp_path, stored)] == [False, True, True, False]


def test_a_kill_leaves_the_cut_recording_readable(tmp_path, stored):
    command = [*support.COMMAND, *JOB, "--format", "cu8", "--trigger-level", "-15", "--record", tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdin.write(stored[: 2 * 120_000].tobytes())
        process.stdin.flush()
        until(lambda: sum(path.stat().st_size > 60_000 for path in tmp_path.glob("*-data")) == 2)
        process.kill()
    whole, cut = recordings(tmp_path, stored)
    assert len(whole["annotations"]) == 1
    assert 30_000 < len(read_all(cut["path"])[1]) < 31_000


def test_a_slow_disk_holds_nothing_up_and_its_gap_is_marked(tmp_path, stored, monkeypatch, caplog):
    disk_ready, append = threading.Event(), SigmfWriter.append
    monkeypatch.setattr(writer, "BACKLOG_BYTES", 100_000)
    monkeypatch.setattr(SigmfWriter, "append", lambda self, block: disk_ready.wait() and append(self, block))
    with FosphorWidget(sample_rate=1e6, format="cu8", record=tmp_path, device="fftw") as widget:
        widget.handle("key", key="R")
        for number, block in enumerate(np.split(stored, 15)):
            if number >= 10:
                disk_ready.set()
                until(lambda: not widget._pipeline._processor.recorder._writer._backlog)
            widget.push(block)
            assert widget.summary().samples == 20_000 * (number + 1)
        widget.handle("key", key="R")
    (meta,) = recordings(tmp_path, stored)
    assert [capture["core:global_index"] for capture in meta["captures"]] == [0, 200_000]
    assert [block.dropped for block in read_all(meta["path"])[2] if block.dropped] == [160_000]
    assert "too slow" in caplog.text


def test_the_post_roll_outlasts_its_trigger(tmp_path, stored):
    with FosphorWidget(
        sample_rate=1e6, format="cu8", record=tmp_path, trigger=Trigger(level_db=-15), device="fftw"
    ) as widget:
        widget.push(stored[:40_000])
        widget.summary()
        widget.configure(trigger=None)
        widget.push(stored[40_000:])
    (meta,) = recordings(tmp_path, stored)
    assert meta["samples"] == pytest.approx(57_000, abs=1024)


def test_a_recording_with_many_gaps_is_written_in_linear_time_and_is_always_whole(tmp_path, monkeypatch):
    dumps, written = json.dumps, []
    monkeypatch.setattr(json, "dumps", lambda *args, **more: written.append(dumps(*args, **more)) or written[-1])
    block = Block(np.zeros(128, np.uint8), Encoding.named("cu8"), Tuning(1e6), 0)
    recording = SigmfWriter(tmp_path, "x", block)
    for number in range(2500):
        recording.append(replace(block, position=100 * number))
    (path,) = tmp_path.glob("*.sigmf-meta")
    unfinished = json.loads(path.read_text())
    recording.close()
    assert sum(map(len, written)) < 1 << 20
    assert unfinished == json.loads(path.read_text())
    assert [capture["core:global_index"] for capture in unfinished["captures"]] == list(range(0, 250_000, 100))


@pytest.mark.parametrize("refusals", [3, math.inf])
def test_the_samples_go_on_while_a_scanner_holds_the_metadata(tmp_path, stored, monkeypatch, refusals):
    """On Windows, a file that another program has open cannot be renamed or replaced."""
    replace_file, tries = os.replace, collections.Counter()

    def replace_unless_held(source, target):
        tries[source] += 1
        if tries[source] <= refusals and str(target).endswith("-meta"):
            raise PermissionError(13, "The process cannot access the file because it is being used by another process")
        replace_file(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_held)
    monkeypatch.setattr(files, "_HELD_S", 0.2)
    block = Block(stored[:20_000], Encoding.named("cu8"), Tuning(1e6), 0)
    recording = SigmfWriter(tmp_path, "x", block)
    for position in (0, 10_000, 50_000):
        recording.append(replace(block, position=position))
    recording.close()
    data, meta = sorted(tmp_path.iterdir())
    assert data.read_bytes() == 3 * block.data.tobytes()
    assert [each["core:global_index"] for each in json.loads(meta.read_text())["captures"]] == [0, 50_000]
    assert max(tries.values()) > 3
