"""What tests of radios and networks share: senders, and ways to listen."""

import socket
import struct
import subprocess
import textwrap
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import numpy as np
import support

from fosphorpy.core.options import Input
from fosphorpy.sources.opening import open_source

T0 = 1_700_000_000


def blocks_of(source):
    """Until it ends, or a minute has gone."""
    timer = threading.Timer(60, source.interrupt)
    timer.daemon = True
    timer.start()
    try:
        yield from iter(lambda: source.read(np.empty(1 << 20, np.uint8)), None)
    finally:
        timer.cancel()


def visits(url, rate, centers_mhz):
    """Tunes a fake dongle around. Gives, for each tuning as labelled, the frequencies that its samples were taken at,
    and how many bytes were left out before it."""
    found, ahead = [], list(centers_mhz[1:])
    with closing(open_source(url, Input(sample_rate=rate, center_hz=1e6 * centers_mhz[0]))) as source:
        number, seen = 0, 0
        for block in blocks_of(source):
            taken_at, numbers = np.rint(block.encoding.floats(block.data).view("f4") * 128 + 127.4).reshape(-1, 2).T
            if not found or found[-1]["label"] != block.tuning.center_hz / 1e6:
                skipped = (numbers[0] - number) % 256 - 1 if found else None
                found.append({"label": block.tuning.center_hz / 1e6, "taken_at": [], "buffers_skipped": skipped})
                seen = 0
            found[-1]["taken_at"] = sorted({*found[-1]["taken_at"], *np.unique(taken_at).tolist()})
            found[-1]["dropped"] = found[-1].get("dropped", 0) + block.dropped
            number, seen = float(numbers[-1]), seen + block.samples
            if seen > 140_000 and found[-1]["label"] == source.info.tuning.center_hz / 1e6:
                if not ahead:
                    break
                time.sleep(0.013 * len(ahead))  # at another moment within a buffer each time
                source.tune(replace(source.info.tuning, center_hz=1e6 * ahead.pop(0)), None)
    return [visit | {"buffers_skipped": float(visit["buffers_skipped"] or 0)} for visit in found]


@contextmanager
def serving(talk):
    """A TCP server on loopback that gives each client to `talk`. It yields its port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(0.05)
        running = [True]

        def serve():
            while running:
                with suppress(OSError), listener.accept()[0] as client:
                    talk(client)

        (thread := threading.Thread(target=serve)).start()
        try:
            yield listener.getsockname()[1]
        finally:
            running.clear()
            thread.join()


@contextmanager
def flowgraph(chain):
    """GNU Radio sends a count from 0 to 9,999 over and over, with tags at its start, through `chain`."""
    code = f"""
        import sys, numpy as np, pmt
        from gnuradio import blocks, gr, network, zeromq
        def tag(key, value):
            return gr.python_to_tag(dict(offset=0, key=pmt.intern(key), value=pmt.to_pmt(value), srcid=pmt.intern("x")))
        tags = [tag("rx_rate", 2e5), tag("rx_freq", 1e8), tag("other", {{"a": (1, 2j), "b": np.ones(3, np.float32)}})]
        graph = gr.top_block()
        graph.connect(blocks.vector_source_c(np.arange(10000) + 1j, True, 1, tags), blocks.throttle(8, 2e5), {chain})
        graph.start()
        sys.stdin.read()
    """
    command = [support.system_python(), "-c", textwrap.dedent(code)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as peer:
        try:
            yield
        finally:
            peer.kill()


def counting(samples):
    """cf32 bytes for `assert_counts_up`."""
    return (np.arange(samples) + 1j).astype(np.complex64).tobytes()


def assert_counts_up(blocks):
    """Whatever a busy machine loses, every sample that came must be in its right place."""
    values = [b.data.view(b.encoding.dtype).astype(float).view(complex) for b in blocks]
    offsets = [each - np.arange(b.position, b.stop) for each, b in zip(values, blocks, strict=True)]
    assert sum(map(len, offsets)) > 10_000
    assert len({(value.real % 10000, value.imag) for value in np.concatenate(offsets).tolist()}) == 1


def packed(values, bits):
    """Signed integers, top bit first and with no padding."""
    digits = (values.astype(int)[:, None] >> np.arange(bits - 1, -1, -1)) & 1
    return np.packbits(digits.astype(np.uint8)).tobytes()


def _vita_packet(kind, count, stream, picoseconds, body):
    words = 7 + len(body) // 4
    first = kind << 28 | 1 << 27 | 1 << 22 | 2 << 20 | count % 16 << 16 | words
    return struct.pack(">5IQ", first, stream, 0x6A621E, 0, T0 + picoseconds // 10**12, picoseconds % 10**12) + body


def vita_context(bits=16, rate=1e6, center_hz=100e6, stream=1, sample=0):
    fields = struct.pack(
        ">Iqqq", 1 << 29 | 1 << 27 | 1 << 21 | 1 << 15, *(int(x * 2**20) for x in (8e5, center_hz, rate))
    )
    form = struct.pack(">II", 1 << 31 | 1 << 29 | (bits - 1) << 6 | bits - 1, 0)
    return _vita_packet(4, 0, stream, round(sample * 10**12 / rate), fields + form)


def vita_data(values, bits=16, rate=1e6, stream=1, samples=360, late_s=lambda number: 0):
    """DIFI's data packets for interleaved integers."""
    rows = values[: len(values) // (2 * samples) * 2 * samples].reshape(-1, 2 * samples)
    times = (round(n * samples * 10**12 / rate + 1e12 * late_s(n)) for n in range(len(rows)))
    return [
        _vita_packet(1, n, stream, at, packed(row, bits)) for n, (row, at) in enumerate(zip(rows, times, strict=True))
    ]
