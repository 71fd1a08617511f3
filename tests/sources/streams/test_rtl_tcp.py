"""rtl_tcp: the real server over a fake dongle, and servers that only imitate it."""

import os
import select
import shutil
import signal
import socket
import struct
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import count

import numpy as np
import oracle
import pytest
from gestures import enter, shown
from peers import blocks_of, serving, visits
from support import free_port, quantised, require, until

from fosphorpy import FosphorWidget, InputError, analyze
from fosphorpy.core.options import Input
from fosphorpy.display.picture import summary_scene
from fosphorpy.display.view.status_items import status_items
from fosphorpy.sources.opening import open_source

GREETING = struct.pack(">4sII", b"RTL0", 5, 29)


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
                    if select.select([client], [], [], 0)[0]:
                        heard += client.recv(100)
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


def test_a_typed_centre_retunes_and_takes_the_span_along_and_a_typed_gain_is_sent():
    url = f"rtl_tcp://127.0.0.1:{(port := free_port())}"
    with closing(RtlTcpServer(port)) as server, FosphorWidget(url, center_hz=100e6, device="fftw") as widget:
        peak_once_on(widget, 100e6)
        enter(widget, "span", "200k")
        enter(widget, "center", "100.3")
        assert "for megahertz write 100.3M" in shown(widget)
        widget.handle("key", key="escape")
        enter(widget, "center", "100.3 MHz")
        assert peak_once_on(widget, 100.3e6)[0] == pytest.approx(100.25e6, abs=50)
        assert widget.options["span"] == (100.2e6, 100.4e6)
        enter(widget, "gain", "28 dB")
        until(lambda: (4, 280) in server.commands)
        enter(widget, "gain", "auto")
        until(lambda: widget.options["gain_db"] is None)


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


@contextmanager
def real_server(fake_dongle):
    require(shutil.which("rtl_tcp"), "rtl_tcp is not installed")
    command = ["rtl_tcp", "-a", "127.0.0.1", "-p", str(port := free_port())]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | fake_dongle, **quiet) as server:
        try:
            yield f"rtl_tcp://127.0.0.1:{port}", server
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("rate", "centers"), [(250e3, [90, 120, 150]), (1.024e6, [90, 120, 90, 150]), (2.4e6, range(90, 96))]
)
def test_no_sample_from_before_a_retune_gets_the_new_label(fake_dongle, rate, centers):
    with real_server(fake_dongle) as (url, _):
        found = visits(url, rate, centers)
    assert [(visit["label"], visit["taken_at"], visit["dropped"]) for visit in found] == [(c, [c], 0) for c in centers]
    assert min(visit["buffers_skipped"] for visit in found[1:]) <= 3  # a busy machine may stall, and then needs more


def test_a_backlog_at_a_retune_is_not_relabelled(fake_dongle):
    with real_server(fake_dongle) as (url, _), closing(open_source(url, Input(sample_rate=3.2e6))) as source:
        blocks = blocks_of(source)
        next(blocks)
        time.sleep(2)  # more than the sockets hold, so some of it waits in the server
        source.tune(replace(source.info.tuning, center_hz=200e6), None)
        assert set(next(b for b in blocks if b.tuning.center_hz == 200e6).data[::2].tolist()) == {200}


def test_a_rate_that_the_dongle_refuses_is_measured_and_shown(fake_dongle, caplog):
    with real_server(fake_dongle) as (url, _), FosphorWidget(url, sample_rate=5e6, device="fftw") as widget:
        doubt = until(lambda: "arrive" in (doubt := widget._pipeline.status().doubt) and doubt)
        assert float(doubt.split()[-2]) == pytest.approx(2.048, rel=0.2)
        shown = [text for _, text, _ in status_items(widget._viewer.scene((800, 600, 1)))]
        assert any(text.startswith("Axis may be wrong: samples arrive") for text in shown)
    assert "an RTL-SDR cannot run at 5 MS/s" in caplog.text
    assert caplog.text.count("samples arrive at about") == 1


def test_a_server_that_stalls_is_not_taken_for_a_slow_one(fake_dongle, caplog):
    with real_server(fake_dongle) as (url, server), closing(open_source(url, Input(duration=3))) as source:
        for number, _ in enumerate(blocks_of(source)):
            if number == 10:
                server.send_signal(signal.SIGSTOP)
                threading.Timer(1, server.send_signal, [signal.SIGCONT]).start()
    assert "axis" not in caplog.text


def imitation(greeting, stored, rate):
    def talk(client):
        client.sendall(greeting)
        began = time.monotonic()
        for lumps in count(1):
            client.sendall(stored)
            time.sleep(max(0, began + lumps * len(stored) / 2 / rate - time.monotonic()))

    return serving(talk)


TONE = oracle.tone(65536, 0.125, 0.5) + oracle.noise(65536, -40)


def test_beyond_the_tuners_reach_the_axis_says_so(caplog):
    with (
        imitation(GREETING, quantised(TONE, "cu8")[0], 2.048e6) as port,
        FosphorWidget(f"rtl_tcp://127.0.0.1:{port}", center_hz=2.4e9, gain_db=90, device="fftw") as widget,
    ):
        assert until(lambda: widget._pipeline.status().doubt) == "the R820T tunes 24 to 1766 MHz"
        until(lambda: widget.options["gain_db"] == 49.6 and widget._pipeline.status().samples > 9000)
        saved = summary_scene(widget.summary(), 800, 600, pipeline=widget._pipeline)
        assert "Axis may be wrong: the R820T tunes 24 to 1766 MHz" in [item[1] for item in status_items(saved)]
        widget.configure(center_hz=1e9)
        until(lambda: not widget._pipeline.status().doubt)
    assert "R820T's gain goes from 0 to 49.6 dB" in caplog.text


@pytest.mark.parametrize(("code", "name"), [(1, "cu8"), (2, "cs16")])
def test_rsp_tcps_extended_greeting(caplog, code, name):
    more = struct.pack(">4s5IB13si3B", b"RSP0", 1, 0, 0, 255, code, 1, b"", 0, 1, 20, 59)
    with imitation(GREETING + more, quantised(TONE, name)[0], 5e5) as port:
        summary = analyze(f"rtl_tcp://127.0.0.1:{port}", sample_rate=5e5, center_hz=7e6, duration=0.2, device="fftw")
    assert summary.peak() == pytest.approx((7.0625e6, -6.02), abs=0.1)
    assert (summary.dropped_samples, caplog.text) == (0, "")


def test_sixteen_bits_that_nothing_announces_get_advice(caplog):
    with imitation(GREETING, quantised(TONE / 20, "cs16")[0], 2.048e6) as port:
        analyze(f"rtl_tcp://127.0.0.1:{port}", duration=0.1, device="fftw")
    assert "try --format cs16" in caplog.text


def test_tcp_to_an_rtl_tcp_server_names_the_right_url(caplog):
    with imitation(GREETING, quantised(TONE, "cu8")[0], 2.048e6) as port:
        url, options = f"tcp://127.0.0.1:{port}", {"duration": "9000samples", "device": "fftw"}
        with pytest.raises(InputError, match=f"use rtl_tcp://127.0.0.1:{port}"):
            analyze(url, **options)
        summary = analyze(url, format="cu8", **options)
    assert summary.peak() == pytest.approx((0.125, -6.02), abs=0.1)
    assert "use rtl_tcp://" in caplog.text
