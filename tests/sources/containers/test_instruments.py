"""What instruments and other programs save: real files where there are any, and otherwise their layouts."""

import bz2
import gzip
import json
import lzma
import shutil
import zipfile

import numpy as np
import oracle
import pytest
import specimens as made
from specimens import TIME
from support import cli, quantised, read_all, write_sigmf

from fosphorpy import InputError, analyze, cut

SIGNAL = oracle.scene(3000)
STORED, WORTH = quantised(SIGNAL, "cs16")
REAL_FILES = [
    "FromFSW_1ch_WithPreview.iq.tar",
    "huge_dummy.wv",
    "Example1_1Msps_8bits.pcapng",
    "Example2_100Msps_12bits.pcapng",
    "unaveraged.coco",
]


def described(info):
    return info.tuning.sample_rate, info.tuning.center_hz, info.start_time


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files_under_any_name(more_recordings, tmp_path, caplog, name):
    (entry,) = [each for each in json.loads((more_recordings / "manifest.json").read_text()) if each["file"] == name]
    for path in (more_recordings / name, shutil.copy(more_recordings / name, tmp_path / "x.cfile")):
        info, samples, _ = read_all(path)
        assert described(info)[:2] == (entry["sample_rate"], entry["center_hz"])
        assert info.samples == len(samples) == entry["samples"]
        power_db = 10 * np.log10(np.mean(np.abs(samples.astype(complex)) ** 2))
        assert power_db == pytest.approx(entry["mean_power_dbfs"], abs=0.011)
    assert not caplog.text
    cut(path, tmp_path / "part.cf32", start="100samples", duration="700samples")
    np.testing.assert_array_equal(read_all(tmp_path / "part.cf32")[1], samples[100:800])


@pytest.mark.parametrize("dtype", ["i1", "<i2", "<i4", "<f4", "<f8"])
def test_iq_tar_of_every_type_is_in_dbfs_and_gives_the_offset_to_dbm(tmp_path, dtype):
    scale = 2.0 ** (8 * np.dtype(dtype).itemsize - 1) if "i" in dtype else 1
    stored = (SIGNAL.view(np.float32).astype(float) * scale).astype(dtype)
    (path := tmp_path / "x.iq.tar").write_bytes(made.iq_tar(stored))
    info, samples, _ = read_all(path)
    np.testing.assert_allclose(samples, (stored.astype(float) / scale).view(complex), rtol=1e-6)
    assert described(info) == (48000, 7.1e6, None)
    volts = stored.astype(float).view(complex) * 0.001
    power_dbfs = 10 * np.log10(np.mean(np.abs(samples) ** 2))
    assert power_dbfs + info.level_offset_db == pytest.approx(10 * np.log10(np.mean(np.abs(volts) ** 2) / 50e-3))


def test_iq_tar_with_channels_real_samples_and_polar_ones(tmp_path):
    path = tmp_path / "x.iq.tar"
    path.write_bytes(made.iq_tar(STORED, channels=2))
    np.testing.assert_allclose(read_all(path, channel=1)[1], WORTH[1::2])
    path.write_bytes(made.iq_tar(STORED, form="real"))
    np.testing.assert_allclose(read_all(path)[1], WORTH.view(float))
    path.write_bytes(made.iq_tar(STORED, form="polar"))
    with pytest.raises(InputError, match=r"polar.*save it as complex"):
        read_all(path)


def test_wv_samples_lie_between_tags(tmp_path):
    (tmp_path / "x.wv").write_bytes(made.wv(STORED))
    info, samples, _ = read_all(tmp_path / "x.wv")
    np.testing.assert_allclose(samples, WORTH)
    assert described(info) == (48000, None, None)


@pytest.mark.parametrize(("dtype", "scale"), [("<i2", 2**15), (">i2", 2**15), ("<i4", 2**31), ("<f4", 1)])
def test_siq_in_one_file_or_two(tmp_path, dtype, scale):
    stored = (WORTH.view(float) * scale).astype(dtype)
    (tmp_path / "x.siq").write_bytes(made.siq_header(stored) + stored.tobytes())
    (tmp_path / "y.siqh").write_bytes(made.siq_header(stored))
    stored.tofile(tmp_path / "y.siqd")
    for name in ("x.siq", "y.siqh", "y.siqd"):
        info, samples, _ = read_all(tmp_path / name)
        np.testing.assert_allclose(samples, WORTH)
        assert described(info) == (48000, 7.1e6, TIME)
    peak_volts = scale * 0.001
    offset_db = 10 * np.log10(peak_volts**2 / 2 / 50e-3)
    assert f"--level-offset {offset_db:.2f}" in cli(tmp_path / "x.siq", "--info").stdout


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_signal_hound_by_either_file(tmp_path, codec):
    (tmp_path / "x.XML").write_bytes(made.signal_hound_xml().decode().encode(codec))
    STORED.tofile(tmp_path / "x.iq")
    for name in ("x.XML", "x.iq"):
        info, samples, _ = read_all(tmp_path / name)
        np.testing.assert_allclose(samples, WORTH)
        assert (*described(info), info.level_offset_db) == (48000, 7.1e6, TIME, pytest.approx(-20))


def test_signal_hound_floats_that_call_themselves_shorts_get_a_word(tmp_path, caplog):
    (tmp_path / "x.xml").write_bytes(made.signal_hound_xml())
    SIGNAL.tofile(tmp_path / "x.iq")
    read_all(tmp_path / "x.xml")
    assert "--format cf32" in caplog.text


@pytest.mark.parametrize("compressed", [True, False])
def test_ziq(tmp_path, caplog, compressed):
    for stored, worth in (quantised(SIGNAL, "cs8"), (STORED, WORTH), (SIGNAL.view(np.float32), SIGNAL)):
        (tmp_path / "x.ziq").write_bytes(made.ziq(stored, compressed))
        info, samples, _ = read_all(tmp_path / "x.ziq")
        np.testing.assert_allclose(samples, worth)
        assert info.tuning.sample_rate == 48000
    assert not caplog.text


@pytest.mark.parametrize("module", [gzip, bz2, lzma, made.zstd])
def test_compression_is_found_by_content_around_any_container(tmp_path, module):
    for data in (made.perseus(STORED), made.iq_tar(STORED), made.sdriq(STORED)):
        (tmp_path / "x.cfile").write_bytes(module.compress(data))
        info, samples, _ = read_all(tmp_path / "x.cfile")
        np.testing.assert_allclose(samples, WORTH)
        assert (info.samples, info.tuning.center_hz) == (3000, 7.1e6)


def test_format_changes_the_type_but_a_container_is_still_unwrapped(tmp_path):
    for data in (made.wv(STORED), made.iq_tar(STORED), made.ziq(STORED), made.siq_header(STORED) + STORED.tobytes()):
        (tmp_path / "x").write_bytes(data)
        np.testing.assert_allclose(read_all(tmp_path / "x", format="cs16")[1], WORTH)
        np.testing.assert_allclose(read_all(tmp_path / "x", format="rs16")[1], WORTH.view(float))


@pytest.fixture
def two_recordings(tmp_path):
    for name, cycles in (("left", -0.25), ("right", 0.25)):
        write_sigmf(tmp_path / name, oracle.tone(4096, cycles).tobytes(), "cf32_le")
    members = {f"both/{path.name}": path.read_bytes() for path in tmp_path.iterdir()}
    (tmp_path / "x.tar").write_bytes(made.tar(members))
    (tmp_path / "x.bin").write_bytes(made.zipped(members, zipfile.ZIP_STORED))
    streams = [{"name": "left", "hash": "0"}, {"name": "right", "hash": "0"}]
    (tmp_path / "x.sigmf-collection").write_text(json.dumps({"collection": {"core:streams": streams}}))
    return tmp_path


@pytest.mark.parametrize("name", ["x.tar", "x.bin", "x.sigmf-collection"])
def test_the_first_recording_opens_and_the_others_are_listed(two_recordings, caplog, name):
    path = two_recordings / name
    assert analyze(path, device="fftw").peak()[0] == pytest.approx(-250e3)
    assert "1: right" in caplog.text and "--recording" in caplog.text
    caplog.clear()
    for choice in (1, "1", "right", "RIGHT.sigmf-meta"):
        assert analyze(path, recording=choice, device="fftw").peak()[0] == pytest.approx(250e3)
    assert not caplog.text
    assert json.loads(cli(path, "--info", "--json", "--recording", "right").stdout)["recordings"] == ["left", "right"]
    with pytest.raises(InputError, match=r"no recording 2.*0: left, 1: right"):
        read_all(path, recording=2)


def test_a_choice_of_recording_is_never_ignored(two_recordings):
    for target in (two_recordings / "left", SIGNAL):
        with pytest.raises((InputError, TypeError), match="recording"):
            analyze(target, recording=1, device="fftw")
    assert "has no recording" in cli("--recording", "1", "--info", input=SIGNAL.tobytes()).stderr


def test_no_name_leads_out_of_its_archive_or_folder(tmp_path):
    (inside := tmp_path / "inside").mkdir()
    write_sigmf(tmp_path / "secret", STORED.tobytes())
    secret = tmp_path / "secret.sigmf-data"
    for name in ("../secret.sigmf-data", str(secret), "..\\secret.sigmf-data"):
        streams = [{"name": name.removesuffix(".sigmf-data")}]
        for data in (
            made.iq_tar(STORED, data_name=name),
            made.signal_hound_xml(name),
            json.dumps({"collection": {"core:streams": streams}}).encode(),
        ):
            (inside / "x").write_bytes(data)
            with pytest.raises(InputError, match=r"lacks its samples|same folder"):
                read_all(inside / "x")


def test_an_iq_tar_of_two_recordings_lists_both(tmp_path):
    members = {"a.xml": made.iq_tar_xml(STORED, data_name="a"), "b.xml": made.iq_tar_xml(STORED, data_name="b")}
    (tmp_path / "x").write_bytes(made.tar(members | {"a": bytes(STORED.nbytes), "b": STORED.tobytes()}))
    info, samples, _ = read_all(tmp_path / "x", recording="b")
    np.testing.assert_allclose(samples, WORTH)
    assert info.recordings == ("a", "b")


def test_samples_beside_a_sidecar_may_be_compressed_and_a_header_unpadded(tmp_path):
    (tmp_path / "x.xml").write_bytes(made.signal_hound_xml())
    (tmp_path / "x.siqh").write_bytes(made.siq_header(STORED).rstrip())
    for sidecar, name in (("x.xml", "x.iq.gz"), ("x.siqh", "x.siqd.gz")):
        (tmp_path / name).write_bytes(gzip.compress(STORED.tobytes()))
        np.testing.assert_allclose(read_all(tmp_path / sidecar)[1], WORTH)


def test_a_damaged_sidecar_or_a_short_count_does_not_hide_samples_silently(tmp_path, caplog):
    (tmp_path / "x.xml").write_bytes(made.signal_hound_xml()[:-30])
    STORED.tofile(tmp_path / "x.iq")
    with pytest.raises(InputError, match=r"damaged.*--format"):
        read_all(tmp_path / "x.iq")
    np.testing.assert_allclose(read_all(tmp_path / "x.iq", format="cs16")[1], WORTH)
    (tmp_path / "x.siq").write_bytes(made.siq_header(STORED[:200]) + STORED.tobytes())
    assert read_all(tmp_path / "x.siq")[0].samples == 100 and "longer than its header" in caplog.text
