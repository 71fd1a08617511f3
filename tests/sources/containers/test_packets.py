"""VITA 49 in captures that dpkt writes, and in bare files."""

import json
from contextlib import closing

import dpkt
import numpy as np
import oracle
import pytest
from peers import T0, vita_context, vita_data
from specimens import capture, frames
from support import cli, read_all

from fosphorpy import InputError, analyze
from fosphorpy.core.options import Input
from fosphorpy.sources.opening import open_source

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


def opened(tmp_path, packets):
    (tmp_path / "x.vrt").write_bytes(b"".join(packets))
    return read_all(tmp_path / "x.vrt")


def test_a_sender_that_goes_back_in_time_is_a_gap_and_loses_nothing(tmp_path):
    data, worth = stream(late_s=lambda number: 5)
    stepped = stream(late_s=lambda number: 5 - 0.1 * (number >= 30))[0]
    for packets, repeats, place in ((data + data, 2, 21600), (stepped, 1, 10800)):
        info, samples, blocks = opened(tmp_path, [vita_context(), *packets])
        np.testing.assert_array_equal(samples, np.tile(worth, repeats))
        assert ([each.position for each in blocks if each.gap], info.lost_samples) == ([place], 0)


@pytest.mark.parametrize("samples", [360, 1024])
@pytest.mark.parametrize("kind", ["jitter", "little jitter", "whole milliseconds"])
def test_rough_time_stamps_are_no_loss_and_no_other_rate(tmp_path, caplog, kind, samples):
    rng, values = np.random.default_rng(1), np.rint(oracle.noise(samples * 300).view(np.float32) * 32768)
    late_s = {
        "jitter": lambda n: rng.exponential(2e-4),
        "little jitter": lambda n: rng.exponential(3e-6) + 6e-4 * (n % 50 == 49),
        "whole milliseconds": lambda n: -n * samples % 1000 / 1e6,
    }[kind]
    info = opened(tmp_path, [vita_context(), *vita_data(values, samples=samples, late_s=late_s)])[0]
    assert (info.samples, info.lost_samples, caplog.text) == (samples * 300, 0, "")


def test_one_sender_may_use_many_ports(tmp_path):
    data, worth = stream()
    packets = [vita_context(), *data[:20], vita_context(center_hz=2e8, sample=7200), *data[20:]]
    (tmp_path / "x").write_bytes(
        capture([frames([each], sender=(bytes(4), n + 1))[0] for n, each in enumerate(packets)])
    )
    info, samples, _ = read_all(tmp_path / "x")
    np.testing.assert_array_equal(samples, worth)
    assert [each.center_hz for each in info.tunings] == [1e8, 2e8]


@pytest.mark.parametrize(
    ("first", "later", "words"),
    [
        (vita_context(rate=2e6), [], "make the rate 1 MS/s"),
        (vita_context(8), [], "try --format cs16_be"),
        (vita_context(), [vita_context(center_hz=2e8, sample=360 * 45)], "1800 samples count for the old tuning"),
    ],
    ids=["rate", "format", "late retune"],
)
def test_a_context_that_its_packets_contradict_gets_a_word(tmp_path, caplog, first, later, words):
    data = vita_data(np.rint(SIGNAL.view(np.float32) * 4096))
    opened(tmp_path, [first, *data[:50], *later, *data[50:]])
    assert words in caplog.text
    with closing(open_source(tmp_path / "x.vrt", Input())) as source:
        assert (words in source.doubt) == ("rate" in words)


@pytest.mark.parametrize(
    ("sender", "name"), [((b"\n\0\0\2", 5), "4991:1@10.0.0.2"), ((bytes(4), 6), "4991:1@0.0.0.0:6")]
)
def test_two_senders_of_one_stream_id_are_two_recordings(tmp_path, caplog, sender, name):
    (first, worth), (second, coarse) = stream(), stream(8)
    mine, other = (
        frames([vita_context(), *first]),
        frames([vita_context(8, center_hz=9e8), *second], sender=sender),
    )
    (path := tmp_path / "x.pcap").write_bytes(
        capture([each for pair in zip(mine, other, strict=True) for each in pair])
    )
    for choice, samples, center in ((None, worth, 1e8), (name, coarse, 9e8)):
        info, found, _ = read_all(path, recording=choice)
        np.testing.assert_array_equal(found, samples)
        assert info.tuning.center_hz == center
    assert "2 recordings" in caplog.text


def test_an_old_fragment_is_not_joined_to_a_later_datagram_with_its_id(tmp_path):
    data, worth = stream()
    others = frames([bytes(60000)] * 20, port=53)
    earlier, later = frames([vita_context(), *data[:30]], most_bytes=800), frames(data[30:], most_bytes=800)
    (tmp_path / "x.pcap").write_bytes(capture([earlier[0], *earlier[2:], *others, *later]))
    np.testing.assert_array_equal(read_all(tmp_path / "x.pcap")[1], worth[360:])


def test_options_correct_the_first_tuning_and_later_ones_move_with_it(tmp_path):
    data = stream()[0]
    retune = vita_context(rate=2e6, center_hz=1.01e8, sample=2 * 360 * 50)
    (tmp_path / "x.vrt").write_bytes(b"".join([vita_context(), *data[:50], retune, *data[50:]]))
    tunings = read_all(tmp_path / "x.vrt", sample_rate=5e5, center_hz=7e6)[0].tunings
    assert [(each.sample_rate, each.center_hz) for each in tunings] == [(5e5, 7e6), (1e6, 8e6)]
