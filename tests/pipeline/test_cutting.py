"""`read`, `cut` and --cut."""

import gzip
import json
import os
import shutil
import subprocess
import tracemalloc

import numpy as np
import oracle
import pytest
import scipy.io.wavfile
import sigmf
from support import cli, quantised, read_all, require, write_sigmf, write_visits

import fosphorpy
from fosphorpy import InputError, cut, read
from fosphorpy.sources.containers import cut_writer

START = 1577934245.0
SPAN = 100.1e6, 100.15e6


@pytest.fixture
def source(tmp_path):
    stored = quantised(oracle.scene(100_000), "cs16")[0]
    captures = [{"sample_start": 0, "frequency": 100e6, "datetime": "2020-01-02T03:04:05Z"}]
    notes = [{"core:sample_start": 30_000, "core:sample_count": 1600, "core:label": "one"}]
    return write_sigmf(tmp_path / "in", stored.tobytes(), captures=captures, annotations=notes)


def test_read_gives_the_samples_and_what_they_are(source):
    found = read(source, start=0.02, duration="5000samples")
    np.testing.assert_array_equal(found.values, quantised(oracle.scene(100_000), "cs16")[1][20_000:25_000])
    assert (found.values.dtype, found.sample_rate, found.center_hz) == (np.complex64, 1e6, 100e6)
    assert (found.start_sample, found.start_time) == (20_000, pytest.approx(START + 0.02, abs=1e-6))
    real = read(np.array([0.5, np.nan, -0.25]))
    assert (real.values.tolist(), real.values.dtype, real.sample_rate, real.start_time) == (
        [0.5, 0, -0.25],
        "f4",
        None,
        None,
    )


def test_parts_of_a_span_join_up_to_the_whole(source, device):
    whole = read(source, span=SPAN, device=device)
    ends = ("0samples", "33333samples"), ("33333samples", "66667samples")
    parts = [read(source, span=SPAN, start=start, duration=length, device=device) for start, length in ends]
    np.testing.assert_allclose(np.concatenate([part.values for part in parts]), whole.values, rtol=0, atol=1e-7)
    assert (whole.sample_rate, whole.center_hz, len(whole.values), parts[1].start_sample) == (
        62_500,
        100.125e6,
        6250,
        33_344,
    )
    assert parts[1].start_time == pytest.approx(START + 0.033344, abs=1e-6)


@pytest.mark.parametrize("name", ["cf32", "cs16", "cs8", "cu8"])
@pytest.mark.parametrize("suffix", ["raw", "sigmf-meta"])
def test_with_no_span_and_the_same_format_the_bytes_are_the_inputs(tmp_path, name, suffix):
    samples = oracle.scene(3000)
    samples[1500] = np.nan if name == "cf32" else 0
    data = (samples if name == "cf32" else quantised(samples, name)[0]).tobytes()
    (path := tmp_path / f"in.{name}").write_bytes(data)
    cut(path, target := tmp_path / f"out.{name if suffix == 'raw' else suffix}", sample_rate=1e3, start=1, duration=1)
    written = (target if suffix == "raw" else target.with_suffix(".sigmf-data")).read_bytes()
    assert written == data[len(data) // 3 : 2 * len(data) // 3]
    np.testing.assert_array_equal(read(target).values, read(path).values[1000:2000])


def test_a_spans_sigmf_is_valid_and_says_where_it_is_from(source, tmp_path):
    cut(source, target := tmp_path / "out.sigmf-meta", start=0.0200031, duration=0.05, span=SPAN, device="fftw")
    peer = sigmf.sigmffile.fromfile(str(target))
    peer.validate()
    assert [peer.get_global_field(f"core:{key}") for key in ("datatype", "sample_rate")] == ["cf32_le", 62_500]
    assert peer.get_captures() == [
        {
            "core:sample_start": 0,
            "core:global_index": 20_016,
            "core:frequency": 100.125e6,
            "core:datetime": "2020-01-02T03:04:05.020016Z",
        }
    ]
    assert peer.get_annotations() == [{"core:sample_start": 624, "core:sample_count": 100, "core:label": "one"}]
    wanted = oracle.tone(100_000, 0.1234 - 0.125)[20_016:70_003:16]
    assert np.abs(peer.read_samples() - wanted).std() < 0.003


@pytest.mark.parametrize(
    ("name", "step"), [("cf32", 1e-9), ("cs16", 2**-15), ("cs8", 2**-7), ("cu8", 2**-7), ("WAV", 1e-9)]
)
def test_each_format_reopens_as_the_same_samples(source, tmp_path, name, step):
    cut(source, target := tmp_path / f"out.{name}", span=SPAN, device="fftw")
    assert np.abs(read(target).values - read(source, span=SPAN, device="fftw").values).max() < 0.71 * step


@pytest.mark.filterwarnings("ignore:Chunk")  # scipy does not know auxi
@pytest.mark.parametrize("rf64", [False, True])
def test_a_wav_has_the_rate_the_centre_and_the_time(source, tmp_path, monkeypatch, rf64):
    cut(source, target := tmp_path / "out.wav", start=0.05)
    if rf64:
        monkeypatch.setattr(cut_writer, "_RF64_FROM", 1000)
        cut(source, target, start=0.05)
    rate, frames = scipy.io.wavfile.read(target)
    assert (rate, frames.tobytes()) == (1e6, source.with_suffix(".sigmf-data").read_bytes()[200_000:])
    assert target.read_bytes()[:4] == (b"RF64" if rf64 else b"RIFF")
    found = read(target)
    assert (found.center_hz, found.start_time, len(found.values)) == (
        100e6,
        pytest.approx(START + 0.05, abs=1e-3),
        50_000,
    )


def test_a_cut_that_clips_says_so(tmp_path):
    with pytest.warns(UserWarning, match="clip in cs8, at up to 2 times"):
        cut(oracle.tone(100, 0.25, 2), tmp_path / "x.cs8")
    assert set(np.fromfile(tmp_path / "x.cs8", "i1")) == {-128, 0, 127}


def test_gaps_and_tunings_are_marked_or_refused(tmp_path):
    path = write_visits(
        tmp_path / "in", (1e8, oracle.tone(5000, 0.1)), (2e8, oracle.tone(5000, 0.2)), (1e8, oracle.tone(5000, 0.1))
    )
    cut(path, target := tmp_path / "out.sigmf-meta", start="4000samples")
    assert [each["core:frequency"] for each in json.loads(target.read_text())["captures"]] == [1e8, 2e8, 1e8]
    with pytest.warns(UserWarning, match="5000 samples are left out"):
        cut(path, target, span=(100.05e6, 100.15e6), device="fftw")
    captures = json.loads(target.read_text())["captures"]
    assert [(each["core:sample_start"], each["core:global_index"]) for each in captures] == [(0, 0), (625, 10_000)]
    assert fosphorpy.analyze(target, fft_size=64, device="fftw").dropped_samples == 625
    with pytest.raises(InputError, match="tuning changes at sample 5000"):
        cut(path, tmp_path / "out.cf32")
    assert not list(tmp_path.glob("*cf32")) + list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        ("in.sigmf-meta", {}, "is an input"),
        ("in.sigmf-data", {}, "is an input"),
        ("link.cs16", {}, "is an input"),
        ("out.mp3", {}, "must end in"),
        ("no/out.cf32", {}, "does not exist"),
        ("out.cf32", {"start": 0.09, "duration": 0.02}, r"past the end; take one within 0 to 0\.1 s"),
        ("out.cf32", {"start": 1}, "past the end"),
        ("out.cf32", {"span": (1e5, 2e5)}, "within the band"),
        ("out.cf32", {"format": "rs16"}, "are real"),
    ],
)
def test_a_wrong_cut_is_refused_and_changes_nothing(source, tmp_path, target, options, words):
    os.link(source.with_suffix(".sigmf-data"), tmp_path / "link.cs16")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=words):
        cut(source, tmp_path / target, device="fftw", **options)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_compressed_file_is_cut_whole_or_not_at_all(tmp_path):
    data = oracle.scene(400_000).tobytes()
    (path := tmp_path / "x.cf32.gz").write_bytes(gzip.compress(data, 1))
    (target := tmp_path / "out.sigmf-meta").write_text("old")
    with pytest.raises(InputError, match="past the end"):
        cut(path, target, start="1000samples", duration="400000samples")
    assert (target.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)
    cut(path, target, start="1000samples")
    assert target.with_suffix(".sigmf-data").read_bytes() == data[8000:]


def test_a_cut_takes_constant_memory(tmp_path):
    with open(path := tmp_path / "x.cs8", "wb") as file:
        file.truncate(100 << 20)
    tracemalloc.start()
    cut(path, tmp_path / "out.sigmf-meta")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 << 20 < (tmp_path / "out.sigmf-data").stat().st_size


def test_the_command_cuts_a_pipe_as_it_does_a_file(source, tmp_path):
    flags = "--rate 1M --freq 100M --format cs16 --start 20ms --duration 30ms --span 100.1M:100.15M --device fftw --cut"
    result = cli(*flags.split(), tmp_path / "out.cf32", input=source.with_suffix(".sigmf-data").read_bytes())
    assert "1875 samples of cf32, rate 62500, centre 100.125 MHz" in result.stderr
    wanted = read(source, start=0.02, duration=0.03, span=SPAN, device="fftw").values
    np.testing.assert_allclose(np.fromfile(tmp_path / "out.cf32", np.complex64), wanted, rtol=0, atol=1e-7)
    assert cli(source, "--cut", source).returncode == cli(source, "--cut", "x.cf32", "--png", "x.png").returncode == 2


def test_a_real_burst_cut_and_down_converted_still_decodes(recordings, tmp_path, device):
    require(shutil.which("rtl_433"), "rtl_433 is not installed")

    def decoded(path, rate):
        command = ["rtl_433", "-F", "json", "-s", str(round(rate)), "-r", str(path)]
        lines = subprocess.run(command, capture_output=True, check=True, text=True, timeout=60).stdout.splitlines()
        return [{**json.loads(line), "time": None} for line in lines]

    original, target = recordings / "g001_433.92M_250k.cu8", tmp_path / "burst.sigmf-meta"
    cut(original, target, start=0.25, duration=0.25, span=(433.886e6, 433.966e6), device=device)
    rate = json.loads(target.read_text())["global"]["core:sample_rate"]
    assert rate == 125e3
    assert (
        decoded(target.with_suffix(".sigmf-data").rename(tmp_path / "burst.cf32"), rate)
        == decoded(original, 250e3)
        != []
    )


@pytest.mark.parametrize("span", [None, (1e5, 2e5)])
def test_a_loss_or_a_gap_in_the_input_is_still_one_in_the_cut(tmp_path, span):
    captures = [{"sample_start": 0, "global_index": 0}, {"sample_start": 8000, "global_index": 12_000}]
    path = write_sigmf(
        tmp_path / "in", oracle.tone(24_000, 0.15).tobytes(), "cf32_le", [*captures, {"sample_start": 16_000}]
    )
    meta = json.loads(path.read_text())
    meta["captures"][2]["fosphorpy:gap"] = True
    path.write_text(json.dumps(meta))
    cut(path, target := tmp_path / "out.sigmf-meta", span=span, device="fftw")
    blocks, stride = read_all(target)[2], 8 if span else 1
    assert [(b.position * stride, b.dropped * stride) for b in blocks if b.gap] == [(8000, 4000), (16_000, 0)]


def test_a_span_too_narrow_for_the_input_is_refused_with_one_that_works():
    samples = oracle.tone(100_000, 0.1)
    with pytest.raises(InputError, match="at least 400 Hz wide"):
        read(samples, sample_rate=1e6, span=(1e5 - 1, 1e5 + 1), device="fftw")
    found = read(samples, sample_rate=1e6, start=0.045, duration=0.01, span=(1e5 - 200, 1e5 + 200), device="fftw")
    np.testing.assert_allclose(found.values, 0.1, atol=1e-4)
