"""Raw samples over TCP, and what all network sources share."""

import numpy as np
import oracle
import pytest
import zmq
from peers import assert_counts_up, counting, serving
from support import quantised, read_all

from fosphorpy import InputError, analyze
from fosphorpy.core.options import Input
from fosphorpy.sources.opening import open_source


def test_raw_tcp_in_odd_pieces():
    stored, worth = quantised(oracle.scene(20_000), "cs16")

    def talk(client):
        for piece in np.array_split(stored.view(np.uint8), 77):
            client.sendall(piece)

    with serving(talk) as port:
        summary = analyze(f"tcp://127.0.0.1:{port}", format="cs16", duration="20000samples", device="fftw")
    oracle.assert_agrees(summary, oracle.spectra_db(worth))


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (quantised(oracle.scene(20_000), "cs16")[0], "does not look like cf32; it looks like cs16, so try --format"),
        (b"<!DOCTYPE html>\n" + b"<p>Not found</p>\n" * 900, "is a web page"),
    ],
    ids=["cs16", "text"],
)
def test_a_stream_of_another_type_gets_the_advice_that_a_file_gets(data, complaint):
    with serving(lambda client: client.sendall(data)) as port, pytest.raises(InputError, match=complaint):
        read_all(f"tcp://127.0.0.1:{port}", duration="5000samples")


def test_tcp_to_a_zeromq_socket_names_the_right_url():
    with zmq.Context() as context, context.socket(zmq.PUB) as publisher:
        port = publisher.bind_to_random_port("tcp://127.0.0.1")
        with pytest.raises(InputError, match=f"use zmq://127.0.0.1:{port}"):
            read_all(f"tcp://127.0.0.1:{port}")


def test_a_peer_that_falls_silent_is_reported_and_tried_again(monkeypatch, caplog):
    monkeypatch.setattr("fosphorpy.sources.streams.live.SILENT_S", 0.5)
    parts = [counting(12_000)[:48_003], counting(12_000)[48_000:]]

    def talk(client):
        client.sendall(parts.pop(0))
        client.recv(1)

    with serving(talk) as port:
        blocks = read_all(f"tcp://127.0.0.1:{port}", duration="12000samples")[2]
    assert_counts_up(blocks)
    assert [block.position for block in blocks if block.gap] == [6000]
    assert "gone silent; trying again" in caplog.text


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("http://x", "unknown kind"),
        ("tcp://localhost", "HOST:PORT"),
        ("zmq://localhost:99999", "range"),
        ("udp://:1?x=1", "unknown option"),
        ("udp://:1?stream=one", "stream's id"),
        ("ipc://", "ipc://PATH"),
    ],
)
def test_bad_urls(url, complaint):
    with pytest.raises(InputError, match=complaint):
        open_source(url, Input())
