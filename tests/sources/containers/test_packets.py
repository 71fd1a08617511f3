"""VITA 49 in captures that dpkt writes, and in bare files."""

import json

import dpkt
import numpy as np
import oracle
import pytest
from peers import T0, vita_context, vita_data
from specimens import capture, frames
from support import cli, read_all

from fosphorpy import InputError, analyze

SIGNAL = oracle.scene(360 * 60)


def stream(bits=16, **more):
    """Its data packets, and what their samples are worth."""
    values = np.rint(SIGNAL.view(np.float32) * 2 ** (bits - 1))
    return vita_data(values, bits, **more), (values.astype(float) / 2 ** (bits - 1)).view(complex)


WRAPPINGS = {
    "bare": b"".join,
    "pcap": lambda packets: capture(frames(packets)),
    "pcap in nanoseconds": lambda packets: capture(frames(packets), nano=True),
    "pcapng": lambda packets: capture(frames(packets), dpkt.pcapng),
    "raw IP": lambda packets: capture(frames(packets, ethernet=False), linktype=101),
    "VLAN": lambda packets: capture([each[:12] + b"\x81\x00\x00\x07" + each[12:] for each in frames(packets)]),
    "fragments": lambda packets: capture(frames(packets, most_bytes=304)),
    "IPv6 fragments": lambda packets: capture(frames(packets, version=6, most_bytes=304), dpkt.pcapng),
}


@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_samples_rate_centre_and_time(tmp_path, caplog, wrapping, bits):
    data, worth = stream(bits)
    (tmp_path / "x.cfile").write_bytes(WRAPPINGS[wrapping]([*data[:9], vita_context(bits), *data[9:]]))
    info, samples, _ = read_all(tmp_path / "x.cfile")
    np.testing.assert_array_equal(samples, worth)
    assert (info.samples, info.tuning.sample_rate, info.tuning.center_hz, info.start_time) == (21600, 1e6, 1e8, T0)
    assert not caplog.text


@pytest.mark.parametrize("missing", [1, 15, 16, 32])
def test_losses_are_counted_even_where_the_packet_count_wraps(tmp_path, missing):
    data, worth = stream()
    (path := tmp_path / "x.pcap").write_bytes(capture(frames([vita_context(), *data[:10], *data[10 + missing :]])))
    np.testing.assert_array_equal(read_all(path)[1], np.delete(worth, slice(3600, 3600 + 360 * missing)))
    summary, result = analyze(path, device="fftw"), cli(path, "--info", "--json")
    assert (summary.samples, summary.dropped_samples) == (360 * (60 - missing), 360 * missing)
    assert [json.loads(result.stdout)[key] for key in ("samples", "lost_samples")] == [summary.samples, 360 * missing]
    assert "packets are missing" in result.stderr


def test_duplicates_and_other_traffic_are_left_out(tmp_path):
    data, worth = stream()
    mine, others = frames([vita_context(), *data[:5], data[4], *data[5:]]), frames([b"\x10" * 40, b"hello"], port=53)
    (tmp_path / "x.pcap").write_bytes(capture([*others, *mine[:20], b"\xff" * 60, *others, *mine[20:]]))
    info, samples, _ = read_all(tmp_path / "x.pcap")
    np.testing.assert_array_equal(samples, worth)
    assert info.lost_samples == 0


def test_a_retune_starts_a_new_tuning_at_its_sample(tmp_path):
    data, _ = stream()
    packets = [vita_context(), *data[:20], vita_context(center_hz=2e8, sample=360 * 22), *data[20:]]
    (tmp_path / "x.vrt").write_bytes(b"".join(packets))
    blocks = read_all(tmp_path / "x.vrt")[2]
    assert [(each.position, each.tuning.center_hz) for each in blocks] == [(0, 1e8), (360 * 22, 2e8)]


def test_each_stream_is_a_recording(tmp_path, caplog):
    (first, worth), (second, coarse) = stream(), stream(8, stream=7)
    packets = [vita_context(), vita_context(8, center_hz=2e8, stream=7)]
    packets += [packet for pair in zip(first, second, strict=True) for packet in pair]
    (path := tmp_path / "x.pcap").write_bytes(capture(frames(packets)))
    np.testing.assert_array_equal(read_all(path)[1], worth)
    assert "1: 4991:7" in caplog.text
    info, samples, _ = read_all(path, recording="4991:7")
    np.testing.assert_array_equal(samples, coarse)
    assert info.tuning.center_hz == 2e8


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_with_no_context_the_format_is_judged_aloud_and_no_rate_is_made_up(tmp_path, caplog, bits):
    data, worth = stream(bits)
    (tmp_path / "x.vrt").write_bytes(b"".join(data))
    info, samples, _ = read_all(tmp_path / "x.vrt")
    np.testing.assert_array_equal(samples, worth)
    assert info.tuning.sample_rate is None and "no VITA 49 context" in caplog.text


def test_a_capture_that_is_cut_off_shortened_or_of_something_else(tmp_path, caplog):
    data, worth = stream()
    whole, path = frames([vita_context(), *data]), tmp_path / "x.pcap"
    path.write_bytes(capture(whole)[:-100])
    np.testing.assert_array_equal(read_all(path)[1], worth[:-360])
    assert "cut off" in caplog.text
    path.write_bytes(capture([each[:96] for each in whole]))
    with pytest.raises(InputError, match="only the start of each packet"):
        read_all(path)
    path.write_bytes(capture(frames([SIGNAL[:100].tobytes()] * 20)))
    with pytest.raises(InputError, match="no VITA 49 samples"):
        read_all(path)
