"""Writers of containers, made from their layouts and with other people's libraries."""

import io
import struct
import sys
import tarfile
import zipfile
import zlib

import dpkt
import numpy as np
import support

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TIME = 1577934245


def chunk(tag, payload, size=None):
    return tag + struct.pack("<I", len(payload) if size is None else size) + payload + bytes(len(payload) % 2)


def wav(*chunks, fmt=None):
    body = b"WAVE" + chunk(b"fmt ", fmt or struct.pack("<HHIIHH", 1, 2, 48000, 192000, 4, 16)) + b"".join(chunks)
    return chunk(b"RIFF", body)


def perseus(stored):
    return wav(chunk(b"rcvr", struct.pack("<III20x", 7_100_000, 0, TIME)), chunk(b"data", stored.tobytes()))


def sdriq(stored):
    head = struct.pack("<IQQII", 48000, 7_100_000, 1000 * TIME, 16, 0)
    return head + struct.pack("<I", zlib.crc32(head)) + stored.tobytes()


def blue(stored, order="<"):
    head, mark = bytearray(512), b"EEEI" if order == "<" else b"IEEE"
    keyword = struct.pack(f"{order}ihBcd7sx", 24, 16, 7, b"D", 7.1e6, b"RF_FREQ")
    fields = b"BLUE", mark, mark, 0, 1, 24, 1024, stored.nbytes, 1000, b"CI", TIME + 631152000
    struct.pack_into(f"{order}4s4s4si8xiiddi2s2xd", head, 0, *fields)
    struct.pack_into(f"{order}ddi", head, 256, 0, 1 / 48000, 1)
    return bytes(head) + keyword.ljust(512, b"\0") + stored.astype(f"{order}i2").tobytes() + b"trailing"


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def tar(members, mode="w", form=tarfile.PAX_FORMAT):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode, format=form) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return file.getvalue()


def iq_tar_xml(stored, channels=1, form="complex", data_name="x.iq"):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<RS_IQ_TAR_FileFormat fileFormatVersion="1">
  <DateTime>2020-01-02T03:04:05</DateTime>
  <Samples>{stored.size // channels // (2 if form == "complex" else 1)}</Samples>
  <Clock unit="Hz">4.8e+004</Clock>
  <Format>{form}</Format>
  <DataType>{stored.dtype.name}</DataType>
  <ScalingFactor unit="V">0.001</ScalingFactor>
  <NumberOfChannels>{channels}</NumberOfChannels>
  <DataFilename>{data_name}</DataFilename>
  <UserData><Channel><CenterFrequency unit="Hz">7100000</CenterFrequency></Channel></UserData>
</RS_IQ_TAR_FileFormat>""".encode()


def iq_tar(stored, **more):
    return tar({"x.iq": stored.tobytes(), "other name.xml": iq_tar_xml(stored, **more), "view.xslt": b"<xsl/>"})


def wv(stored):
    tags = b"{TYPE: SMU-WV,0}{COMMENT:has {WAVEFORM in it}{CLOCK: 48000}{EMPTYTAG-4:#}}}}"
    return tags + b"{WAVEFORM-%d:#" % (stored.nbytes + 1) + stored.tobytes() + b"}{MARKER LIST 1:0:1}"


def siq_header(stored):
    number_format = {"i2": "IQ-Int16", "i4": "IQ-Int32", "f4": "IQ-Single"}[stored.dtype.str[1:]]
    lines = ["RSASIQHT:1024,1", "CenterFrequency:7100000.00", "SampleRate:48000.00", f"NumberFormat:{number_format}"]
    lines += [f"NumberSamples:{stored.size // 2}", "DataScale:1.0000000E-003", f"RecordUtcSec:00{TIME}.000000000"]
    lines += [f"DataEndian:{'Big' if stored.dtype.str[0] == '>' else 'Little'}", ""]
    return "\r\n".join(lines).encode().ljust(1024)


def signal_hound_xml(data_name=r"C:\Users\lab\IQREC.iq", data_type="Complex Short"):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<SignalHoundIQFile Version="1.0">
    <DataType>{data_type}</DataType>
    <CenterFrequency>7100000.000</CenterFrequency>
    <SampleRate>48000</SampleRate>
    <ScaleFactor>10</ScaleFactor>
    <IQFileName>{data_name}</IQFileName>
    <EpochNanos>{TIME}000000000</EpochNanos>
</SignalHoundIQFile>""".encode()


def ziq(stored, compressed=True):
    """As SatDump's recorder leaves it: the zstd stream has no end."""
    packer = zstd.ZstdCompressor()
    data = packer.compress(stored.tobytes(), packer.FLUSH_BLOCK) if compressed else stored.tobytes()
    return b"ZIQ_" + struct.pack("<BBQQ", compressed, 8 * stored.itemsize, 48000, 2) + b"{}" + data


def frames(datagrams, port=4991, version=4, most_bytes=65000, ethernet=True, sender=(bytes(4), 5)):
    """Of UDP, in fragments of `most_bytes`."""
    found = []
    for number, data in enumerate(datagrams):
        whole = bytes(dpkt.udp.UDP(sport=sender[1], dport=port, ulen=8 + len(data), data=data))
        for at in range(0, len(whole), most_bytes):
            part, more = whole[at : at + most_bytes], at + most_bytes < len(whole)
            if version == 4:
                packet = dpkt.ip.IP(src=sender[0], dst=bytes(4), p=17, id=number, data=part)
                packet.mf, packet.offset = more, at // 8
            else:
                head = struct.pack(">BxHI", 17, at | more, number) if len(part) < len(whole) else b""
                packet = dpkt.ip6.IP6(src=bytes(16), dst=bytes(16), nxt=44 if head else 17, data=head + part)
                packet.plen = len(head + part)
            kind = 0x0800 if version == 4 else 0x86DD
            found.append(bytes(dpkt.ethernet.Ethernet(type=kind, data=bytes(packet)) if ethernet else packet))
    return found


def capture_parts(frames, module=dpkt.pcap, **more):
    """What dpkt writes: the header, and then each frame's record."""
    file, ends = io.BytesIO(), [0]
    writer = module.Writer(file, snaplen=65535, **more)
    for frame in frames:
        ends.append(file.tell())
        writer.writepkt(frame, TIME)
    return [file.getvalue()[start:stop] for start, stop in zip(ends, [*ends[1:], None], strict=True)]


def capture(frames, module=dpkt.pcap, **more):
    return b"".join(capture_parts(frames, module, **more))


def write_with_gnu_radio(folder, signal):
    """WAV and RF64 of every type, metadata files with a loss and a retune, and a ZMQ message's tags."""
    np.save(folder / "signal.npy", signal)
    code = """
        import struct, numpy as np, pmt
        from gnuradio import blocks, gr
        signal = np.load("signal.npy")
        third = len(signal) // 3
        for name, container in (("wav", blocks.FORMAT_WAV), ("rf64", blocks.FORMAT_RF64)):
            for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"):
                graph = gr.top_block()
                sink = blocks.wavfile_sink(f"{name}-{kind}.wav", 2, 48000, container, getattr(blocks, f"FORMAT_{kind}"))
                for port, part in enumerate((signal.real, signal.imag)):
                    graph.connect(blocks.vector_source_f(part), (sink, port))
                graph.run()
                sink.close()
        def tag(offset, key, value):
            return gr.python_to_tag({"offset": offset, "key": pmt.intern(key), "value": value, "srcid": pmt.PMT_F})
        def at(samples):
            return pmt.make_tuple(pmt.from_uint64(1600000000), pmt.from_double(0.5 + samples / 1e6))
        tags = [tag(0, "rx_time", at(0)), tag(0, "rx_freq", pmt.from_double(1e8)),
                tag(third, "rx_time", at(third + 500)), tag(2 * third, "rx_freq", pmt.from_double(2e8))]
        for name, detached in (("inline.dat", False), ("detached.dat", True)):
            graph = gr.top_block()
            sink = blocks.file_meta_sink(8, name, 1e6, 1, blocks.GR_FILE_FLOAT, True, 700, pmt.make_dict(), detached)
            graph.connect(blocks.vector_source_c(signal, tags=tags), sink)
            graph.run()
            sink.close()
        tags += [tag(1, "rx_rate", pmt.from_double(1e6)), tag(2, "x", pmt.to_pmt({"a": (1, 2j), "b": np.ones(3)}))]
        with open("tags.bin", "wb") as file:
            file.write(struct.pack("<Q", len(tags)))
            for each in tags:
                file.write(struct.pack("<Q", each.offset))
                file.writelines(map(pmt.serialize_str, (each.key, each.value, each.srcid)))
    """
    support.python(code, interpreter=support.system_python(), cwd=folder)
    return folder
