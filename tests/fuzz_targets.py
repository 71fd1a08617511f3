"""A specimen for every parser, and a way to open a damaged copy of it.

Where a checksum would turn damage away, it is added afterwards.
"""

import bz2
import gzip
import json
import lzma
import re
import struct
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest import mock

import dpkt
import numpy as np
import oracle
import peers
import specimens as made
import support
import sweep_logs
from fuzzing import Target, checked_samples

from fosphorpy import InputError, Summary, Trigger, analyze
from fosphorpy.core import units
from fosphorpy.core.channels import read_channels
from fosphorpy.core.options import Input
from fosphorpy.sources.containers.table import CONTAINERS, recognise
from fosphorpy.sources.names import read_name
from fosphorpy.sources.opening import open_source
from fosphorpy.sources.streams import live, rtl_tcp, udp, zeromq
from fosphorpy.sources.streams.pipe import PipeSource
from fosphorpy.triggers.maskfile import read_mask

SIGNAL = oracle.scene(3000)[:240]
STORED = support.quantised(SIGNAL, "cs16")[0]


def file_target(folder, parts, name, beside=None, wrap=lambda data: data, opened=None):
    def open_damaged(parts, options):
        for each, data in ((name, wrap(b"".join(parts))), *(beside or {}).items()):
            (folder / each).write_bytes(data)
        try:
            return checked_samples(open_source(folder / (opened or name), options))
        except InputError as error:
            assert str(folder) in str(error) or options != Input(), f"it does not name the file: {error}"
            raise
        finally:
            for each in (name, *(beside or ())):
                (folder / each).unlink()

    return Target(parts if isinstance(parts, list) else [parts], open_damaged, is_file=True)


def sigmf_meta():
    captures = [
        {
            "core:sample_start": 0,
            "core:frequency": 1e8,
            "core:datetime": "2020-01-02T03:04:05Z",
            "core:global_index": 0,
        },
        {"core:sample_start": 9, "core:global_index": 99, "core:header_bytes": 0, "core:sample_rate": 2e6},
    ]
    note = {"sample_start": 1, "sample_count": 5, "freq_lower_edge": 1, "freq_upper_edge": 2, "label": "x"}
    described = {"core:datatype": "ci16_le", "core:sample_rate": 1e6, "core:num_channels": 1, "core:offset": 0}
    described |= {"core:trailing_bytes": 0, "core:extensions": [{"name": "fosphorpy", "optional": False}]}
    described |= {"fosphorpy:full_scale": 32768, "fosphorpy:decimation": 1, "core:dataset": "x.sigmf-data"}
    notes = [{f"core:{key}": value for key, value in note.items()}]
    return json.dumps({"global": described, "captures": captures, "annotations": notes}).encode()


def with_tar_checksums(data):
    blocks = [bytearray(data[at : at + 512]) for at in range(0, len(data), 512)]
    for block in blocks:
        if len(block) == 512 and block[257:262] == b"ustar":
            block[148:156] = b" " * 8
            block[148:155] = b"%06o\0" % sum(block)
    return b"".join(blocks)


def vita_packets(bits=16):
    values = np.tile(STORED, 2) >> 16 - bits
    data = peers.vita_data(values, bits, samples=40)
    return [peers.vita_context(bits), *data[:6], peers.vita_context(bits, center_hz=2e8, sample=240), *data[7:]]


def written_by_gnu_radio(folder):
    (theirs := folder / "gnuradio").mkdir(exist_ok=True)
    return {path.name: path.read_bytes() for path in made.write_with_gnu_radio(theirs, SIGNAL).iterdir()}


def gnu_radio_targets(folder):
    target, written = partial(file_target, folder), written_by_gnu_radio(folder)
    tags, samples = [written["tags.bin"], *[bytes(8)] * 5], SIGNAL[:16].tobytes()
    messages = [struct.pack("<HBQ", 0x5FF0, 1, 16 * n) + each + samples for n, each in enumerate(tags)]
    return {
        "zmq": Target(messages, lambda parts, options: checked_samples(ZmqWithoutSocket(parts, options))),
        "rf64": target(written["rf64-PCM_24.wav"], "x.wav"),
        "gr-inline": target(written["inline.dat"], "x.dat"),
        "gr-detached": target(written["detached.dat.hdr"], "x.dat.hdr", {"x.dat": SIGNAL.tobytes()}, opened="x.dat"),
    }


def file_targets(folder):
    target, raw, meta = partial(file_target, folder), STORED.tobytes(), sigmf_meta()
    pair = {"x.sigmf-meta": meta, "x.sigmf-data": raw}
    archive = made.tar({f"{'long/' * 30}{name}": data for name, data in pair.items()})
    collection = json.dumps({"collection": {"core:streams": [{"name": "x"}, ["y", "hash"]]}}).encode()
    auxi = made.chunk(b"auxi", struct.pack("<8H16xI128x", 2020, *range(1, 9)))
    xml_auxi = b'<SDR-XML-Root><Definition RadioCenterFreq="7100000" UTCSeconds="1577934245"/></SDR-XML-Root>'
    fragments = made.frames(vita_packets(12), version=6, most_bytes=96) + made.frames(vita_packets(), 1, most_bytes=96)
    return {
        "raw": target(raw * 9, "x.bin"),
        "wav": target(made.wav(auxi, made.chunk(b"data", raw)), "x.wav"),
        "wav-xml": target(made.wav(made.chunk(b"auxi", xml_auxi), *[made.chunk(b"data", raw[:80])] * 3), "x.wav"),
        "perseus": target(made.perseus(STORED), "x.wav"),
        "npy": target(made.npy(SIGNAL), "x.npy"),
        "sdriq": target(made.sdriq(STORED), "x.sdriq"),
        "blue": target(made.blue(STORED), "x.tmp"),
        "portapack": target(b"sample_rate=500000\ncenter_frequency=1\n", "x.TXT", {"x.C16": raw}, opened="x.C16"),
        "sigmf": target(meta, "x.sigmf-meta", {"x.sigmf-data": raw}),
        "collection": target(collection, "c.sigmf-collection", pair),
        "tar": target(archive[:6000], "x.sigmf", wrap=with_tar_checksums),
        "tar-gz": target(archive[:6000], "x.sigmf.gz", wrap=lambda data: gzip.compress(with_tar_checksums(data), 1)),
        "zip": target(re.split(b"(?=PK[\1\3\5])", made.zipped(pair))[1:], "x.zip"),
        "zip-stored": target(re.split(b"(?=PK[\1\3\5])", made.zipped(pair, zipfile.ZIP_STORED))[1:], "x.zip"),
        "iq-tar": target(made.iq_tar_xml(STORED), "x.iq.tar", wrap=lambda xml: made.tar({"x.xml": xml, "x.iq": raw})),
        "coco": target(
            made.tar({"s": SIGNAL.tobytes()})[:2600], "x.coco", wrap=lambda data: bz2.compress(with_tar_checksums(data))
        ),
        "wv": target(made.wv(STORED), "x.wv"),
        "siq": target(made.siq_header(STORED) + raw, "x.siq"),
        "siqh": target(made.siq_header(STORED), "x.siqh", {"x.siqd": raw}, opened="x.siqd"),
        "signal-hound": target(made.signal_hound_xml(), "x.xml", {"IQREC.iq": raw}),
        "ziq": target(made.ziq(STORED), "x.ziq"),
        "gzip": target(gzip.compress(made.perseus(STORED), mtime=0), "x.gz"),
        "bzip2": target(bz2.compress(raw), "x.cs16.bz2"),
        "xz": target(lzma.compress(raw), "x.cs16.xz"),
        "zstd": target(made.zstd.compress(raw), "x.cs16.zst"),
        "vita": target(vita_packets(), "x.vrt"),
        "pcap": target(made.capture_parts(made.frames(vita_packets(8))), "x.pcap"),
        "pcapng": target(made.capture_parts(fragments, dpkt.pcapng), "x.pcapng"),
    }


class Peer:
    """Stands for a socket. It gives its parts, and then ends the source."""

    def __init__(self, parts):
        self.parts, self.source = list(parts), None
        self.socket = self

    def waiting(self, most=3):
        if not self.parts:
            self.source.interrupt()
        taken, self.parts = self.parts[:most], self.parts[most:]
        return taken

    def receive(self, most=1 << 20, timeout_s=0):
        data = b"".join(self.waiting(1))
        self.parts[:0] = filter(None, [data[most:]])
        return data[:most]

    def overflows(self):
        return 0

    def send(self, data=b""):
        pass

    gather, close = waiting, send


def open_udp(parts, options):
    peer = Peer((part, ("127.0.0.1", 1 + len(part) % 3)) for part in parts)
    with mock.patch.multiple(udp, Listener=lambda *place: peer, _CONTEXT_WAIT_S=-1, POLL_S=-1):
        peer.source = udp.UdpSource("udp://:1", options)
        return checked_samples(peer.source)


def open_rtl_tcp(parts, options):
    peer = Peer(parts)
    with (
        mock.patch.multiple(rtl_tcp, Connection=lambda *place: peer, _BUFFER_BYTES=64, _SETTLE_S=0, _CATCH_UP_S=-1),
        mock.patch.object(live, "RETRY_S", 0),
    ):
        peer.source = rtl_tcp.RtlTcpSource("rtl_tcp://:1", options)
        return checked_samples(peer.source)


class ZmqWithoutSocket(live.LiveSource):
    def __init__(self, parts, options):
        super().__init__("zmq://:1", options)
        self.peer, self.messages, self.is_first = (
            Peer(parts),
            zeromq.Messages("zmq", options, self.info.encoding.sample_bytes),
            True,
        )
        self.peer.source = self

    def receive(self):
        after_break, self.is_first = self.is_first, False
        return self.messages.arrivals(self.peer.waiting(), after_break)

    def connect(self):
        pass

    disconnect = connect


def stream_targets(folder):
    def open_pipe(parts, options):
        (folder / "piped").write_bytes(b"".join(parts))
        with open(folder / "piped", "rb") as file:
            return checked_samples(PipeSource("stdin", file.fileno(), options))

    samples = SIGNAL[:16].tobytes()
    greeting = b"RTL0" + struct.pack(">II", 5, 29) + b"RSP0" + struct.pack(">5I", 1, 0, 0, 1, 2) + bytes(21)
    return {
        "wav-pipe": Target([made.perseus(STORED)], open_pipe),
        "udp-vita": Target(vita_packets(12), open_udp),
        "udp-numbered": Target([struct.pack("<QH6x", n, 144) + samples for n in range(14)], open_udp),
        "rtl-tcp": Target([greeting, *[STORED.tobytes()] * 4], open_rtl_tcp),
    }


def text_targets(folder):
    def of_text(*specimens, parse):
        def open_damaged(parts, options):
            for part in parts:
                parse(part.decode(errors="surrogateescape"), options)

        return Target([each.encode() for each in specimens], open_damaged)

    def of_file(data, name, read):
        def open_damaged(parts, options):
            (folder / name).write_bytes(b"".join(parts))
            read(folder / name)

        return Target([data], open_damaged)

    def parse_number(text, options):
        parsers = units.parse_hz, units.parse_bytes, units.parse_db, units.parse_share, units.parse_seconds
        parsers += units.parse_whole, partial(units.parse_samples, sample_rate=1e6)
        for parse in parsers:
            with suppress(InputError):
                assert parse(text) == parse(text), "it is not a number"

    names = (
        "gqrx_20200102_030405_144800000_2999999_fc.raw",
        "rtlsdr_868.950M_1M6_a_4Msps.cu8",
        "x-f1.0e+08-s2.0e+06.cfile",
    )
    names += "2023-08-05_18-02-45-1691258565.534000_8000000SPS_2284000000Hz.s16", "a-433_92MHz-1_5MSps.complex16s"
    urls = "udp://[::1]:2000?header=seq", "tcp://radio.local:1234"
    mask = b'title\nHz;dB\n1e6;"-40,5"\n2.000.000;-50\n'
    return {
        "names": of_text(*names, parse=lambda text, options: read_name(text, Path(text), options)),
        "urls": of_text(*urls, parse=lambda text, options: live.address(text, 1, "header")),
        "numbers": of_text("2.4 MS/s", "1M6", "48ksamples", "-3.5dB", "75%", "1e-3s", parse=parse_number),
        "mask": of_file(mask, "mask.csv", read_mask),
        "channels": of_file(
            b'plan\nName;Low (MHz);High Hz\n"a\nb";433,5;434M\n#1;1;2.000.000\n', "c.csv", read_channels
        ),
        "export": of_file((support.ROOT / "tests" / "fixtures" / "v1.npz").read_bytes(), "x.npz", Summary.load),
    }


def sweep_targets(folder):
    def open_damaged(parts, options):
        (folder / "x").write_bytes(b"".join(parts))
        if not (recognise(b"".join(parts)[:8192]) or CONTAINERS[0]).holds_sweeps:
            raise InputError("it no longer looks like sweeps")
        summary = analyze(folder / "x", device="fftw", tuning=0, trigger=Trigger(detect=True))
        assert (np.diff(summary.frequency_hz) > 0).all() and (np.diff(summary.row_start_sample) > 0).all()
        assert np.isfinite(summary.mean_db).all() and summary.hits.sum(axis=0).max() <= summary.spectra

    writers = {name: getattr(sweep_logs, name) for name in ("rtl_text", "soapy_text", "soapy_binary")}
    logs = {name: write(sweep_logs.noise(7, 32)) for name, write in writers.items()}
    logs |= {name: getattr(sweep_logs, name)(sweep_logs.noise(7, 20)) for name in ("hackrf_text", "hackrf_binary")}
    return {name.replace("_", "-"): Target(rows, open_damaged) for name, rows in logs.items()}


GROUPS = file_targets, gnu_radio_targets, stream_targets, text_targets, sweep_targets


def targets(folder):
    return {name: target for group in GROUPS for name, target in group(folder).items()}
