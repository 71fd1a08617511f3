"""Containers from real writers and from their specifications, whole and damaged."""

import contextlib
import io
import json
import struct
import tarfile
import tracemalloc
import zlib

import numpy as np
import oracle
import pytest
import scipy.io.wavfile
import sigmf
import support
from hypothesis import given
from hypothesis import strategies as st
from support import cli, quantised, read_all, write_sigmf

from fosphorpy import InputError, Summary, analyze
from fosphorpy.sources.streams.zeromq import split_tags
from fosphorpy.triggers.maskfile import read_mask

SIGNAL = oracle.scene(3000)
STORED, WORTH = quantised(SIGNAL, "cs16")


def chunk(tag, payload, size=None):
    return tag + struct.pack("<I", len(payload) if size is None else size) + payload + bytes(len(payload) % 2)


def wav(*chunks, fmt=None):
    body = b"WAVE" + chunk(b"fmt ", fmt or struct.pack("<HHIIHH", 1, 2, 48000, 192000, 4, 16)) + b"".join(chunks)
    return chunk(b"RIFF", body)


@pytest.fixture(scope="module")
def gnuradio_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gnuradio")
    np.save(folder / "signal.npy", SIGNAL)
    code = """
        import numpy as np, pmt
        from gnuradio import blocks, gr
        signal = np.load("signal.npy")
        for name, container in (("wav", blocks.FORMAT_WAV), ("rf64", blocks.FORMAT_RF64)):
            for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"):
                graph = gr.top_block()
                sink = blocks.wavfile_sink(f"{name}-{kind}.wav", 2, 48000, container, getattr(blocks, f"FORMAT_{kind}"))
                for port, part in enumerate((signal.real, signal.imag)):
                    graph.connect(blocks.vector_source_f(part), (sink, port))
                graph.run()
                sink.close()
        def tag(offset, key, value):
            return gr.python_to_tag({"offset": offset, "key": pmt.intern(key), "value": value, "srcid": pmt.PMT_F})
        def at(seconds):
            return pmt.make_tuple(pmt.from_uint64(1600000000), pmt.from_double(seconds))
        tags = [tag(0, "rx_time", at(0.5)), tag(0, "rx_freq", pmt.from_double(1e8)), tag(1000, "rx_time", at(0.5015)),
                tag(2000, "rx_freq", pmt.from_double(2e8))]
        for name, detached in (("inline.dat", False), ("detached.dat", True)):
            graph = gr.top_block()
            sink = blocks.file_meta_sink(8, name, 1e6, 1, blocks.GR_FILE_FLOAT, True, 700, pmt.make_dict(), detached)
            graph.connect(blocks.vector_source_c(signal, tags=tags), sink)
            graph.run()
            sink.close()
    """
    support.python(code, interpreter=support.system_python(), cwd=folder)
    return folder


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
    (tmp_path / "X.SIGMF-META").write_bytes(
        json.dumps(json.loads(meta.read_text()), indent=1).replace("\n", "\r\n").encode(codec)
    )
    meta.unlink()
    for name in ("Q.C16", "x.sigmf-data", "X.SIGMF-META"):
        tuning = read_all(tmp_path / name)[0].tuning
        assert (tuning.sample_rate, tuning.center_hz) == (5e5, 433.92e6)


def test_nothing_leads_out_of_its_folder(tmp_path):
    (inside := tmp_path / "inside").mkdir()
    STORED.tofile(tmp_path / "secret")
    (inside / "link").symlink_to(tmp_path / "secret")
    for dataset in ("../secret", str(tmp_path / "secret"), "..\\secret", "link"):
        with pytest.raises(InputError, match="folder"):
            read_all(write_sigmf(inside / "x", b"", dataset=dataset))
    with tarfile.open(inside / "a.sigmf", "w") as archive:
        archive.add(write_sigmf(inside / "x", b""), "../x.sigmf-meta")
        archive.add(inside / "link", "../x.sigmf-data")
    with pytest.raises(InputError, match="lacks its samples"):
        read_all(inside / "a.sigmf")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["inside", "secret"]


def test_metadata_has_a_size_limit(tmp_path):
    with open(tmp_path / "x.sigmf-meta", "wb") as file:
        file.truncate(10**10)
    with pytest.raises(InputError, match="32 MiB"):
        read_all(tmp_path / "x.sigmf-meta")


def sdriq():
    head = struct.pack("<IQQII", 48000, 7_100_000, 1577934245000, 16, 0)
    return head + struct.pack("<I", zlib.crc32(head)) + STORED.tobytes()


def blue(order="<"):
    head, mark = bytearray(512), b"EEEI" if order == "<" else b"IEEE"
    keyword = struct.pack(f"{order}ihBcd7sx", 24, 16, 7, b"D", 7.1e6, b"RF_FREQ")
    struct.pack_into(
        f"{order}4s4s4si8xiiddi2s2xd",
        head,
        0,
        b"BLUE",
        mark,
        mark,
        0,
        1,
        24,
        1024,
        STORED.nbytes,
        1000,
        b"CI",
        1577934245 + 631152000,
    )
    struct.pack_into(f"{order}ddi", head, 256, 0, 1 / 48000, 1)
    return bytes(head) + keyword.ljust(512, b"\0") + STORED.astype(f"{order}i2").tobytes() + b"trailing"


@pytest.mark.parametrize("data", [sdriq(), blue(), blue(">")], ids=["sdriq", "blue", "big-endian blue"])
def test_headers_are_found_by_content(tmp_path, data):
    (tmp_path / "x.dat").write_bytes(data)
    info, samples, _ = read_all(tmp_path / "x.dat")
    np.testing.assert_allclose(samples, WORTH)
    assert (info.tuning.sample_rate, info.tuning.center_hz, info.start_time) == pytest.approx(
        (48000, 7.1e6, 1577934245), abs=1e-3
    )


def test_npy_files(tmp_path):
    for array in (WORTH, WORTH.astype(">c8"), STORED.reshape(-1, 2), WORTH[None]):
        np.save(tmp_path / "x.npy", array)
        np.testing.assert_allclose(read_all(tmp_path / "x.npy")[1], WORTH)
    for array in (np.zeros((9, 9)), np.array([print])):
        np.save(tmp_path / "x.npy", array)
        with pytest.raises(InputError, match="one row of numbers"):
            read_all(tmp_path / "x.npy")


@pytest.fixture(scope="module")
def specimens(gnuradio_files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("specimens")
    captures = [
        {"sample_start": 0, "frequency": 1e8, "datetime": "2020-01-02T03:04:05Z"},
        {"sample_start": 9, "global_index": 99},
    ]
    notes = [{"core:sample_start": 1, "core:sample_count": 5, "core:freq_lower_edge": 1, "core:freq_upper_edge": 2}]
    meta = write_sigmf(folder / "x", STORED.tobytes(), captures=captures, annotations=notes, num_channels=1)
    with tarfile.open(folder / "a.sigmf", "w") as archive:
        for path in (meta, meta.with_suffix(".sigmf-data")):
            archive.add(path, path.name)
    STORED.tofile(folder / "q.C16")
    files = {name: (gnuradio_files / name).read_bytes() for name in ("rf64-PCM_24.wav", "inline.dat", "signal.npy")}
    files |= {
        "x.sigmf-meta": meta.read_bytes(),
        "a.sigmf": (folder / "a.sigmf").read_bytes(),
        "x.sdriq": sdriq(),
        "x.tmp": blue(),
    }
    files |= {"q.TXT": b"sample_rate=500000\ncenter_frequency=1\n", "mask.csv": b'Hz;dB\n1e6;"-40,5"\n2.000.000;-50\n'}
    files["x.wav"] = wav(chunk(b"auxi", bytes(164)), chunk(b"data", STORED.tobytes()))
    return folder, files


EDITS = st.lists(
    st.tuples(
        st.integers(0, 560), st.binary(min_size=1, max_size=4) | st.sampled_from([b"\xff" * 8, bytes(4), b"-", b"e99"])
    ),
    max_size=4,
)
SPECIMENS = [
    "rf64-PCM_24.wav",
    "x.wav",
    "inline.dat",
    "signal.npy",
    "x.sigmf-meta",
    "a.sigmf",
    "x.sdriq",
    "x.tmp",
    "q.TXT",
    "mask.csv",
]


@pytest.mark.parametrize("name", SPECIMENS)
@given(edits=EDITS, cut=st.none() | st.integers(0, 2000))
def test_damage_gives_a_clear_error_in_bounded_memory(specimens, name, edits, cut):
    folder, files = specimens
    data = bytearray(files[name])
    for place, new in edits:
        data[place % len(data) : place % len(data) + len(new)] = new
    (folder / name).write_bytes(data[:cut])
    tracemalloc.start()
    try:
        read_mask(folder / name) if name == "mask.csv" else read_all(folder / ("q.C16" if name == "q.TXT" else name))
    except InputError as error:
        assert str(folder) in str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 64 << 20


@given(st.binary(max_size=80), st.integers(0, 2**64 - 1))
def test_damaged_zmq_tags_raise_only_value_errors(rest, count):
    with contextlib.suppress(ValueError):
        offset, tags, _ = split_tags(struct.pack("<HBQQ", 0x5FF0, 1, 7, count) + rest)
        assert (offset, len(tags)) == (7, count)
