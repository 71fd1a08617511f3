"""Network streams and radios, against real peers on loopback."""

import socket
import struct
import subprocess
import textwrap
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import oracle
import pytest
import support
from support import free_port, quantised, read_all, until

from fosphorpy import FosphorWidget, InputError, analyze
from fosphorpy.core.options import Input
from fosphorpy.sources.opening import open_source


class RtlTcpServer:
    """Written from the protocol. Its antenna hears a tone at 100.25 MHz."""

    def __init__(self, port):
        self.listener = socket.create_server(("127.0.0.1", port))
        self.listener.settimeout(0.05)
        self.commands, self.hang_up, self.running = [], threading.Event(), True
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()

    def serve(self):
        while self.running:
            with suppress(OSError), self.listener.accept()[0] as client:
                client.sendall(struct.pack(">4sII", b"RTL0", 5, 29))
                state, heard, phase = {1: 90e6, 2: 2.048e6}, b"", 1
                while self.running and not self.hang_up.is_set():
                    with suppress(BlockingIOError):
                        heard += client.recv(100, socket.MSG_DONTWAIT)
                    while len(heard) >= 5:
                        self.commands.append(struct.unpack(">BI", heard[:5]))
                        state.update(self.commands[-1:])
                        heard = heard[5:]
                    samples = oracle.tone(8193, (100.25e6 - state[1]) / state[2], 0.5) * np.complex64(phase)
                    phase, data = samples[-1] / abs(samples[-1]), quantised(samples[:-1], "cu8")[0].tobytes()
                    for part in (data[:1001], data[1001:]):
                        client.sendall(part)
                        time.sleep(0.004)
                self.hang_up.clear()

    def close(self):
        self.running = False
        self.thread.join()
        self.listener.close()


def peak_once_on(widget, center_hz):
    def found():
        with suppress(InputError):
            summary = widget.summary()
            return summary.center_hz == center_hz and summary.spectra > 50 and summary.peak()

    return until(found)


def test_rtl_tcp_waits_tunes_and_reconnects():
    port = free_port()
    with FosphorWidget(
        f"rtl_tcp://127.0.0.1:{port}", sample_rate=1.024e6, center_hz=100e6, gain_db=20.7, device="fftw"
    ) as widget:
        until(lambda: "refused" in widget._pipeline.status().trouble)
        with closing(RtlTcpServer(port)) as server:
            assert peak_once_on(widget, 100e6) == pytest.approx((100.25e6, -6.02), abs=1)
            assert server.commands == [(2, 1_024_000), (1, 100_000_000), (3, 1), (4, 207)]
            widget.handle("key", key=">")
            widget.handle("key", key="G")
            assert peak_once_on(widget, 100.256e6) == pytest.approx((100.25e6, -6.02), abs=1)
            assert np.sort(widget.summary().max_db)[-12] < -35, "samples from the old tuning were drawn"
            until(lambda: (4, 237) in server.commands)
            server.hang_up.set()
            until(lambda: server.commands.count((2, 1_024_000)) == 2)
            until(lambda: not widget._pipeline.status().trouble)
            assert (1, 100_256_000) in server.commands[-4:]
            assert {code for code, _ in server.commands} == {1, 2, 3, 4}


def test_raw_tcp_in_odd_pieces():
    stored, worth = quantised(oracle.scene(20_000), "cs16")
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def serve():
            with listener.accept()[0] as client:
                for piece in np.array_split(stored.view(np.uint8), 77):
                    client.sendall(piece)

        threading.Thread(target=serve).start()
        url = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        oracle.assert_agrees(
            analyze(url, format="cs16", duration="20000samples", device="fftw"), oracle.spectra_db(worth)
        )


@contextmanager
def flowgraph(sink):
    """Sends a count from 0 to 9,999 over and over, with tags at its start."""
    code = f"""
        import sys, numpy as np, pmt
        from gnuradio import blocks, gr, network, zeromq
        def tag(key, value):
            return gr.python_to_tag(dict(offset=0, key=pmt.intern(key), value=pmt.to_pmt(value), srcid=pmt.intern("x")))
        tags = [tag("rx_rate", 2e5), tag("rx_freq", 1e8), tag("other", {{"a": (1, 2j), "b": np.ones(3, np.float32)}})]
        graph = gr.top_block()
        graph.connect(blocks.vector_source_c(np.arange(10000) + 1j, True, 1, tags), blocks.throttle(8, 2e5), {sink})
        graph.start()
        sys.stdin.read()
    """
    with subprocess.Popen(
        [support.system_python(), "-c", textwrap.dedent(code)], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as peer:
        try:
            yield
        finally:
            peer.kill()


def assert_counts_up(blocks):
    """Whatever a busy machine loses, every sample that came must be in its right place."""
    offsets = [(b.data.view(np.complex64) - np.arange(b.position, b.position + b.samples)) for b in blocks]
    assert sum(map(len, offsets)) > 10_000
    assert len({(value.real % 10000, value.imag) for value in np.concatenate(offsets).tolist()}) == 1


@pytest.mark.parametrize("sink_options", ["False, -1, ''", "True, -1, ''", "True, -1, 'key'"])
def test_gnu_radios_zmq_sink(sink_options):
    port = free_port()
    with flowgraph(f"zeromq.pub_sink(8, 1, 'tcp://127.0.0.1:{port}', 100, {sink_options})"):
        _, _, blocks = read_all(f"zmq://127.0.0.1:{port}", duration="40000samples")
    assert_counts_up(blocks)
    tuning = blocks[-1].tuning
    assert (tuning.sample_rate, tuning.center_hz) == ((2e5, 1e8) if "True" in sink_options else (None, None))


@pytest.mark.parametrize("header", [0, 1])
def test_gnu_radios_udp_sink(header):
    """With header type 2, GNU Radio 3.10.5 crashes after a few datagrams, so the next test sends those."""
    port = free_port(socket.SOCK_DGRAM)
    with closing(open_source(f"udp://:{port}", Input(duration="30000samples"))) as source:
        assert source._socket.getsockname()[0] == "127.0.0.1"
        with flowgraph(f"network.udp_sink(8, 1, '127.0.0.1', {port}, {header}, 1472, False)"):
            assert_counts_up(list(iter(lambda: source.read(np.empty(1 << 16, np.uint8)), None)))


@pytest.mark.parametrize(("query", "layout"), [("?header=seq", "<Q0s"), ("", "<Q8s")])
def test_lost_and_late_datagrams_are_counted_and_misalign_nothing(query, layout):
    port, data = free_port(socket.SOCK_DGRAM), (np.arange(15_000) + 1j).astype(np.complex64).tobytes()
    with (
        closing(open_source(f"udp://:{port}{query}", Input(duration="14000samples"))) as source,
        socket.socket(type=socket.SOCK_DGRAM) as sender,
    ):
        for number in [*range(8), 10, 9, 11, 11, *range(13, 30)]:
            sender.sendto(
                struct.pack(layout, number + 1, struct.pack("<H6s", 4019, b"stack!")) + data[number * 4003 :][:4003],
                ("127.0.0.1", port),
            )
        blocks = list(iter(lambda: source.read(np.empty(1 << 16, np.uint8)), None))
    assert_counts_up(blocks)
    assert [block.dropped for block in blocks if block.dropped] == [1001, 501]


def test_soapysdr_through_a_real_module(tmp_path):
    interpreter, source = support.system_python(), Path(__file__).with_name("soapy_module.cpp")
    subprocess.run(["g++", "-shared", "-fPIC", "-o", tmp_path / "libtone.so", source, "-lSoapySDR"], check=True)
    code = """
        import time, fosphorpy
        options = dict(sample_rate=1.024e6, center_hz=100e6, device="fftw")
        summary = fosphorpy.analyze("soapy://driver=tone", gain_db=20, duration=0.1, **options)
        print(*map(round, summary.peak()), summary.dropped_samples, summary.max_db[:600].max() < -100)
        with fosphorpy.FosphorWidget("soapy://driver=tone", **options) as widget:
            widget.configure(center_hz=100.5e6)
            engine = widget._pipeline._processor.engine
            while engine.axis.tuning.center_hz != 100.5e6 or not engine.spectra:
                time.sleep(0.01)
            print(*map(round, widget.summary().peak()))
        with fosphorpy.FosphorWidget("soapy://driver=absent", **options) as widget:
            while "trying again" not in widget._pipeline.status().trouble:
                time.sleep(0.01)
    """
    # With its root here, SoapySDR loads no other driver, so nothing goes looking for real radios.
    env = support.HEADLESS | {"SOAPY_SDR_PLUGIN_PATH": str(tmp_path), "SOAPY_SDR_ROOT": str(tmp_path)}
    assert support.python(code, interpreter=interpreter, env=env).stdout == "100250000 -20 777 True\n100250000 -40\n"


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("http://x", "unknown kind"),
        ("tcp://localhost", "HOST:PORT"),
        ("zmq://localhost:99999", "range"),
        ("udp://:1?x=1", "unknown option"),
    ],
)
def test_bad_urls(url, complaint):
    with pytest.raises(InputError, match=complaint):
        open_source(url, Input())
