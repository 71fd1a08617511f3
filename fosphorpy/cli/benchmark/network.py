"""Whether VITA 49 from another process, over loopback UDP, is analysed with no loss."""

import math
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np

from ...core.errors import DeviceError
from ...engines.devices.device import Device
from ...pipeline.analyzer import analyze
from .figure import Figure
from .signals import POWER_DB, signal_bytes

_RATE, _SECONDS = 25_000_000, 5.0
_PACKET_SAMPLES, _PAYLOADS = 2000, 256
_CONTEXTS_A_SECOND = 10
_FIRST_SECOND = 1_700_000_000
_SENDER = f"import sys, {__name__} as network; network.send(int(sys.argv[1]), int(sys.argv[2]))"


def figures(device: Device) -> Iterator[Figure]:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen([sys.executable, "-c", _SENDER, str(port), str(_RATE)], stdout=subprocess.PIPE) as sender:
        try:
            assert sender.stdout
            if not sender.stdout.readline():
                raise DeviceError("the sender of VITA 49 packets did not start")
            summary = analyze(f"udp://127.0.0.1:{port}", duration=_SECONDS, device=device.id)
        finally:
            sender.kill()
    if abs((power_db := summary.channel_power(-math.inf, math.inf)) - POWER_DB) > 1:
        raise DeviceError(f"the results from VITA 49 are wrong: the power reads {power_db:.2f} dB")
    yield Figure("VITA 49 over UDP, analysed", summary.samples / _SECONDS, "S/s", "sent", _RATE)
    yield Figure("the same, lost", summary.dropped_samples, "S")


def _packet(kind: int, number: int, rate: int, body: bytes) -> bytes:
    """As DIFI has it: with a stream id, a class id, and the time in picoseconds."""
    seconds, picoseconds = divmod(number * _PACKET_SAMPLES * 10**12 // rate, 10**12)
    first_word = kind << 28 | 1 << 27 | 1 << 22 | 2 << 20 | number % 16 << 16 | 7 + len(body) // 4
    return struct.pack(">5IQ", first_word, 1, 0x6A621E, 0, _FIRST_SECOND + seconds, picoseconds) + body


def send(port: int, rate: int) -> None:
    """Keeps to the rate, for as long as a slow start and the measuring could take."""
    samples = signal_bytes("noise", "cs16", _PAYLOADS * _PACKET_SAMPLES).view("<i2").astype(">i2")
    payloads = [row.tobytes() for row in np.split(samples, _PAYLOADS)]
    sixteen_bits = 1 << 31 | 1 << 29 | 15 << 6 | 15
    context = struct.pack(">IqqII", 1 << 27 | 1 << 21 | 1 << 15, 10**9 << 20, rate << 20, sixteen_bits, 0)
    print("sending", flush=True)
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        began, sent, place = time.monotonic(), 0, ("127.0.0.1", port)
        while (elapsed := time.monotonic() - began) < _SECONDS + 120:
            due = int(elapsed * rate / _PACKET_SAMPLES)
            for number in range(sent, due):
                if not number % (rate // _PACKET_SAMPLES // _CONTEXTS_A_SECOND):
                    sender.sendto(_packet(4, number, rate, context), place)
                sender.sendto(_packet(1, number, rate, payloads[number % _PAYLOADS]), place)
            sent = due
            time.sleep(0.001)
