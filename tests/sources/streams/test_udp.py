"""Datagrams: from GNU Radio, from VITA 49 radios, and from networks that lose, repeat and reorder them."""

import socket
import struct
import threading
import time
from contextlib import closing, contextmanager

import numpy as np
import oracle
import pytest
import systems
from peers import T0, assert_counts_up, blocks_of, counting, flowgraph, vita_context, vita_data
from support import decoded, free_port, quantised

from fosphorpy import InputError, analyze
from fosphorpy.core.options import Input
from fosphorpy.sources.opening import open_source


def send(port, datagrams):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for datagram in datagrams:
            sender.sendto(datagram, ("127.0.0.1", port))


def received(datagrams, query="", **options):
    """They must fit in the smallest usual socket buffer, 416 kB with the system's bookkeeping."""
    port = free_port(socket.SOCK_DGRAM)
    with closing(open_source(f"udp://:{port}{query}", Input(**options))) as source:
        send(port, datagrams)
        return list(blocks_of(source))


@pytest.mark.parametrize("header", [0, 1])
def test_gnu_radios_udp_sink(header):
    """With header type 2, GNU Radio 3.10.5 crashes after a few datagrams, so the next test sends those."""
    port = free_port(socket.SOCK_DGRAM)
    with closing(open_source(f"udp://:{port}", Input(duration="30000samples"))) as source:
        assert source._listener.socket.getsockname()[0] == "127.0.0.1"
        with flowgraph(f"network.udp_sink(8, 1, '127.0.0.1', {port}, {header}, 1472, False)"):
            assert_counts_up(list(blocks_of(source)))


@pytest.mark.parametrize(("query", "layout"), [("?header=seq", "<Q0s"), ("", "<Q8s")])
def test_lost_and_late_datagrams_are_counted_and_misalign_nothing(query, layout):
    data, size = counting(15_000), struct.pack("<H6s", 4019, b"stack!")
    order = [*range(8), 10, 9, 11, 11, *range(13, 30)]
    datagrams = [struct.pack(layout, number + 1, size) + data[number * 4003 :][:4003] for number in order]
    blocks = received(datagrams, query, duration="14000samples")
    assert_counts_up(blocks)
    assert [block.dropped for block in blocks if block.dropped] == [1001, 501]


def numbered(order):
    data = counting(12_000)
    return [struct.pack("<Q", number) + data[number % 120 * 800 :][:800] for number in order]


@pytest.mark.parametrize(
    ("datagrams", "lost"),
    [
        (numbered([0, 1, 1, *range(2, 120)]), 0),
        (numbered([*range(20), *range(21, 86), 20, *range(86, 120)]), 100),
        (numbered([*range(50), 10**9, *range(50, 120)]), 0),
        (numbered([0, 1, 10**9, *range(2, 120)]), 0),
        ([*numbered(range(50)), b"hello\n", b"hello, world\n", *numbered(range(50, 120))], 0),
        (numbered([number // 2 for number in range(40)] + [*range(20, 120)]), 0),
        (numbered([0, 1, 4, 7, 9, *range(11, 120)]), 600),
    ],
    ids=[
        "an early duplicate",
        "one 64 late",
        "a wild number",
        "an early wild number",
        "strays",
        "all twice",
        "early losses",
    ],
)
def test_one_odd_datagram_changes_nothing_else(datagrams, lost):
    blocks = received(datagrams, duration="12000samples")
    assert_counts_up(blocks)
    assert (sum(b.samples for b in blocks), sum(b.dropped for b in blocks)) == (12_000 - lost, lost)
    assert not any(block.gap for block in blocks)


@pytest.mark.parametrize("first", [0, 2])
def test_a_sender_that_starts_again_is_a_gap_and_no_loss(first):
    blocks = received(numbered([*range(60), *range(first, first + 60)]), duration="12000samples")
    assert [(block.position, block.dropped) for block in blocks if block.gap or block.dropped] == [(6000, 0)]


@pytest.mark.parametrize("stray", [b"hello\n", bytes(101)])
def test_a_stray_among_bare_samples_is_one_gap(stray):
    datagrams = [each[8:] for each in numbered(range(120))]
    blocks = received([*datagrams[:50], stray, *datagrams[50:]], duration="12000samples")
    assert_counts_up(blocks)
    assert [block.position for block in blocks if block.gap] == [5000]


def test_a_sender_may_split_samples_between_datagrams():
    data, cuts = counting(12_000), np.cumsum([0, *[1001, 800, 3, 800, 800, 800, 800, 5] * 20]).tolist()
    blocks = received([data[a:b] for a, b in zip(cuts, cuts[1:], strict=False)], duration="12000samples")
    assert_counts_up(blocks)
    assert not any(block.gap for block in blocks)


def test_a_counter_of_an_unknown_kind_gets_a_word(caplog):
    received([struct.pack(">Q", n) + each[8:] for n, each in enumerate(numbered(range(40)))], duration="3000samples")
    assert "header of an unknown kind" in caplog.text


def integers(bits, samples=18_000):
    return np.rint(oracle.scene(samples).view(np.float32) * 2 ** (bits - 1)).astype(int)


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_vita_49_states_its_format_rate_centre_and_time(bits, caplog):
    packets = vita_data(values := integers(bits), bits)
    blocks = received([*packets[:9], vita_context(bits, sample=3240), *packets[9:]], duration="18ms")
    np.testing.assert_array_equal(np.concatenate([decoded(b) for b in blocks]).view("f4"), values / 2 ** (bits - 1))
    assert (blocks[0].tuning.sample_rate, blocks[0].tuning.center_hz, blocks[0].time) == (1e6, 100e6, T0)
    assert not caplog.text


def test_vita_49_losses_duplicates_and_retunes():
    packets = vita_data(values := integers(12), 12)
    retune = vita_context(12, center_hz=200e6, sample=45 * 360)
    datagrams = [vita_context(12), *packets[:10], *packets[11:20], packets[19], *packets[36:44], retune, *packets[44:]]
    blocks = received(datagrams, duration="18ms")
    assert [block.dropped for block in blocks if block.dropped] == [360, 16 * 360]
    assert next(block.position for block in blocks if block.tuning.center_hz == 200e6) == 45 * 360
    for block in blocks:
        np.testing.assert_array_equal(decoded(block).view("f4"), values[2 * block.position : 2 * block.stop] / 2048)


def test_vita_49_with_no_context_and_with_two_streams(caplog):
    first, second = vita_data(values := integers(16)), vita_data(-values, stream=7)
    datagrams = [packet for pair in zip(first, second, strict=True) for packet in pair]
    for query, sign in (("", 1), ("?stream=7", -1)):
        blocks = received(datagrams, query, duration="18000samples")
        np.testing.assert_array_equal(np.concatenate([decoded(b) for b in blocks]).view("f4"), sign * values / 32768)
    assert caplog.text.count("add ?stream=7") == 1
    assert "it looks like cs16_be" in caplog.text
    with pytest.raises(InputError, match="no such VITA 49 stream; it has 1, 7"):
        received(datagrams, "?stream=3")


def test_options_correct_a_streams_first_tuning_and_hide_no_retune():
    packets, retune = vita_data(integers(16)), vita_context(center_hz=101e6, sample=20 * 360)
    blocks = received([vita_context(), *packets[:20], retune, *packets[20:]], duration="18ms", center_hz=7e6)
    assert {(block.position >= 7200, block.tuning.center_hz) for block in blocks} == {(False, 7e6), (True, 8e6)}


def test_of_two_senders_with_one_stream_id_only_one_is_followed(caplog):
    port, values = free_port(socket.SOCK_DGRAM), integers(16)
    mine, other = [vita_context(), *vita_data(values)], [vita_context(center_hz=9e8), *vita_data(-values)]
    with (
        closing(open_source(f"udp://:{port}", Input(duration="18ms"))) as source,
        socket.socket(type=socket.SOCK_DGRAM) as first,
        socket.socket(type=socket.SOCK_DGRAM) as second,
    ):
        for pair in zip(mine, other, strict=True):
            for sender, datagram in zip((first, second), pair, strict=True):
                sender.sendto(datagram, ("127.0.0.1", port))
        blocks = list(blocks_of(source))
    np.testing.assert_array_equal(np.concatenate([decoded(b) for b in blocks]).view("f4"), values / 32768)
    assert {block.tuning.center_hz for block in blocks} == {1e8} and "its own port" in caplog.text


def test_what_is_not_as_stated_is_refused():
    datagrams = np.split(quantised(oracle.scene(9000), "cs16")[0], 30)
    with pytest.raises(InputError, match="try --format cs16"):
        received(datagrams, duration="4000samples")
    with pytest.raises(InputError, match="is not VITA 49"):
        received(datagrams, "?header=vita49")
    with pytest.raises(InputError, match="rate is unknown"):
        received(datagrams, format="cs16", duration=1)


@contextmanager
def repeating(port, datagrams):
    stop = threading.Event()

    def repeat():
        while not stop.wait(0.05):
            send(port, datagrams)

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_analyze_takes_seconds_and_hertz_from_the_context():
    values = np.rint(oracle.tone(18_000, 0.125, 0.5).view(np.float32) * 32768)
    with repeating(port := free_port(socket.SOCK_DGRAM), [vita_context(), *vita_data(values)]):
        summary = analyze(f"udp://:{port}", duration="9ms", span=(100.1e6, 100.15e6), fft_size=64, device="fftw")
    assert summary.peak() == pytest.approx((100.125e6, -6.02), abs=400, rel=0)
    assert summary.peak()[1] == pytest.approx(-6.02, abs=0.9)


def test_an_overflow_before_the_run_is_not_part_of_it_and_a_later_one_says_what_helps(caplog):
    systems.skip_unless(systems.LINUX, "only Linux tells of an overflow")
    port, flood = free_port(socket.SOCK_DGRAM), [struct.pack("<Q", n) + bytes(8000) for n in range(9000)]
    with closing(open_source(f"udp://:{port}?header=seq", Input())) as source:
        send(port, flood)
        blocks = blocks_of(source)
        with repeating(port, numbered(range(9000, 9010))):
            first = next(blocks)
        assert (first.position, first.dropped, first.data.any(), caplog.text) == (0, 0, True, "")
        send(port, flood)
        with repeating(port, numbered(range(10))):
            next(block for block in blocks if "rmem_max" in caplog.text)


def test_silence_is_reported_once(monkeypatch, caplog):
    monkeypatch.setattr("fosphorpy.sources.streams.live.SILENT_S", 0.1)
    with closing(open_source(f"udp://:{free_port(socket.SOCK_DGRAM)}", Input())) as source:
        reader = threading.Thread(target=lambda: list(blocks_of(source)))
        reader.start()
        while not source.trouble and reader.is_alive():
            time.sleep(0.05)
        time.sleep(0.3)
        source.interrupt()
        reader.join()
    assert caplog.text.count("no samples arrive") == 1
