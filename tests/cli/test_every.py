"""--every, several --measure, and what a run says of samples that it skipped."""

import errno
import json
import re
import subprocess
import threading

import numpy as np
import oracle
import pytest
from peers import serving
from PIL import Image
from support import COMMAND, HEADLESS, until, write_visits
from systems import OWN_CONSOLE, WINDOWS, press_ctrl_c

import fosphorpy
from fosphorpy import Summary
from fosphorpy.cli import interval_log, outputs, pending_writes
from fosphorpy.pipeline import pump
from fosphorpy.sources.streams.queue import BlockQueue

BANDS = "--measure", "200k:300k", "--measure", "-300k:-100k"


@pytest.fixture
def capture(tmp_path):
    """Its last 20 samples end no spectrum."""
    oracle.scene(30_020).tofile(tmp_path / "x.cf32")
    return "x.cf32", "--rate", "1M"


def names(folder, pattern="*-0*"):
    return sorted(path.name for path in folder.glob(pattern))


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_exports_add_up(folder, samples):
    found = sum(map(Summary.load, sorted(folder.glob("*-0*.npz"))))
    wanted = fosphorpy.analyze(samples, device="fftw")
    for name in ("samples", "spectra", "hits", "max_db"):
        np.testing.assert_array_equal(getattr(found, name), getattr(wanted, name), name)
    np.testing.assert_allclose(found.mean_db, wanted.mean_db, atol=1e-3)


def sending(samples):
    """A server that sends them, and then waits for its client to go."""

    def talk(client):
        client.sendall(samples.tobytes())
        client.recv(1)

    return serving(talk)


def test_each_interval_gets_its_files_and_lines(command, capture, tmp_path):
    result = command(
        *capture, "--every", "10ms", "--export", "a.npz", "--png", "a.png", "--size", "400x300", *BANDS, "--json"
    )
    assert (result.status, names(tmp_path)) == (0, [f"a-000{n}.{kind}" for n in (1, 2, 3) for kind in ("npz", "png")])
    assert "interval 0004: left out, as too short for one spectrum" in result.err
    assert_exports_add_up(tmp_path, oracle.scene(30_020))
    assert Image.open("a-0003.png").size == (400, 300)
    found = lines(result.out)
    assert [(each["interval"], each["time_s"], each["low_hz"]) for each in found] == [
        (n + 1, n / 100, low) for n in range(3) for low in (200e3, -300e3)
    ]
    assert found[3]["channel_power_db"] == Summary.load("a-0002.npz").channel_power(-300e3, -100e3)
    text = command(*capture, "--every", "10ms", *BANDS).out.splitlines()
    assert len(text) == 6
    assert text[3].startswith(
        f"0002  0.01 s  band -300 kHz to -100 kHz  channel power {found[3]['channel_power_db']:.2f}"
    )


def test_a_second_tuning_in_an_interval_gets_a_second_file(command, tmp_path):
    visits = [
        (hz, oracle.scene(count)) for hz, count in ((1e8, 14_000), (2e8, 3000), (1e8, 3000), (2e8, 10_000), (3e8, 9))
    ]
    result = command(
        write_visits(tmp_path / "x", *visits),
        "--every",
        "10ms",
        "--export",
        "a.npz",
        "--measure",
        "199.9M:200.1M",
        "--json",
    )
    found = {name: Summary.load(name) for name in names(tmp_path)}
    assert {name: (each.center_hz, each.samples) for name, each in found.items()} == {
        "a-0001.npz": (1e8, 10_000),
        "a-0002.npz": (1e8, 7000),
        "a-0002-2.npz": (2e8, 3000),
        "a-0003.npz": (2e8, 10_000),
    }
    assert [(each["interval"], each["center_hz"]) for each in lines(result.out)] == [(2, 2e8), (3, 2e8)]
    assert "too short for one spectrum: 1 tuning" in result.err


def test_a_restart_numbers_on_from_the_last_of_any_output(command, capture, tmp_path):
    earlier = ["a[1]-0007.csv", "a[1]-9999-2.csv", "a[1]-20000.npz", "a1-30000.csv"]
    for name in earlier:
        (tmp_path / name).write_text("earlier")
    command(*capture, "--every", "20ms", "--export", "a[1].csv")
    assert set(names(tmp_path, "a*")) - set(earlier) == {"a[1]-10000.csv", "a[1]-10001.csv"}
    assert {(tmp_path / name).read_text() for name in earlier} == {"earlier"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--rate 1M --every 1s", "--every needs --png or --export or --measure"),
        ("--rate 1M --every 1ms --export a.npz", "shorter than one spectrum, which needs 1.024 ms"),
        ("--rate 1M --every 5ms --span 0:10k --fft-size 64 --export a.npz", "wider --span"),
        ("--every 1s --export a.npz", "the sample rate is unknown"),
        ("--rate 1M --every soon --export a.npz", "--every: cannot read 'soon'"),
        ("--rate 1M --every 1s --export no/a.npz", "does not exist"),
        ("--rate 1M --every 1s --png .", "is a folder"),
        ("--rate 1M --export a.npz --measure 0:1k --measure 5M:6M", "the band 5000000 to 6000000 lies outside"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(command, capture, tmp_path, words, message):
    result = command("x.cf32", *words.split())
    assert (result.status, result.out, result.err.count("\n"), names(tmp_path, "*")) == (2, "", 1, ["x.cf32"])
    assert message in result.err


def test_several_bands_print_as_each_does_alone(command, capture):
    for form, between in ((["--json"], ""), ([], "\n")):
        alone = [command(*capture, "--measure", band, *form).out for band in BANDS[1::2]]
        assert alone[0] != alone[1]
        assert command(*capture, *BANDS, *form).out == between.join(alone)


def test_a_full_disk_stops_the_run_and_leaves_whole_files(command, capture, tmp_path, monkeypatch):
    def sync(descriptor):
        if names(tmp_path):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("fosphorpy.core.files.os.fsync", sync)
    result = command(*capture, "--every", "5ms", "--export", "a.npz")
    assert (result.status, names(tmp_path, "*")) == (1, ["a-0001.npz", "x.cf32"])
    assert result.err.endswith("a-0002.npz: No space left on device\n")


def test_a_kill_loses_only_the_open_interval_and_a_signal_loses_nothing(tmp_path):
    words = "--rate 1M --device fftw --every 10ms --export a.npz --measure 0:100k --json"
    samples = oracle.scene(25_000)

    def run(end):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        command = [*COMMAND, *words.split()]
        with subprocess.Popen(command, cwd=tmp_path, env=HEADLESS, **pipes, **OWN_CONSOLE) as process:
            process.stdin.write(samples.tobytes())
            process.stdin.flush()
            found = [json.loads(process.stdout.readline()) for _ in range(2)]  # while the pipe is still open
            end(process)
            return found + lines(process.stdout.read())

    assert [each["interval"] for each in run(subprocess.Popen.kill)] == [1, 2]
    assert_exports_add_up(tmp_path, samples[:20_000])
    found = run(press_ctrl_c if WINDOWS else subprocess.Popen.terminate)
    assert [(each["interval"], each["stop_sample"]) for each in found] == [(3, 10_000), (4, 20_000), (5, 25_000)]
    assert (Summary.load(tmp_path / "a-0005.npz").samples, found[0]["utc"][-1]) == (5000, "Z")


def test_a_live_source_is_analysed_while_the_disk_is_stuck(command, tmp_path, monkeypatch):
    samples, taken, save = oracle.scene(50_000), [], Summary.save
    take = interval_log.IntervalLog._take

    def stuck(summary, path):
        until(lambda: len(taken) == 5)
        save(summary, path)

    monkeypatch.setattr(interval_log.IntervalLog, "_take", lambda *args: taken.append(take(*args)))
    monkeypatch.setattr(Summary, "save", stuck)
    with sending(samples) as port:
        result = command(
            f"tcp://127.0.0.1:{port}", "--rate", "1M", "--duration", "50ms", "--every", "10ms", "--export", "a.npz"
        )
    assert (result.status, [each for each in threading.enumerate() if each.name == "fosphorpy-outputs"]) == (0, [])
    assert_exports_add_up(tmp_path, samples)


def test_a_live_source_gives_up_pictures_sooner_than_samples(command, tmp_path, monkeypatch):
    samples, waiting, add = oracle.scene(50_000), [], pending_writes.PendingWrites.add

    def slow_picture(path, scene):
        until(lambda: len(waiting) == 5)
        path.touch()

    monkeypatch.setattr(pending_writes, "BACKLOG_BYTES", 5 * 4_400_000)  # each interval holds a little less
    monkeypatch.setattr(pending_writes.PendingWrites, "add", lambda *args: waiting.append(add(*args)))
    monkeypatch.setattr(outputs, "save_png", slow_picture)
    with sending(samples) as port:
        result = command(
            f"tcp://127.0.0.1:{port}",
            "--rate",
            "1M",
            "--duration",
            "50ms",
            "--every",
            "10ms",
            "--export",
            "a.npz",
            "--png",
            "a.png",
        )
    assert "interval 0002: its picture is left out" in result.err
    assert [(tmp_path / name).exists() for name in ("a-0002.png", "a-0005.png")] == [False, True]
    assert_exports_add_up(tmp_path, samples)


def test_silence_is_reported_and_the_interval_stays_open(command, tmp_path, monkeypatch):
    samples, said = oracle.scene(20_000), []

    def talk(client):
        client.sendall(samples[:15_000].tobytes())
        until(lambda: any("interval 0002 stays open" in each for each in said))
        client.sendall(samples[15_000:].tobytes())
        client.recv(1)

    monkeypatch.setattr(interval_log, "SILENT_S", 0)
    monkeypatch.setattr(pending_writes, "_IDLE_S", 0.01)
    monkeypatch.setattr(interval_log, "print_message", said.append)
    with serving(talk) as port:
        command(f"tcp://127.0.0.1:{port}", "--rate", "1M", "--duration", "20ms", "--every", "10ms", "--export", "a.npz")
    assert (names(tmp_path), sum("0002 stays open" in each for each in said)) == (["a-0001.npz", "a-0002.npz"], 1)
    assert_exports_add_up(tmp_path, samples)


@pytest.mark.parametrize("output", ["--export a.npz", "--no-window --trigger-level 0", "--export a.npz --every 0.1"])
def test_a_live_source_that_outruns_the_analysis_says_how_much_was_skipped(command, tmp_path, monkeypatch, output):
    all_read, take, end = threading.Event(), pump.Pump._take, BlockQueue.end

    def late(*args):
        assert all_read.wait(60)
        return take(*args)

    monkeypatch.setattr(pump, "_QUEUE_BYTES", (1 << 20, 1 << 20))
    monkeypatch.setattr(BlockQueue, "end", lambda *args: (end(*args), all_read.set()))
    monkeypatch.setattr(pump, "_READ_BYTES", 1 << 16)
    monkeypatch.setattr(pump.Pump, "_take", late)
    with sending(oracle.noise(600_000, -40)) as port:
        result = command(f"tcp://127.0.0.1:{port}", "--rate", "1M", "--duration", "0.6", *output.split())
    dropped, share = re.search(r"^fosphorpy: (\d+) samples were dropped, ([\d.]+)% of them", result.err, re.M).groups()
    assert float(share) == pytest.approx(int(dropped) / 6000, abs=0.1)
    assert "the overlap was cut, at worst to 0%" in result.err
    assert "interval 0007" not in result.err
    if "--export" in output:
        found = sum(map(Summary.load, tmp_path.glob("*.npz")))
        assert (found.samples, found.dropped_samples) == (600_000 - int(dropped), int(dropped))
