"""Files that could give a believable wrong picture."""

import json
import os
import struct
from contextlib import closing

import numpy as np
import oracle
import pytest
import scipy.io.wavfile
import sigmf
import support
from specimens import chunk, wav
from support import cli, quantised, read_all, write_sigmf

from fosphorpy import InputError, analyze
from fosphorpy.core.options import Input
from fosphorpy.sources.opening import open_source

SIGNAL = oracle.scene(9000)
STORED, WORTH = quantised(SIGNAL, "cs16")


def changed_meta(path, more):
    meta = json.loads(path.read_text())
    meta["global"] |= more
    path.write_text(json.dumps(meta))
    return path


@pytest.mark.parametrize("right", [1, 0.5, 0, -1])
def test_stereo_sound_gets_a_notice_that_names_the_real_type(tmp_path, caplog, right):
    scipy.io.wavfile.write(path := tmp_path / "x.wav", 48000, (STORED[::2, None] * [1, right]).astype("i2"))
    read_all(path)
    assert "--format rs16" in caplog.text
    assert "--format rs16" in cli("--export", tmp_path / "x.npz", "--device", "fftw", input=path.read_bytes()).stderr


def test_real_recordings_get_no_false_notice(recordings, caplog):
    for entry in json.loads((recordings / "manifest.json").read_text()):
        read_all(recordings / entry["file"])
    assert "mirror" not in caplog.text and "does not look like" not in caplog.text


@pytest.mark.parametrize(("name", "advice"), [("x.s16", "cs16"), ("x.i16", "cs16"), ("x.raw", "rs16")])
def test_where_real_or_paired_is_a_guess_the_other_type_is_named(tmp_path, caplog, name, advice):
    STORED.tofile(tmp_path / name)
    read_all(tmp_path / name)
    assert advice in caplog.text


def test_8_bits_widened_with_an_offset_are_cs16(tmp_path):
    narrow = quantised(SIGNAL, "cu8")[0].astype(int)
    for wide in (narrow * 256 - 32640, narrow * 257 - 32768, (narrow - 128) * 256):
        wide.astype("<i2").tofile(tmp_path / "x.raw")
        assert read_all(tmp_path / "x.raw")[0].encoding.name == "cs16"


def test_sdrangels_sigmf_fills_24_bits(tmp_path):
    path = write_sigmf(tmp_path / "x", (STORED.astype("<i4") << 8).tobytes(), "ci32_le")
    np.testing.assert_allclose(read_all(changed_meta(path, {"sdrangel:version": "7.17.0"}))[1], WORTH)


def test_a_loss_after_a_first_capture_above_sample_0_is_counted(tmp_path):
    captures = [{"sample_start": 100, "global_index": 5100}, {"sample_start": 4000, "global_index": 9700}]
    summary = analyze(write_sigmf(tmp_path / "x", STORED.tobytes(), captures=captures), device="fftw")
    assert (summary.samples, summary.dropped_samples) == (9000, 700)


@pytest.mark.parametrize("first", [0, 1_000_000])
def test_annotations_count_from_the_offset_and_end_with_their_capture(tmp_path, first):
    notes = [{"core:sample_start": 1_000_010, "core:sample_count": 5}, {"core:sample_start": 1_000_020}]
    captures = [{"sample_start": first}, {"sample_start": first + 500}]
    info = read_all(write_sigmf(tmp_path / "x", STORED.tobytes(), "ci16_le", captures, notes, offset=10**6))[0]
    assert [each[:2] for each in info.annotations] == [(10, 15), (20, 500)]


def test_metadata_only_is_ignored_beside_a_dataset(tmp_path):
    STORED.tofile(tmp_path / "y.dat")
    path = write_sigmf(tmp_path / "x", b"", dataset="y.dat", metadata_only=True)
    np.testing.assert_allclose(read_all(path)[1], WORTH)


def test_a_required_extension_that_is_unknown_is_named(tmp_path, caplog):
    path = write_sigmf(tmp_path / "x", STORED.tobytes(), extensions=[{"name": "odd", "optional": False}])
    with pytest.raises(InputError, match=r"'odd'.*--format cs16"):
        read_all(path)
    np.testing.assert_allclose(read_all(path, format="cs16")[1], WORTH)
    assert "'odd'" in caplog.text


def test_swapped_samples_are_recorded_with_i_first(tmp_path):
    samples = support.burst()
    (samples.imag + 1j * samples.real).astype(np.complex64).tofile(path := tmp_path / "x.cf32")
    result = cli(
        path,
        "--rate",
        "1M",
        "--swap-iq",
        "--trigger-level",
        "-30",
        "--record",
        tmp_path / "events",
        "--export",
        tmp_path / "x.npz",
    )
    assert result.returncode == 0, result.stderr
    (meta,) = (tmp_path / "events").glob("*.sigmf-meta")
    theirs = sigmf.fromfile(meta).read_samples()
    assert np.fft.fftfreq(len(theirs))[np.abs(np.fft.fft(theirs)).argmax()] == pytest.approx(0.25, abs=1e-3)
    np.testing.assert_array_equal(read_all(meta)[1], theirs)


def test_a_recording_of_the_first_release_with_q_first_still_opens_right(tmp_path):
    path = write_sigmf(tmp_path / "x", STORED.reshape(-1, 2)[:, ::-1].tobytes())
    np.testing.assert_allclose(read_all(changed_meta(path, {"fosphorpy:swap_iq": True}))[1], WORTH)


def test_a_file_that_shrinks_while_it_is_read_says_so(tmp_path):
    SIGNAL.tofile(path := tmp_path / "x.cf32")
    with closing(open_source(path, Input())) as source, pytest.raises(InputError, match="has become shorter"):
        os.truncate(path, 8000)
        while source.read(np.empty(4096, np.uint8)):
            pass


@pytest.mark.parametrize(("peak", "clips"), [(2**23 - 1, True), (-(2**23), True), (2**22, False)])
def test_24_bit_samples_clip_at_their_own_full_scale(tmp_path, peak, clips):
    values = np.tile(np.array([peak, 5, 7, -9], "<i4"), 500).view("u1").reshape(-1, 4)[:, :3]
    fmt = struct.pack("<HHIIHH", 1, 2, 48000, 288000, 6, 24)
    (tmp_path / "x.wav").write_bytes(wav(chunk(b"data", values.tobytes()), fmt=fmt))
    (block,) = read_all(tmp_path / "x.wav")[2]
    assert block.encoding.clips(block.data) == clips
