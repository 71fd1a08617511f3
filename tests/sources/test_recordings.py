"""Real recordings, file names, sample types, and judging a type from content."""

import bz2
import gzip
import json
import lzma
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import oracle
import pytest
from specimens import zstd
from support import quantised, read_all

from fosphorpy import InputError, analyze
from fosphorpy.core.options import Input
from fosphorpy.core.units import parse_hz, parse_samples
from fosphorpy.sources.opening import open_source

STATED = ("g001", "signal_sidelink", "Q5", "20171127", "is7spino", "offset_tone", "V16", "sigmf_logo", "sin.tmp")


def test_every_real_recording_opens_with_no_options(recordings):
    manifest = json.loads((recordings / "manifest.json").read_text())
    assert len(manifest) == 18
    for entry in manifest:
        info, samples, _ = read_all(recordings / entry["file"])
        if info.encoding.name == "cu8":  # the manifest centres these on 128
            samples = samples - (0.6 + 0.6j) / 128
        if "2 channels" in entry["format"]:
            samples = np.concatenate((samples, read_all(recordings / entry["file"], channel=1)[1]))
        assert info.samples == entry["samples"], entry["file"]
        power_db = 10 * np.log10(np.mean(np.abs(samples.astype(complex)) ** 2))
        assert power_db == pytest.approx(entry["mean_power_dbfs"], abs=0.011), entry["file"]
        found, true = (info.tuning.sample_rate, info.tuning.center_hz), (entry["sample_rate"], entry["center_hz"])
        if entry["file"].startswith(STATED):
            assert found == pytest.approx(true, abs=0.5), entry["file"]
        elif not entry["file"].startswith("vdl2"):
            assert all(value in (None, right) for value, right in zip(found, true, strict=True)), entry["file"]


def test_content_alone_tells_the_type_of_each_raw_recording(recordings, tmp_path):
    for entry in json.loads((recordings / "manifest.json").read_text()):
        if entry["format"].startswith("raw"):
            shutil.copy(recordings / entry["file"], tmp_path / "x.bin")
            assert read_all(tmp_path / "x.bin")[0].encoding.sigmf_name == entry["format"].split()[1], entry["file"]


def test_an_option_wins_over_a_header_and_a_header_over_a_name(recordings, tmp_path):
    shutil.copy(recordings / "vdl2_model_16b_1050kHz.wav", path := tmp_path / "g001_433.92M_250k.wav")
    info = read_all(path)[0]
    assert (info.tuning.sample_rate, info.origins["sample_rate"], info.origins["center_hz"]) == (
        44100,
        "WAV header",
        "file name",
    )
    info = read_all(path, sample_rate=1.05e6)[0]
    assert (info.tuning.sample_rate, info.origins["sample_rate"]) == (1.05e6, "option")


@pytest.mark.parametrize(
    ("name", "encoding", "rate", "center", "time"),
    [
        ("g001_433.92M_250k.CU8", "cu8", 250e3, 433.92e6, None),
        ("gqrx_20200102_030405_144800000_2999999_fc.raw", "cf32", 2999999, 144.8e6, 1577934245),
        ("sigdigger_20200102_030405Z_250000_433920000_float32_iq.raw", "cf32", 250e3, 433.92e6, 1577934245),
        ("name-f1.000000e+08-s2.000000e+06-t20200102030405.cfile", "cf32", 2e6, 1e8, None),
        ("RTL-SDR-20200102_030405-433_92MHz-1_5MSps-300KHz.complex16s", "cs8", 1.5e6, 433.92e6, None),
        ("2020-01-02_03-04-05_6000000SPS_1701300000Hz.s16", "cs16", 6e6, 1701.3e6, 1577934245),
        ("baseband_100500000Hz_03-04-05_02-01-2020.cs16", "cs16", None, 100.5e6, None),
        ("SDRSharp_20200102_030405Z_7100kHz_IQ.cs16", "cs16", None, 7.1e6, 1577934245),
        ("SDRSharp_20200102_030405Z_0Hz_IQ.cs16", "cs16", None, None, 1577934245),
        ("HDSDR_20200102_030405Z_14200kHz_RF.sc16", "cs16", None, 14.2e6, 1577934245),
        ("HDSDR_20200102_030405Z_14200kHz_AF.s16", "rs16", None, None, None),
        ("SDRuno_20200102_030405Z_1000kHz.c16", "cs16", None, 1e6, 1577934245),
        ("HackRF_20200102_030405Z_915000kHz_IQ.c8", "cs8", None, 915e6, None),
        ("rtlsdr_868.950M_1M6_samples2.cu8", "cu8", 1.6e6, 868.95e6, None),
        ("2023-08-05_18-02-45-1691258565.534000_8000000SPS_2284000000Hz.s16", "cs16", 8e6, 2284e6, 1691258565.534),
        ("gamutrf_recording1_915000000Hz_20480000sps.s16", "cs16", 20.48e6, 915e6, None),
        ("2020-01-02_03-04-05_6000000SPS_1701300000Hz.f32", "cf32", 6e6, 1701.3e6, 1577934245),
        ("lte_4Msps_short.cs16", "cs16", 4e6, None, None),
        ("433.92M_250k_door.cu8", "cu8", 250e3, 433.92e6, None),
        ("g001_433.92M_250k (1).cu8", "cu8", 250e3, 433.92e6, None),
        ("pass_400000000Hz_IQ.cs16", "cs16", None, 400e6, None),
        ("dist_10m_433.92M_250k.cu8", "cu8", 250e3, 433.92e6, None),
        ("lnb_10489MHz_2Msps.cu8", "cu8", 2e6, 10489e6, None),
        ("tone_1kHz_iq.cu8", "cu8", None, None, None),
        ("door_433_92M_250k.cu8", "cu8", 250e3, None, None),
        ("door_43392M_250k.cu8", "cu8", 250e3, None, None),
        ("scan_88MHz_108MHz_2Msps.cu8", "cu8", 2e6, None, None),
        ("capture_10MHz.fc32", "cf32", None, None, None),
        ("capture_2_4Msps.cf64", "cf64", None, None, None),
        ("pager_152.48MHz_1.2Msps.cs32", "cs32", 1.2e6, 152.48e6, None),
    ],
)
def test_names(tmp_path, name, encoding, rate, center, time):
    (tmp_path / name).write_bytes(bytes(64))
    info = read_all(tmp_path / name)[0]
    assert (info.encoding.name, info.tuning.sample_rate, info.tuning.center_hz, info.start_time) == (
        encoding,
        rate,
        center,
        time,
    )


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma), (".zst", zstd)])
def test_compressed_files_are_streamed(tmp_path, caplog, suffix, module):
    stored, worth = quantised(oracle.scene(300_000), "cs16")
    path, packed = tmp_path / f"x.cs16{suffix}", module.compress(stored.tobytes())
    path.write_bytes(packed)
    np.testing.assert_allclose(read_all(path)[1], worth)
    np.testing.assert_allclose(read_all(path, start="1000samples", duration="5ksamples")[1], worth[1000:6000])
    path.write_bytes(packed[: -len(packed) // 30])
    assert 100_000 < len(read_all(path)[1]) < 300_000
    assert "cut off" in caplog.text
    path.write_bytes(packed[:20] + bytes(range(256)) * 9)
    with pytest.raises(InputError, match="decompress"):
        read_all(path)


@pytest.mark.parametrize("name", ["cu8", "cs8", "cs16"])
@pytest.mark.parametrize("signal", ["scene", "full-scale tone"])
def test_integers_under_a_wrong_or_empty_name(tmp_path, caplog, name, signal):
    samples = oracle.scene(50_000) if signal == "scene" else oracle.tone(50_000, 0.1234, 0.98)
    for file in ("x.cfile", "x.raw"):
        quantised(samples, name)[0].tofile(tmp_path / file)
    with pytest.raises(InputError, match=f"does not look like cf32.*--format {name}"):
        read_all(tmp_path / "x.cfile")
    assert read_all(tmp_path / "x.raw")[0].origins["format"] == "content"
    assert f"looks like {name}" in caplog.text
    caplog.clear()
    read_all(tmp_path / "x.raw", format=name)
    assert not caplog.text
    read_all(tmp_path / "x.raw", format="cs8" if name != "cs8" else "cu8")
    assert f"--format {name}" in caplog.text


def test_unclear_content_asks_for_the_format(tmp_path):
    for content in (np.random.default_rng(1).bytes(50_000), bytes(50_000)):
        (tmp_path / "x.iq").write_bytes(content)
        with pytest.raises(InputError, match=r"cannot tell.*--format"):
            read_all(tmp_path / "x.iq")


def test_floats_with_many_bad_samples_are_still_floats(tmp_path):
    samples = oracle.scene(9000) * 3000
    samples[:6000] = np.nan
    samples.tofile(tmp_path / "x.cfile")
    assert analyze(tmp_path / "x.cfile", device="fftw").bad_samples == 6000


def test_corrections(tmp_path, device):
    samples = oracle.tone(9000, 0.25, 0.5)
    np.rint(samples.view(np.float32) * 2048).astype("<i2").tofile(path := tmp_path / "x.cs16")
    assert analyze(path, device=device).peak() == pytest.approx((0.25, -30.10), abs=0.01)
    assert analyze(path, device=device, full_scale=2048, swap_iq=True).peak() == pytest.approx((-0.25, -6.02), abs=0.01)
    part = analyze(path, device=device, sample_rate=1000, start=2, duration="3500ms")
    assert (part.samples, part.row_start_sample[0]) == (3500, 2000)
    with pytest.raises(InputError, match="past the end"):
        analyze(path, start="9000samples")
    with pytest.raises(InputError, match="rate is unknown"):
        analyze(path, start=1)


def test_a_100_gb_file_is_not_read_to_be_opened_or_sought(tmp_path):
    tail = oracle.scene(4096)
    with open(path := tmp_path / "huge.cfile", "wb") as file:
        file.seek(100 * 10**9)
        file.write(tail.tobytes())
    with closing(open_source(path, Input())) as source:
        source.seek(source.info.samples - 4096)
        np.testing.assert_array_equal(source.read(np.empty(1 << 20, np.uint8)).data.view(np.complex64), tail)


@pytest.mark.parametrize(
    "text", ["2.4M", "2.4e6", "2400k", "2.4 MHz", "2.4MSps", "2_400_000", "2.4 MS/s", "0.0024G", "2M4"]
)
def test_numbers_as_people_type_them(text):
    assert parse_hz(text) == 2_400_000


@pytest.mark.parametrize("text", ["2,4M", "2,400,000", "2_4M", "fast", "nan", "1e999", "", "2.4MM", "2.4M\nHz"])
def test_numbers_that_would_be_a_guess(text):
    with pytest.raises(InputError, match="write it like"):
        parse_hz(text)


@pytest.mark.parametrize("filling", ["1", " "])
def test_a_long_run_in_a_number_is_refused_and_does_not_hang(filling):
    with pytest.raises(InputError, match="write it like"):
        parse_samples("1" + filling * 500_000 + "x\nx", 1e6)


def test_places_in_seconds_or_samples():
    assert [parse_samples(text, 1e6) for text in ("2", "2s", "2000ms", "2Msamples", "2000000 samples")] == [
        2_000_000
    ] * 5
    assert parse_samples("2000000\nsamples", 1e6) == 2_000_000


@pytest.mark.parametrize("name", ["x.cf32", "x.cf32.gz"])
def test_a_recording_gives_any_stretch_to_any_thread(tmp_path, name):
    samples = oracle.noise(200_000)
    (tmp_path / name).write_bytes(gzip.compress(samples.tobytes()) if name.endswith(".gz") else samples.tobytes())
    starts = np.random.default_rng(1).integers(0, 190_000, 40).tolist()
    with closing(open_source(tmp_path / name, Input())) as player, ThreadPoolExecutor(4) as pool:
        blocks = list(pool.map(lambda start: player.recording.read(start, 9000, np.empty(1 << 17, np.uint8)), starts))
    for start, block in zip(starts, blocks, strict=True):
        np.testing.assert_array_equal(block.data.view(np.complex64), samples[start : start + 9000])
