"""What is not samples is named, and what passes a limit is refused before it costs anything."""

import base64
import gzip
import io
import json
import struct
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import oracle
import pytest
import scipy.io
import specimens as made
from PIL import Image
from support import cli, quantised, read_all, write_sigmf

from fosphorpy import InputError
from fosphorpy.sources.containers.table import recognise
from fosphorpy.triggers.maskfile import read_mask

SIGNAL = oracle.scene(3000)
RAW = quantised(SIGNAL, "cs16")[0].tobytes()


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def picture(kind):
    return written(lambda file: Image.frombytes("RGB", (40, 100), RAW).save(file, kind))


COLUMNS = written(lambda file: np.savetxt(file, SIGNAL.view(np.float32).reshape(-1, 2), delimiter=","))
OTHERS = {
    "columns": (COLUMNS, "is text.*numpy.loadtxt"),
    "columns in UTF-16": (COLUMNS.decode().encode("utf-16"), "is text"),
    "prose": ("Échantillons reçus à Genève.\n".encode("latin-1") * 300, "is text"),
    "zeros first": (b"0,0\n" * 3000 + COLUMNS, "is text"),
    "a Cyrillic table": ("Частота;Уровень\n".encode("cp1251") + COLUMNS, "is text"),
    "base64": (base64.b64encode(RAW), "is text"),
    "bits": (b"0110100" * 2000, "is text"),
    "a log with a NUL": (b"line 1 of a log\n" * 9 + b"\0" + b"and one more\n" * 900, "is text"),
    "page": (b"<!DOCTYPE html>\n<html><body>404 Not Found</body></html>\n", "web page"),
    "xml": (b'<?xml version="1.0"?>\n<a><b>1</b></a>\n', "XML or JSON"),
    "json": (json.dumps([{"rate": 1e6}] * 99, indent=1).encode(), "XML or JSON"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n", "git lfs pull"),
    "matlab": (written(lambda file: scipy.io.savemat(file, {"x": SIGNAL})), "MATLAB.*loadmat"),
    "r3f": (b"Tektronix RSA300 Data File".ljust(16384, b"\0") + RAW, r"\.r3f.*\.siq"),
    "tiq": (b'<DataFile offset="000004096" xmlns="x">'.ljust(4096) + RAW, r"\.tiq"),
    "linrad": (struct.pack("<idd5iB", -1, 1.5e9, 144.1, 1, 0, 1, 2, 96000, 0) + RAW, "Linrad.*tail"),
    "tar": (made.tar({"x.cs16": RAW}), "tar archive.*unpack"),
    "zip": (made.zipped({"x.cs16": RAW}), "zip archive.*unpack"),
    "7z": (b"7z\xbc\xaf\x27\x1c" + RAW, "archive.*unpack"),
    "npz": (written(lambda file: np.savez(file, SIGNAL)), r"\.npz"),
    "pdf": (b"%PDF-1.7\n" + RAW, "document"),
    "program": (Path(sys.executable).read_bytes()[:20000], "program"),
    **{kind: (picture(kind), "picture") for kind in ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")},
}


@pytest.mark.parametrize("kind", OTHERS)
def test_content_is_named_whatever_the_extension_and_format_overrides(tmp_path, caplog, kind):
    data, words = OTHERS[kind]
    for name in ("x.cu8", "x.cfile", "x.wav", "x"):
        (tmp_path / name).write_bytes(data)
        with pytest.raises(InputError, match=words):
            read_all(tmp_path / name)
    assert read_all(tmp_path / "x", format="cu8")[0].samples == len(data) // 2
    assert "all the same" in caplog.text


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ReadGenuineMatFiles_v6.mat", "MATLAB"),
        ("rf@1567105700.000.h5", "Digital RF"),
        ("POCSAG_sample_-_1200_bps.flac", "flac -d"),
    ],
)
def test_real_files_get_one_line_and_exit_2_from_a_file_or_a_pipe(more_recordings, tmp_path, name, words):
    (path := tmp_path / "x.cs16").write_bytes(data := (more_recordings / name).read_bytes())
    for result in (cli(path, "--export", tmp_path / "x.npz"), cli("--export", tmp_path / "x.npz", input=data)):
        assert (result.returncode, result.stderr.count("\n")) == (2, 1) and words in result.stderr
    assert not (tmp_path / "x.npz").exists()


def test_a_format_overrides_a_sweep_log_too(tmp_path, caplog):
    data = b"2020-01-02, 03:04:05.5, 0, 5000000, 1000000.00, 20, -1.5, -2, -3, -4, -5\n" * 90
    (tmp_path / "x").write_bytes(data)
    assert read_all(tmp_path / "x", format="cu8")[0].samples == len(data) // 2
    assert "text sweep log" in caplog.text and "all the same" in caplog.text


def test_kinds_with_no_mark_go_by_their_extension(tmp_path):
    np.concatenate((SIGNAL.real, SIGNAL.imag)).tofile(tmp_path / "x.IQW")
    scipy.io.savemat(tmp_path / "x.mat", {"x": SIGNAL}, format="4")
    for name, words in (("x.IQW", "all I and then all Q"), ("x.mat", "MATLAB")):
        with pytest.raises(InputError, match=words):
            read_all(tmp_path / name)


def test_a_dataset_that_is_a_failed_download_is_named(tmp_path):
    meta = write_sigmf(tmp_path / "x", OTHERS["page"][0])
    with pytest.raises(InputError, match="web page"):
        read_all(meta)
    for pack in (made.tar, made.zipped):
        (tmp_path / "y").write_bytes(pack({"x.sigmf-meta": meta.read_bytes(), "x.sigmf-data": OTHERS["page"][0]}))
        with pytest.raises(InputError, match="web page"):
            read_all(tmp_path / "y")
    with pytest.raises(InputError, match="compressed with gzip"):
        read_all(write_sigmf(tmp_path / "x", gzip.compress(RAW)))
    assert read_all(write_sigmf(tmp_path / "x", RAW, description="<html>notes</html>"))[0].samples == 3000


@pytest.mark.parametrize("dtype", ["i1", "u1", "<i2", "<f4"])
def test_tones_with_no_noise_are_nothing_else(dtype):
    scale, zero = {"i1": (127, 0), "u1": (127, 128), "<i2": (32767, 0), "<f4": (1, 0)}[dtype]
    for period in (4, 8, 10, 16, 20, 40, 64, 100):
        for level_db in range(-40, 1):
            values = 10 ** (level_db / 20) * np.exp(2j * np.pi * np.arange(4096) / period).view(float) * scale + zero
            stored = (values if scale == 1 else np.rint(values)).astype(dtype)
            assert recognise(stored.tobytes()[:8192]) is None, (period, level_db)


def test_noise_of_under_a_bit_and_a_carrier_at_0_hz_are_nothing_else():
    rng = np.random.default_rng(1)
    for _ in range(400):
        carrier = np.tile(np.array([80 * np.exp(2j * np.pi * rng.random())]).view(float), 4096) + rng.normal(0, 4, 8192)
        quiet = np.floor(rng.normal(0, 0.4, 8192))
        for stored in (quiet.astype("i1"), quiet.astype("<i2"), carrier.astype("i1"), (carrier + 128).astype("u1")):
            assert recognise(stored.tobytes()[:8192]) is None


@pytest.mark.parametrize("name", ["cu8", "cs8", "cs16"])
def test_quiet_samples_are_not_taken_for_text(tmp_path, name):
    for offset in (-0.03, 0, 0.08, 0.085):  # printable codes, and tabs and line ends
        for level_db in (-60, -45, -36, -25):
            stored = quantised(oracle.noise(9000, level_db) + np.complex64(offset + offset * 1j), name)[0]
            stored.tofile(tmp_path / f"x.{name}")
            assert read_all(tmp_path / f"x.{name}")[0].samples == 9000


def sigmf_text(captures=(), annotations=()):
    return json.dumps({"global": {"core:datatype": "ci16_le"}, "captures": captures, "annotations": annotations})


BEYOND_LIMITS = {
    "junk.wav": (lambda: made.wav(made.chunk(b"JUNK", b"") * 10**6, made.chunk(b"data", RAW)), "10,000 chunks"),
    "crumbs.wav": (lambda: made.wav(made.chunk(b"data", RAW[:4]) * 10**6), "10,000 chunks"),
    "x.sigmf-meta": (lambda: sigmf_text([{}] * 1_500_000).encode(), "1,000,000 captures"),
    "x.wv": (lambda: b"{TYPE:SMU-WV}" + b"{A:b}" * 10**5, "10,000 tags"),
    "x.zip": (lambda: made.zipped({str(n): b"" for n in range(10_001)}), "10,000 members"),
    "bzip2.sigmf.zip": (lambda: made.zipped({"x.sigmf-meta": bytes(30 << 20)}, zipfile.ZIP_BZIP2), "unzip it"),
    "x.xml": (lambda: b'<!DOCTYPE a [<!ENTITY b "c">]>' + made.signal_hound_xml().partition(b"?>")[2], "entities"),
    "mask.csv": (lambda: b"1,2\n" * 2_000_000, "200,000 points"),
}


@pytest.mark.parametrize("name", BEYOND_LIMITS)
def test_limits_are_named_before_memory_is_spent(tmp_path, name):
    make, words = BEYOND_LIMITS[name]
    (tmp_path / name).write_bytes(make())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=words):
            (read_mask if name == "mask.csv" else read_all)(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()
