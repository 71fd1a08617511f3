"""What version 1.1.0 stored opens whole. test_structure.py has the same for 1.0.0.

The files in fixtures/1.1 are never rewritten, since users have ones like them. A new form gets a new file, in a folder
named after the release that first writes it. Version 1.1.0 wrote these on the FFTW engine, with 64 points, from
generated input:

- scene.cs8 is 4,096 samples at 1 MS/s and 433.92 MHz: noise of -34 dBFS, a carrier of amplitude 0.05 at 433.7325 MHz,
  and a burst of 0.4 at 434.17 MHz in samples 1536 to 2304. Unless said, the input was these bytes as SigMF, dated NOON
  and with the burst annotated.
- sweeps-log.csv.gz is 24 sweeps of 64 bins in soapy_power's form, 2 s apart from NOON: a floor of -70 dB, one hole, and
  a signal 30 dB up in bins 40 to 48 of sweeps 12 to 18.

Each test's docstring gives the options. Times in them are in samples.
"""

import gzip
import json
import pickle
import shutil
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import oracle
import pytest
import scipy
import sigmf
from gestures import composed
from support import ROOT, cli, read_all

from fosphorpy import Event, FosphorWidget, InputError, Summary, Trigger, analyze, cut, read
from fosphorpy.cli.main import main

STORED = ROOT / "tests" / "fixtures" / "1.1"
NOON, RATE, CENTER_HZ = 1_735_646_400, 1e6, 433.92e6
BINS_HZ = CENTER_HZ + np.arange(-32, 32) * RATE / 64
BURST_HZ, BURST_DB, BURST_BAND = 434.17e6, 20 * np.log10(0.4), (434.07e6, 434.27e6)
CARRIER_HZ, CARRIER_DB = 433.7325e6, 20 * np.log10(0.05)
SWEEP_HZ = 88e6 + 40e3 * np.arange(64)
OWN_WINDOW = np.hanning(66)[1:-1] ** 1.5
TUNED = {"sample_rate": RATE, "center_hz": CENTER_HZ}
PLAIN = {"fft_size": 64, "device": "fftw"}


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch, command_in_process):
    """As after a move to another disk, and so that no test can change the originals."""
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "moved"))


@pytest.fixture
def scene():
    return (np.fromfile("scene.cs8", "i1") / 128).view(complex)


@pytest.fixture
def sweeps():
    return np.genfromtxt("sweeps-log.csv.gz", delimiter=",")[:, 6:]


def lines(name):
    with open(name, encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def annotations(name):
    with open(name, encoding="utf-8") as file:
        return json.load(file)["annotations"]


def boxed(source, review):
    """The events that a review draws, at their places in the open input."""
    with FosphorWidget(source, review=review, paused=True, device="fftw") as widget:
        return set(composed(widget).review.boxed.rows["event"])


def sweep_mean_db(levels):
    return 10 * np.log10(np.nanmean(10 ** (levels / 10), axis=0))


def burst_band_of(scene):
    """At 250 kS/s. Near its middle, this agrees with any right down-converter."""
    return oracle.down_converted(scene, 0.25, 0.2, 4)


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.glob("*.npz")))
def test_an_export_loses_no_key_when_it_is_loaded_and_saved(name):
    Summary.load(name).save("again.npz")
    with np.load(name, allow_pickle=False) as stored, np.load("again.npz", allow_pickle=False) as again:
        for key in stored.files:
            np.testing.assert_array_equal(again[key], stored[key], key)


def test_an_export_of_a_span(scene):
    """--overlap 0 --span 434.07M:434.27M"""
    summary = Summary.load("span.npz")
    np.testing.assert_array_equal(summary.frequency_hz, BURST_HZ + np.arange(-25, 26) * 250e3 / 64)
    levels = oracle.spectra_db(burst_band_of(scene)[summary.row_start_sample[0] // 4 :], 64, 64)[: summary.spectra]
    np.testing.assert_allclose(summary.waterfall_db[:, 15:36], levels[:, 22:43], atol=0.05)
    assert summary.peak() == (pytest.approx(BURST_HZ, abs=100), pytest.approx(BURST_DB, abs=0.1))
    share = 768 / (256 * summary.spectra)
    assert summary.channel_power(434.15e6, 434.19e6) == pytest.approx(BURST_DB + 10 * np.log10(share), abs=0.3)
    same = {"span": BURST_BAND, "overlap": 0} | TUNED | PLAIN
    assert (summary + analyze(scene, **same)).spectra == 2 * summary.spectra
    np.testing.assert_allclose(analyze(scene, baseline="span.npz", **same).mean_db, 0, atol=0.02)


def test_an_export_with_a_baseline(scene):
    """quiet.npz is --overlap 0 --duration 1024, and baseline.npz the next 1,024 with --baseline quiet.npz."""
    quiet, levels = oracle.spectra_db(scene[:2048], 64, 64).reshape(2, 16, 64)
    summary, same = Summary.load("baseline.npz"), {"overlap": 0} | TUNED | PLAIN
    oracle.assert_agrees(summary, levels - oracle.mean_db(quiet))
    power, quiet_power = ((10 ** (each[:, 46:51] / 10)).sum() for each in (levels, quiet))
    assert summary.channel_power(*BINS_HZ[[46, 51]] - RATE / 128) == pytest.approx(
        10 * np.log10(power / quiet_power), abs=0.02
    )
    later = oracle.spectra_db(scene[2048:], 64, 64)
    both = summary + analyze(scene[2048:], baseline="quiet.npz", **same)
    oracle.assert_agrees(both, np.concatenate([levels, later]) - oracle.mean_db(quiet))
    oracle.assert_agrees(analyze(scene[2048:], baseline="baseline.npz", **same), later - oracle.mean_db(levels))
    with pytest.raises(InputError, match="baseline"):
        summary + Summary.load("quiet.npz")


def test_an_export_with_weights(scene):
    """The sum of samples 1536 to 1792 at 75% overlap, and 2304 to 3072 with none."""
    parts = oracle.spectra_db(scene[1536:1792], 64, 16), oracle.spectra_db(scene[2304:3072], 64, 64)
    levels, hops, summary = np.concatenate(parts), np.repeat([16, 64], [13, 12]), Summary.load("weights.npz")
    oracle.assert_agrees(summary, levels, hops)
    assert summary.duty_cycle(*BURST_BAND, -20) == pytest.approx(13 * 16 / hops.sum())
    more = summary + analyze(scene[3072:], overlap=0, **TUNED, **PLAIN)
    levels, hops = np.concatenate([levels, oracle.spectra_db(scene[3072:], 64, 64)]), np.append(hops, [64] * 16)
    oracle.assert_agrees(more, levels, hops)
    assert more.duty_cycle(*BURST_BAND, -20) == pytest.approx(13 * 16 / hops.sum())


def test_an_export_with_a_custom_window(scene):
    """--overlap 0 --start 1024 --duration 1024 --window @FILE, of OWN_WINDOW"""
    summary, same = Summary.load("window.npz"), {"overlap": 0} | TUNED | PLAIN
    both = summary + analyze(scene[2048:], window=OWN_WINDOW, **same)
    oracle.assert_agrees(both, oracle.spectra_db(scene[1024:], 64, 64, OWN_WINDOW))
    with pytest.raises(InputError, match="window"):
        summary + analyze(scene[2048:], window=np.roll(OWN_WINDOW, 5), **same)  # it has the same RBW


def test_intervals_add_up_and_their_lines_describe_them(scene):
    """--overlap 0 --every 2048 --export every.npz --measure 434.07M:434.27M --measure 433.68M:433.78M --json"""
    parts, stored = [Summary.load(f"every-000{number}.npz") for number in (1, 2)], lines("every.jsonl")
    oracle.assert_agrees(sum(parts), oracle.spectra_db(scene, 64, 64))
    assert (sum(parts).samples, sum(parts).start_time) == (4096, NOON)
    for line, share in zip(stored[::2], (512 / 2048, 256 / 2048), strict=True):
        part = parts[line["interval"] - 1]
        assert (line["start_sample"], line["stop_sample"]) == (part.row_start_sample[0], 2048 * line["interval"])
        assert line["channel_power_db"] == pytest.approx(BURST_DB + 10 * np.log10(share), abs=0.1)
        assert line["channel_power_db"] == pytest.approx(part.channel_power(*BURST_BAND))
        assert line["duty_cycle"] == part.duty_cycle(*BURST_BAND, line["duty_level_db"]) == share
        assert part.occupancy(*BURST_BAND) == pytest.approx(share, abs=0.03)


def test_a_run_numbers_on_from_stored_intervals_and_its_lines_keep_their_keys(capsys):
    words = "scene.sigmf-meta --device fftw --fft-size 64 --overlap 0 --every 2048samples --export every.npz --json"
    assert main([*words.split(), "--measure", "434.07M:434.27M", "--measure", "433.68M:433.78M"]) == 0
    for old, line in zip(lines("every.jsonl"), capsys.readouterr().out.splitlines(), strict=True):
        new = json.loads(line)
        assert {key: new[key] for key in old} == pytest.approx(
            old | {"interval": old["interval"] + 2, "utc": None}, abs=0.5
        )
    assert (STORED / "every-0001.npz").read_bytes() == Path("every-0001.npz").read_bytes()


def test_a_pickled_summary_with_further_keys(scene):
    """Each half of the scene, at overlaps of 0.75 and 0.5, with the burst's span, OWN_WINDOW and a baseline of the
    first 1,024 samples; added, and pickled under numpy 1.24 with protocol 4."""
    with gzip.open("summary.pickle.gz") as file:
        summary = pickle.load(file)
    same = {"span": BURST_BAND, "window": OWN_WINDOW} | TUNED | PLAIN
    summary.save("unpickled.npz")
    with np.load("unpickled.npz") as saved:
        further = set(saved.files) - {each.name for each in fields(Summary)}
        assert further >= {"baseline_db", "decimation", "hit_weights", "row_weights", "span_hz", "window_digest"}
        assert summary.max_db[25] + saved["baseline_db"][25] == pytest.approx(BURST_DB, abs=0.1)
        np.testing.assert_allclose(saved["baseline_db"], analyze(scene[:1024], **same).mean_db, atol=0.02)
    band, hops = burst_band_of(scene), np.where(summary.row_start_sample < 2048, 16, 32)
    levels = np.array([oracle.spectra_db(band[n // 4 :][:64], 64, 64, OWN_WINDOW)[0] for n in summary.row_start_sample])
    absolute = analyze(scene, baseline=summary, **same).mean_db - analyze(scene, **same).mean_db
    assert -absolute[25] == pytest.approx(oracle.mean_db(levels, hops)[32], abs=0.05)
    strong = levels[:, 32] > BURST_DB - 15
    level_db = summary.max_db[25] - 15
    assert summary.duty_cycle(*BURST_BAND, level_db) == pytest.approx(np.average(strong, weights=hops), abs=0.02)
    assert (summary + summary).duty_cycle(*BURST_BAND, level_db) == summary.duty_cycle(*BURST_BAND, level_db)


def test_a_pickled_trigger_event_and_samples(scene):
    """The trigger below, its event, and what `read` gives of samples 1536 to 1600. A pickle names their modules."""
    trigger, event, samples = pickle.loads(Path("values.pickle").read_bytes())
    assert trigger == Trigger(detect=True, band=BURST_BAND, merge_gap_s=1e-4, max_duration_s=1)
    assert (event.peak_hz, event.power_db) == (BURST_HZ, pytest.approx(BURST_DB, abs=0.1))
    assert (samples.start_sample, samples.sample_rate, samples.center_hz) == (1536, RATE, CENTER_HZ)
    np.testing.assert_array_equal(samples.values, scene[1536:1600])


def test_the_windows_traces_with_occupancy(scene):
    """The scene pushed into a widget with traces=("max", "occupancy"), and the key v."""
    stored, levels = np.genfromtxt("traces.csv", delimiter=",", names=True), oracle.spectra_db(scene, 64, 16)
    np.testing.assert_array_equal(stored["frequency_hz"], BINS_HZ)
    np.testing.assert_allclose(stored["average_db"], oracle.mean_db(levels), atol=0.02)
    np.testing.assert_allclose(stored["max_db"], levels.max(axis=0), atol=0.02)
    np.testing.assert_allclose(stored["occupancy"][[4, 20, 48]], [0, 1, 768 / 4096], atol=0.03)
    with FosphorWidget(traces=("max", "occupancy"), **TUNED, **PLAIN) as widget:
        widget.push(scene)
        composed(widget)
        widget.handle("key", key="v")
    (saved,) = Path().glob("fosphorpy-*.csv")
    today = np.genfromtxt(saved, delimiter=",", names=True)
    assert today.dtype.names[:6] == stored.dtype.names
    np.testing.assert_allclose(today["occupancy"], stored["occupancy"], atol=0.03)


def test_an_export_of_sweeps(sweeps):
    """--export sweeps.npz"""
    summary = Summary.load("sweeps.npz")
    np.testing.assert_allclose(summary.frequency_hz, SWEEP_HZ, rtol=0, atol=1e-3)
    np.testing.assert_allclose(summary.mean_db, sweep_mean_db(sweeps), atol=0.02)
    np.testing.assert_allclose(summary.waterfall_db, np.nan_to_num(sweeps, nan=-200), atol=0.02)
    assert (summary.start_time, summary.spectra, summary.occupancy(89.58e6, 89.9e6)) == (NOON, 24, pytest.approx(0.25))
    power_db = 10 * np.log10((10 ** (sweep_mean_db(sweeps)[40:48] / 10)).sum())
    assert summary.channel_power(89.58e6, 89.9e6) == pytest.approx(power_db, abs=0.02)
    twice = summary + analyze("sweeps-log.csv.gz", device="fftw")
    np.testing.assert_allclose(twice.mean_db, sweep_mean_db(sweeps), atol=0.02)
    np.testing.assert_array_equal(twice.row_start_sample / twice.sample_rate, 2 * np.arange(48))
    np.testing.assert_allclose(analyze("sweeps-log.csv.gz", baseline=summary, device="fftw").mean_db, 0, atol=0.02)


def test_a_csv_export_of_sweeps(sweeps):
    """--export sweeps.csv"""
    Summary.load("sweeps.npz").save("today.csv")
    right = {"mean_db": sweep_mean_db(sweeps), "max_db": np.nanmax(sweeps, 0), "min_db": np.nanmin(sweeps, 0)}
    for name in ("sweeps.csv", "today.csv"):
        table = np.genfromtxt(name, delimiter=",", names=True)
        for column, values in (right | {"frequency_hz": SWEEP_HZ}).items():
            np.testing.assert_allclose(table[column], values, rtol=0, atol=0.02)


def test_events_and_intervals_of_sweeps(sweeps, capsys):
    """--detect --events sweeps.jsonl; and --every 24s --measure 89.58M:89.9M --json"""
    (event,) = (Event(**line) for line in lines("sweeps.jsonl"))
    assert (event.start_sample, event.stop_sample, event.low_hz, event.high_hz) == (24e6, 36e6, 89.58e6, 89.9e6)
    assert boxed("sweeps-log.csv.gz", "sweeps.jsonl") == {event}
    assert main(["sweeps-log.csv.gz", "--device", "fftw", "--every", "24s", "--measure", "89.58M:89.9M", "--json"]) == 0
    today = map(json.loads, capsys.readouterr().out.splitlines())
    for old, new, half in zip(lines("sweeps-every.jsonl"), today, np.split(sweeps, 2), strict=True):
        assert {key: new[key] for key in old} == pytest.approx(old, abs=0.5)
        assert old["peak_db"] == pytest.approx(half[:, 40:48].max(), abs=0.02)


def test_detected_events():
    """--detect --no-window"""
    burst, carrier = (Event(**line) for line in lines("detected.jsonl"))
    assert (burst.start_sample, burst.stop_sample) == pytest.approx((1536, 2304), abs=64)
    assert (burst.peak_hz, carrier.peak_hz, burst.recording) == (BURST_HZ, CARRIER_HZ, None)
    assert (burst.power_db, carrier.power_db) == pytest.approx((BURST_DB, CARRIER_DB), abs=0.1)
    assert boxed("scene.sigmf-meta", "detected.jsonl") == {burst, carrier}


def test_a_recording_of_an_events_band_is_found_after_a_move():
    """--detect --record bursts --record-band --pre 100 --post 100 --events bursts.jsonl, run in another folder on
    32,768 samples of that noise, with the burst in 8192 to 12800."""
    (event,), (meta,) = (Event(**line) for line in lines("bursts.jsonl")), Path().glob("bursts/*-meta")
    assert event.recording.endswith(f"/bursts/{meta.name}")
    samples = read(meta)
    assert (samples.sample_rate, samples.start_time) == (500e3, pytest.approx(NOON + 8028e-6, abs=1e-6))
    loud = 8028 + 2 * np.flatnonzero(abs(samples.values) > 0.2)
    assert (loud[0], loud[-1]) == pytest.approx((8192, 12800), abs=2)
    hz, level_db = analyze(meta, device="fftw").peak()
    assert (hz, level_db) == (pytest.approx(BURST_HZ, abs=20), pytest.approx(BURST_DB, abs=0.1))
    start, stop = ((place - 8028) // 2 for place in (event.start_sample, event.stop_sample))
    assert boxed(None, "bursts.jsonl") == {replace(event, start_sample=start, stop_sample=stop)}


@pytest.mark.parametrize("name", ["cut.sigmf-meta", "cut.wav"])
def test_a_cut_has_the_inputs_values(scene, name):
    """--start 1024 --duration 1536"""
    samples = read(name)
    np.testing.assert_array_equal(samples.values, scene[1024:2560])
    assert (samples.sample_rate, samples.center_hz) == (RATE, CENTER_HZ)
    assert samples.start_time == pytest.approx(NOON + 1024e-6, abs=1e-3 if name == "cut.wav" else 1e-6)
    oracle.assert_agrees(analyze(name, **PLAIN), oracle.spectra_db(scene[1024:2560], 64, 16))


@pytest.mark.parametrize("name", ["span.sigmf-meta", "span.wav"])
def test_a_cut_of_a_span(scene, name):
    """--start 1024 --duration 2048 --span 434.07M:434.27M"""
    samples = read(name)
    assert (samples.sample_rate, samples.center_hz, len(samples.values)) == (250e3, BURST_HZ, 512)
    assert samples.start_time == pytest.approx(NOON + 1024e-6, abs=1e-3 if name == "span.wav" else 1e-6)
    np.testing.assert_allclose(samples.values[140:308], 0.4, atol=0.04)
    assert abs(samples.values - burst_band_of(scene)[256:768]).std() < 0.003
    assert analyze(name, **PLAIN).peak() == (pytest.approx(BURST_HZ, abs=100), pytest.approx(BURST_DB, abs=0.1))


def test_other_programs_read_the_cuts(scene):
    np.testing.assert_array_equal(sigmf.fromfile("cut.sigmf-meta").read_samples(), scene[1024:2560])
    np.testing.assert_array_equal(sigmf.fromfile("span.sigmf-meta").read_samples(), read("span.wav").values)
    with pytest.warns(scipy.io.wavfile.WavFileWarning, match="not understood"):  # the chunk with the centre
        rate, pairs = scipy.io.wavfile.read("cut.wav")
    assert rate == RATE
    np.testing.assert_array_equal((pairs / 128 - 1) @ (1, 1j), scene[1024:2560])


@pytest.mark.parametrize(("name", "start", "count"), [("cut", 512, 768), ("span", 128, 192)])
def test_a_cuts_annotation_outlasts_another_cut(name, start, count):
    cut(f"{name}.sigmf-meta", "again.sigmf-meta", start="100samples")
    (note,) = annotations("again.sigmf-meta")
    assert (note["core:sample_start"], note["core:sample_count"], note["core:label"]) == (start - 100, count, "burst")


def test_a_cut_with_a_loss_a_gap_and_a_retune(scene):
    """The burst as four captures of 192 samples: 100 are lost after the first, an unknown number after the second, and
    the last is at 868 MHz."""
    first, second = (analyze("visits.sigmf-meta", tuning=number, **PLAIN) for number in (0, 1))
    levels = [oracle.spectra_db(part, 64, 16) for part in np.split(scene[1536:2304], 4)]
    oracle.assert_agrees(first, np.concatenate(levels[:3]))
    oracle.assert_agrees(second, levels[3])
    assert (first.dropped_samples, first.center_hz, second.center_hz) == (100, CENTER_HZ, 868e6)


def test_annotations_beside_a_raw_file_describe_it_and_can_be_added_to(scene):
    """scene.cs8 --rate 1M --freq 433.92M --detect --annotate scene.sigmf-meta"""
    samples, before = read("scene.cs8"), annotations("scene.sigmf-meta")
    np.testing.assert_array_equal(samples.values, scene)
    assert (samples.sample_rate, samples.center_hz) == (RATE, CENTER_HZ)
    carrier, burst = read_all("scene.sigmf-meta")[0].annotations
    assert (carrier[:2], burst[:2]) == ((0, 4096), pytest.approx((1536, 2304), abs=64))
    assert carrier.low_hz < CARRIER_HZ < carrier.high_hz < burst.low_hz < BURST_HZ < burst.high_hz
    words = ["--device", "fftw", "--fft-size", "64", "--trigger-level", "-20", "--annotate", "scene.sigmf-meta"]
    assert main(["scene.cs8", *words]) == 0
    *kept, added = annotations("scene.sigmf-meta")
    assert (kept, added["core:label"], added["fosphorpy:peak_hz"]) == (before, "level trigger", BURST_HZ)


def test_the_fingerprint_still_tells_other_samples():
    np.fromfile("scene.cs8", "i1")[::-1].tofile("scene.cs8")
    words = ["--device", "fftw", "--fft-size", "64", "--trigger-level", "-20", "--annotate", "scene.sigmf-meta"]
    assert main(["scene.cs8", *words]) == 2
    assert annotations("scene.sigmf-meta") == annotations(STORED / "scene.sigmf-meta")


def test_annotations_of_a_pipe_can_be_added_to_and_get_no_event_twice():
    """scene.cs8 on stdin, with --trigger-level -50 --level-offset -30 --annotate piped.sigmf-meta"""
    (before,) = annotations("piped.sigmf-meta")
    assert before["fosphorpy:peak_db"] - before["fosphorpy:level_offset_db"] == pytest.approx(BURST_DB, abs=0.2)
    words = "- --format cs8 --rate 1M --freq 433.92M --device fftw --fft-size 64 --annotate piped.sigmf-meta"
    piped = (STORED / "scene.cs8").read_bytes()
    assert cli(*words.split(), "--trigger-level", -20, input=piped).returncode == 0
    assert annotations("piped.sigmf-meta") == [before]
    assert cli(*words.split(), "--detect", input=piped).returncode == 0
    assert annotations("piped.sigmf-meta")[2:] == [before]


def test_a_file_of_channels_and_the_lines_of_its_tables():
    """scene.cs8 --rate 1M --freq 433.92M --channels channels.csv --peaks 2 --json. Later lines may have more keys."""
    stored = [json.loads(line) for line in Path("tables.jsonl").read_text("utf-8").splitlines()]
    job = "scene.cs8 --rate 1M --freq 433.92M --fft-size 64 --channels channels.csv --peaks 2 --json --device fftw"
    today = [json.loads(line) for line in cli(*job.split()).stdout.splitlines()]
    for old, new in zip(stored, today, strict=True):
        for key, value in old.items():
            assert new[key] == (value if isinstance(value, str) else pytest.approx(value, rel=1e-5, abs=0.02)), key
    burst, carrier, *peaks = stored
    assert (burst["name"], burst["low_hz"], burst["high_hz"], carrier["name"]) == ("Burst, Süd", *BURST_BAND, "007")
    assert carrier["relative_db"] == pytest.approx(CARRIER_DB - BURST_DB - 10 * np.log10(768 / 4096), abs=0.3)
    assert [peak["peak_db"] for peak in peaks] == pytest.approx([BURST_DB, CARRIER_DB], abs=0.3)
