"""GNU Radio's ZMQ sinks, and messages that they would not send."""

import struct
from contextlib import closing

import numpy as np
import pytest
import zmq
from peers import assert_counts_up, blocks_of, counting, flowgraph
from support import free_port, read_all

from fosphorpy.core.options import Input
from fosphorpy.sources.opening import open_source
from fosphorpy.sources.streams.zeromq import Messages


@pytest.mark.parametrize(
    ("sink", "query"),
    [
        ("pub_sink(8, 1, PLACE, 100, False, -1, '')", ""),
        ("pub_sink(8, 1, PLACE, 100, True, -1, '')", ""),
        ("pub_sink(8, 1, PLACE, 100, True, -1, 'key')", "?key=key"),
        ("push_sink(8, 1, PLACE, 100, False, -1)", ""),
        ("push_sink(8, 1, PLACE, 100, True, -1)", ""),
    ],
)
def test_gnu_radios_sinks(sink, query):
    port = free_port()
    with flowgraph("zeromq." + sink.replace("PLACE", f"'tcp://127.0.0.1:{port}'")):
        blocks = read_all(f"zmq://127.0.0.1:{port}{query}", duration="40000samples")[2]
    assert_counts_up(blocks)
    tuning = blocks[-1].tuning
    assert (tuning.sample_rate, tuning.center_hz) == ((2e5, 1e8) if "True" in sink else (None, None))


@pytest.mark.parametrize(("prefix", "kind"), [("", "pub"), ("zmq://", "push")])
def test_ipc(tmp_path_factory, prefix, kind):
    place = f"ipc://{tmp_path_factory.mktemp('ipc')}/s"
    with flowgraph(f"zeromq.{kind}_sink(8, 1, '{place}', 100, True, -1)"):
        assert_counts_up(read_all(prefix + place, duration="40000samples")[2])


@pytest.mark.parametrize(
    ("chain", "name"),
    [
        ("blocks.complex_to_interleaved_short(), zeromq.pub_sink(2, 1, PLACE, 100, True, -1)", "cs16"),
        ("blocks.stream_to_vector(8, 50), zeromq.pub_sink(8, 50, PLACE, 100, True, -1)", "cf32"),
    ],
    ids=["shorts", "vectors"],
)
def test_offsets_count_items_and_not_samples(chain, name):
    port = free_port()
    with flowgraph(chain.replace("PLACE", f"'tcp://127.0.0.1:{port}'")):
        blocks = read_all(f"zmq://127.0.0.1:{port}", format=name, duration="40000samples")[2]
    assert_counts_up(blocks)
    assert not any(block.dropped or block.gap for block in blocks)


def received(messages, samples):
    with zmq.Context() as context, context.socket(zmq.XPUB) as publisher:
        port = publisher.bind_to_random_port("tcp://127.0.0.1")
        with closing(open_source(f"zmq://127.0.0.1:{port}", Input(duration=f"{samples}samples"))) as source:
            assert publisher.poll(60_000)  # for the subscription
            for message in messages:
                publisher.send(message)
            return list(blocks_of(source))


def tagged(first_float, floats):
    return struct.pack("<HBQQ", 0x5FF0, 1, first_float, 0) + counting(20_000)[4 * first_float :][: 4 * floats]


def test_a_stream_of_floats_joined_at_a_q_and_with_losses():
    messages = [tagged(1 + 1001 * n, 1001) for n in range(30) if n not in (1, 9)]
    blocks = received([*messages[:15], b"hello\n", *messages[15:]], 14_000)
    assert_counts_up(blocks)
    assert blocks[0].data.view("c8")[0] == 1 + 1j
    assert [block.dropped for block in blocks if block.dropped] == [501, 501]


def test_a_lone_first_message_that_starts_at_a_q_does_not_swap_the_rest():
    messages = Messages("zmq", Input(), 8)
    arrivals = [each for n in range(3) for each in messages.arrivals([tagged(1 + 100 * n, 100)], after_break=not n)]
    assert (arrivals[1].gap, np.frombuffer(arrivals[1].data[:8], "c8")[0]) == (True, 51 + 1j)


@pytest.mark.parametrize("stray", [b"hello\n", bytes(70)])
def test_a_stray_message_is_one_gap(stray):
    messages = [counting(12_000)[at : at + 800] for at in range(0, 96_000, 800)]
    blocks = received([*messages[:50], stray, *messages[50:]], 12_000)
    assert_counts_up(blocks)
    assert [block.position for block in blocks if block.gap] == [5000]


def test_a_sink_of_bytes_may_split_a_sample_late(caplog):
    data, cuts = counting(12_000), np.cumsum([0, *[8192] * 5, 4093, 4099, *[8192] * 6]).tolist()
    blocks = received([data[a:b] for a, b in zip(cuts, cuts[1:], strict=False)], 12_000)
    assert_counts_up(blocks)
    assert not any(block.gap for block in blocks) and not caplog.text


def test_a_late_first_tag_that_an_option_overrides_gets_a_word(caplog):
    tag = struct.pack("<QQ", 1, 500) + b"\x02\x00\x07rx_freq\x04" + struct.pack(">d", 2e8) + b"\x01"
    message = struct.pack("<HBQ", 0x5FF0, 1, 500) + tag + counting(10)
    arrivals = list(Messages("zmq", Input(center_hz=1e8), 8).arrivals([message], after_break=True))
    assert arrivals[-1].tuning.center_hz == 1e8 and "if it is a retune" in caplog.text
