"""Containers from real writers and from their specifications, whole and damaged."""

import io
import json
import struct
import tarfile

import numpy as np
import oracle
import pytest
import scipy.io.wavfile
import sigmf
import support
import systems
from specimens import blue, chunk, perseus, sdriq, siq_header, wav, write_with_gnu_radio
from support import cli, quantised, read_all, write_sigmf

from fosphorpy import InputError, Summary, analyze

SIGNAL = oracle.scene(3000)
STORED, WORTH = quantised(SIGNAL, "cs16")


@pytest.fixture(scope="module")
def gnuradio_files(tmp_path_factory):
    return write_with_gnu_radio(tmp_path_factory.mktemp("gnuradio"), SIGNAL)


@pytest.mark.parametrize("container", ["wav", "rf64"])
def test_gnu_radios_wav_files(gnuradio_files, container, caplog):
    for kind, error in {
        "PCM_U8": 2e-2,
        "PCM_16": 1e-4,
        "PCM_24": 1e-6,
        "PCM_32": 1e-6,
        "FLOAT": 0,
        "DOUBLE": 0,
    }.items():
        info, samples, _ = read_all(gnuradio_files / f"{container}-{kind}.wav")
        assert info.tuning.sample_rate == 48000
        np.testing.assert_allclose(samples, SIGNAL, atol=error)
    assert not caplog.text


@pytest.mark.parametrize("name", ["inline.dat", "detached.dat"])
def test_gnu_radios_metadata_files(gnuradio_files, name):
    info, samples, blocks = read_all(gnuradio_files / name)
    np.testing.assert_array_equal(samples, SIGNAL)
    assert (info.tuning.sample_rate, info.start_time) == (1e6, 1600000000.5)
    assert [(b.position, b.dropped, b.tuning.center_hz) for b in blocks] == [
        (0, 0, 1e8),
        (1000, 500, 1e8),
        (2000, 0, 2e8),
    ]


@pytest.mark.parametrize("size", [None, 0, 0xFFFFFFFF, 0x7FFFFFF0, 4000])
def test_wav_sizes_that_cannot_be_trusted(tmp_path, caplog, size):
    after = chunk(b"LIST", b"INFO odd.") if size is None else b""
    data = wav(chunk(b"JUNK", b"odd"), chunk(b"data", STORED.tobytes(), size), after)
    (tmp_path / "x.wav").write_bytes(data)
    np.testing.assert_allclose(read_all(tmp_path / "x.wav")[1], WORTH)
    assert ("its header gives" in caplog.text) == (size is not None)
    assert cli("--export", tmp_path / "x.npz", "--device", "fftw", input=data).returncode == 0
    support.assert_same_totals(Summary.load(tmp_path / "x.npz"), analyze(tmp_path / "x.wav", device="fftw"))


def test_a_wav_size_that_wrapped_at_4_gib(tmp_path):
    with open(tmp_path / "x.wav", "wb") as file:
        file.write(wav(chunk(b"data", b"", 400)))
        file.seek(2**32 + 400, io.SEEK_CUR)
        file.write(chunk(b"LIST", b"INFO"))
    assert json.loads(cli(tmp_path / "x.wav", "--info", "--json").stdout)["samples"] == 2**30 + 100


def test_a_kiwisdr_file_on_stdin(recordings, tmp_path):
    path = recordings / "20171127T104156Z_77500_DF0KL_iq.wav"
    cli("--export", tmp_path / "x.npz", "--device", "fftw", input=path.read_bytes())
    support.assert_same_totals(Summary.load(tmp_path / "x.npz"), analyze(path, device="fftw"))


def test_wav_forms(tmp_path):
    path, data = tmp_path / "x.wav", chunk(b"data", STORED.tobytes())
    extensible = struct.pack("<HHIIHHHHII12x", 0xFFFE, 2, 48000, 192000, 4, 16, 22, 16, 3, 1)
    path.write_bytes(wav(data, fmt=extensible))
    np.testing.assert_allclose(read_all(path)[1], WORTH)
    np.testing.assert_allclose(read_all(path, format="rs16", channel=1)[1], WORTH.imag)
    binary = struct.pack("<8H16xI128x", 2020, 1, 4, 2, 3, 4, 5, 0, 7_100_000)
    xml = '<SDR-XML-Root><Definition RadioCenterFreq="7100000" UTCSeconds="1577934245"/></SDR-XML-Root>'
    for auxi in (binary, xml.encode("utf-16-le"), xml.encode()):
        path.write_bytes(wav(chunk(b"auxi", auxi), data))
        info = read_all(path)[0]
        assert (info.tuning.center_hz, info.start_time) == (7.1e6, 1577934245)
    scipy.io.wavfile.write(path, 8000, STORED[::2])
    np.testing.assert_allclose(read_all(path)[1], WORTH.real)


@pytest.mark.parametrize("kind", "cr")
@pytest.mark.parametrize("component", ["f32", "f64", "i32", "i16", "u32", "u16", "i8", "u8"])
def test_every_sigmf_type(tmp_path, kind, component):
    bits, values = int(component[1:]), SIGNAL.view(np.float32).astype(float)
    scale, zero = (1, 0) if component[0] == "f" else (2 ** (bits - 1), 2 ** (bits - 1) * (component[0] == "u"))
    for order in ("_le", "_be") if bits > 8 else ("",):
        stored = (values * scale + zero).astype(f"{'>' if order == '_be' else '<'}{component[0]}{bits // 8}")
        path = write_sigmf(tmp_path / "x", stored.tobytes(), kind + component + order)
        worth = (stored.astype(float) - zero) / scale
        worth = worth.view(complex) if kind == "c" else worth
        oracle.assert_agrees(analyze(path, device="fftw"), oracle.spectra_db(worth))


@pytest.mark.parametrize("suffix", [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"])
def test_archives_from_the_sigmf_library(tmp_path, suffix):
    SIGNAL.tofile(tmp_path / "x.sigmf-data")
    recording = sigmf.SigMFFile(
        data_file=tmp_path / "x.sigmf-data", global_info={"core:datatype": "cf32_le", "core:sample_rate": 1e6}
    )
    recording.add_capture(0, {"core:frequency": 1e8, "core:datetime": "2020-01-02T03:04:05Z"})
    recording.add_annotation(10, 20, {"core:label": "here"})
    recording.archive(tmp_path / f"packed{suffix}")
    info, samples, _ = read_all(tmp_path / f"packed{suffix}")
    np.testing.assert_array_equal(samples, SIGNAL)
    assert (info.samples, info.tuning.center_hz, info.start_time) == (3000, 1e8, 1577934245)
    assert info.annotations == ((10, 30, None, None, "here"),)


def test_sigmf_by_any_of_its_names_with_channels_and_headers(tmp_path):
    meta = write_sigmf(
        tmp_path / "x", np.stack((STORED.view("u4") * 0, STORED.view("u4")), 1).tobytes(), num_channels=2
    )
    for name in (meta, tmp_path / "x.sigmf-data", tmp_path / "x"):
        np.testing.assert_allclose(read_all(name, channel=1)[1], WORTH)
    with pytest.raises(InputError, match="no channel 2"):
        read_all(meta, channel=2)
    (tmp_path / "y.dat").write_bytes(b"abc" + STORED[:200].tobytes() + b"defg" + STORED[200:].tobytes() + b"hijkl")
    captures = [{"sample_start": 0, "header_bytes": 3}, {"sample_start": 100, "header_bytes": 4}]
    meta = write_sigmf(tmp_path / "y", b"", captures=captures, dataset="y.dat", trailing_bytes=5)
    for name in (meta, tmp_path / "y.dat"):
        np.testing.assert_allclose(read_all(name)[1], WORTH)
    assert analyze(meta, device="fftw").spectra == 8


def test_totals_never_mix_tunings(tmp_path):
    parts = [oracle.tone(4096, 0.25), oracle.tone(4096, -0.25), oracle.tone(4096, 0.125)]
    captures = [{"sample_start": 4096 * n, "frequency": hz} for n, hz in enumerate((1e8, 2e8, 1e8))]
    meta = write_sigmf(tmp_path / "x", np.concatenate(parts).tobytes(), "cf32_le", captures)
    assert cli(meta, "--export", tmp_path / "out.npz").returncode == 0
    first, second = Summary.load(tmp_path / "out.npz"), Summary.load(tmp_path / "out-2.npz")
    oracle.assert_agrees(first, np.concatenate([oracle.spectra_db(parts[0]), oracle.spectra_db(parts[2])]))
    assert second.peak() == pytest.approx((199.75e6, -20), abs=0.01)
    assert analyze(meta, tuning=1, device="fftw").center_hz == 2e8
    with pytest.raises(InputError, match="tuning="):
        analyze(meta)


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_sidecars_as_people_save_them(tmp_path, codec):
    STORED.tofile(tmp_path / "Q.C16")
    (tmp_path / "q.txt").write_bytes("Sample_Rate = 500000\r\ncenter_frequency=433920000\r\n".encode(codec))
    meta = write_sigmf(
        tmp_path / "x", STORED.tobytes(), captures=[{"sample_start": 0, "frequency": 433.92e6}], sample_rate=5e5
    )
    text = json.dumps(json.loads(meta.read_text()), indent=1).replace("\n", "\r\n")
    meta.unlink()
    (tmp_path / "X.SIGMF-META").write_bytes(text.encode(codec))
    for name in ("Q.C16", "x.sigmf-data", "X.SIGMF-META"):
        tuning = read_all(tmp_path / name)[0].tuning
        assert (tuning.sample_rate, tuning.center_hz) == (5e5, 433.92e6)


def test_nothing_leads_out_of_its_folder(tmp_path):
    (inside := tmp_path / "inside").mkdir()
    STORED.tofile(tmp_path / "secret")
    links = ["link"] if systems.make_link(inside / "link", tmp_path / "secret") else []
    for dataset in ("../secret", str(tmp_path / "secret"), "..\\secret", *links):
        with pytest.raises(InputError, match="folder"):
            read_all(write_sigmf(inside / "x", b"", dataset=dataset))
    with tarfile.open(inside / "a.sigmf", "w") as archive:
        archive.add(write_sigmf(inside / "x", b""), "../x.sigmf-meta")
        link = tarfile.TarInfo("../x.sigmf-data")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "secret")
        archive.addfile(link)
    with pytest.raises(InputError, match="lacks its samples"):
        read_all(inside / "a.sigmf")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["inside", "secret"]


def test_metadata_has_a_size_limit(tmp_path):
    with open(tmp_path / "x.sigmf-meta", "wb") as file:
        file.truncate(10**10)
    with pytest.raises(InputError, match="32 MiB"):
        read_all(tmp_path / "x.sigmf-meta")


@pytest.mark.parametrize(
    "data",
    [sdriq(STORED), blue(STORED), blue(STORED, ">"), perseus(STORED), siq_header(STORED) + STORED.tobytes()],
    ids=["sdriq", "blue", "big-endian blue", "perseus", "siq"],
)
def test_headers_are_found_by_content(tmp_path, data):
    (tmp_path / "x.dat").write_bytes(data)
    info, samples, _ = read_all(tmp_path / "x.dat")
    np.testing.assert_allclose(samples, WORTH)
    assert (info.tuning.sample_rate, info.tuning.center_hz, info.start_time) == pytest.approx(
        (48000, 7.1e6, 1577934245), abs=1e-3
    )


def test_npy_files(tmp_path, caplog):
    np.save(tmp_path / "x.npy", STORED)
    np.testing.assert_allclose(read_all(tmp_path / "x.npy")[1], WORTH.view(float))
    assert "--format cs16" in caplog.text
    for array in (
        WORTH,
        WORTH.astype(">c8"),
        STORED.reshape(-1, 2),
        WORTH[None],
        STORED.view([("r", "<i2"), ("i", "<i2")]),
    ):
        np.save(tmp_path / "x.npy", array)
        np.testing.assert_allclose(read_all(tmp_path / "x.npy")[1], WORTH)
    for array in (np.zeros((9, 9)), np.array([print])):
        np.save(tmp_path / "x.npy", array)
        with pytest.raises(InputError, match="one row of numbers"):
            read_all(tmp_path / "x.npy")
