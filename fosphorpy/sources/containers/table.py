"""The table of containers. Recognition, the messages and the manual's tables all follow from it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ...core.errors import NotSamplesError
from ..header import Header
from ..sweeps.recognition import is_sweep_binary, is_sweep_text
from . import archives, grmeta, headers, instruments, lookalikes, packets, pcap, sigmf, wav
from .open_file import OpenFile


@dataclass(frozen=True)
class Container:
    name: str
    """As it stands in a sentence."""
    words: str
    """What is read from it; or, for one that is refused, the way to convert it."""
    content: bytes | Callable[[bytes], bool] | None = None
    """A pattern or a test for its first bytes. Samples can spell any short magic number, so these are long."""
    read: Callable[[OpenFile], Header] | None = None
    suffixes: tuple[str, ...] = ()
    """For a kind that content cannot always tell."""
    read_beside: Callable[[OpenFile], Header | None] | None = None
    """For bare samples with a sidecar."""
    compression: str = ""
    reads_compressed: bool = False
    """Whether `read` can work on a compressed file without its being unpacked."""
    holds_sweeps: bool = False

    @property
    def title(self) -> str:
        return self.name.replace("`", "")

    @property
    def refused(self) -> bool:
        return not (self.read or self.read_beside or self.compression or self.holds_sweeps)

    def matches(self, start: bytes, suffix: str) -> bool:
        if isinstance(self.content, bytes):
            return suffix in self.suffixes or bool(re.match(self.content, start, re.DOTALL))
        return suffix in self.suffixes or bool(self.content and self.content(start))

    def refusal(self, name: str) -> NotSamplesError:
        if self.holds_sweeps:
            return NotSamplesError(f"{name}: is {self.title}, which has no samples; open it as a file or a pipe")
        return NotSamplesError(f"{name}: is {self.title}, which is not read; {self.words.replace('`', '')}")


_COMPRESSED = "whatever is in it"
_NUMPY_SAVE = 'then `numpy.save("x.npy", i + 1j * q)`'
_DOWNLOAD = "fetch the recording itself"
_SWEEPS = "levels from hackrf_sweep, rtl_power, rx_power and soapy_power: see [Sweeps](sweeps.md)"
_PACKETS = "8, 12, 16 and 32 bits; rate, centre, time and losses"

# fmt: off
CONTAINERS = (
    Container("gzip", _COMPRESSED, rb"\x1f\x8b\x08[\x00-\x1f]....[\x00\x02\x04]", compression="gzip"),
    Container("bzip2", _COMPRESSED, rb"BZh[1-9](1AY&SY|\x17rE8P)", compression="bzip2"),
    Container("xz", _COMPRESSED, rb"\xfd7zXZ\x00", compression="xz"),
    Container("zstd", _COMPRESSED, rb"(P\x2a\x4d\x18.{8})?\x28\xb5\x2f\xfd", compression="zstd"),
    Container("a WAV file", "8 to 32 bits and float; extensible, RF64, KiwiSDR; centre and time from `auxi` or "
        "Perseus's `rcvr`. A wrong size is reported and corrected", wav.is_wav, wav.read_file),
    Container("a tar archive", "SigMF; R&S `.iq.tar`, with rate, centre, channels and scale; URH `.coco`",
        archives.is_tar, archives.read_tar, reads_compressed=True),
    Container("a zip archive", "SigMF, stored or deflated", rb"PK(\x03\x04.\x00|\x05\x06\x00)", archives.read_zip),
    Container("an R&S `.wv` file", "rate", rb"\{TYPE:", instruments.read_wv),
    Container("a Tektronix `.siq` file", "rate, centre, time and scale; also as `.siqh` with `.siqd`", rb"RSASIQHT:",
        instruments.read_siq, read_beside=instruments.read_siq_beside),
    Container("a Signal Hound `.xml` file", "with its `.iq`, given either: rate, centre, time and scale",
        instruments.is_signal_hound, instruments.read_signal_hound, read_beside=instruments.read_signal_hound_beside),
    Container("a pcap or pcapng capture", f"VITA 49 and DIFI over UDP: {_PACKETS}", pcap.is_capture,
        packets.read_capture),
    Container("a SatDump `.ziq` file", "rate", rb"ZIQ_", headers.read_ziq),
    Container("a MIDAS BLUE file", "types 1000 and 2000 in time: rate, `RF_FREQ` and time", rb"BLUE",
        headers.read_blue),
    Container("a NumPy `.npy` file", "one row of numbers, or N rows of I and Q", rb"\x93NUMPY", headers.read_npy),
    Container("a GNU Radio metadata file", "also with a `.hdr` beside it: rate, `rx_freq`, time and losses",
        grmeta.is_grmeta, grmeta.read_inline, read_beside=grmeta.read_detached),
    Container("a PortaPack recording", "`.C8` or `.C16` with a `.TXT`: rate and centre",
        read_beside=headers.read_portapack),

    Container("an HDF5 or Digital RF file", f"load the samples with h5py or digital_rf, {_NUMPY_SAVE}",
        rb"\x89HDF\r\n\x1a\n"),
    Container("a MATLAB 7.3 file", f"load the samples with h5py, {_NUMPY_SAVE}", rb"MATLAB 7"),
    Container("a FLAC file", "`flac -d FILE` makes a WAV of it", rb"fLaC"),
    Container("a sound or video file other than WAV", "`ffmpeg -i FILE x.wav` makes a WAV of it",
        rb"OggS\x00|ID3[\x02-\x04]\x00|wvpk|FORM....AIF|\.snd\x00|caff\x00|riff\x2e\x91|....ftyp|\x1a\x45\xdf\xa3"
        rb"|RIFF....AVI |.{4,40}(Xing|Info)\x00\x00\x00"),
    Container("a Tektronix `.r3f` file", "play it in SignalVu-PC, and record that as `.siq`", rb"Tektronix RSA"),
    Container("a Tektronix `.tiq` file", "open it in SignalVu-PC, save it as `.mat`, and convert that",
        rb"(\xef\xbb\xbf)?(<\?xml[^>]*>\s*)?<DataFile\b"),
    Container("a SatDump ZIQ2 file", "have SatDump record `.ziq` or `.cs16`", rb"ZIQ2"),
    Container("a Linrad recording", "after its 41-byte header, one channel of 16 bits is cs16: "
        "`tail -c +42 FILE > x.cs16`, with `--rate`", lookalikes.is_linrad),
    Container("a binary sweep log", _SWEEPS, is_sweep_binary, holds_sweeps=True),
    Container("an archive other than tar or zip", "unpack it, and open the samples in it",
        rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|\x04\x22\x4d\x18|LZIP\x01|MSCF\x00{4}|!<arch>\n|\x89LZO\x00|07070[127]\w{9}"),
    Container("a picture", "a picture of a spectrum has no samples; open the recording that it was made from",
        rb"\x89PNG\r\n|\xff\xd8\xff(...(JFIF|Exif|Adobe|ICC_)|\xdb\x00[\x43\x84]\x00)|GIF8[79]a|RIFF....WEBP"
        rb"|II\*\x00\x08\x00{3}|MM\x00\*\x00{3}\x08|BM....\x00{4}....[\x0c\x28\x6c\x7c]\x00{3}"),
    Container("a document or database", _DOWNLOAD, rb"%PDF-|\xd0\xcf\x11\xe0\xa1\xb1|SQLite format 3"),
    Container("a program", "to see what it writes, pipe that in",
        rb"\x7fELF[\x01\x02]{2}|MZ.{62,1022}PE\x00\x00|\xcf\xfa\xed\xfe|\xca\xfe\xba\xbe\x00\x00|\x00asm\x01"
        rb"|#! ?/\w+/"),
    Container("a Git LFS pointer", "`git lfs pull` fetches the recording", rb"version https://git-lfs"),
    Container("a web page", f"the download went wrong, so {_DOWNLOAD}", lookalikes.is_web_page),

    Container("a SigMF collection", "one of the recordings that it lists", sigmf.is_collection, sigmf.read_collection,
        suffixes=(".sigmf-collection",)),
    Container("a SigMF recording", "either file of the pair, or their stem: every type, captures, channels, "
        "annotations and non-conforming datasets", sigmf.is_meta, sigmf.read_meta, suffixes=(sigmf.META,)),

    Container("a text sweep log", _SWEEPS, is_sweep_text, holds_sweeps=True),
    Container("XML or JSON text", "open the samples that it describes, with `--format` and `--rate`",
        lookalikes.is_markup),
    Container("text", f'for columns of I and Q, `numpy.loadtxt(FILE, delimiter=",")`, {_NUMPY_SAVE}',
        lookalikes.is_text),
    Container("a MATLAB file", f"load the samples with `scipy.io.loadmat`, {_NUMPY_SAVE}", rb"MATLAB \d",
        suffixes=(".mat",)),
    Container("an R&S `.iqw` file", "save it as `.iq.tar`. It usually holds all I and then all Q: "
        '`numpy.fromfile(FILE, "f4").reshape(2, -1).T.copy().tofile("x.cf32")`', suffixes=(".iqw",)),

    Container("an SDRangel `.sdriq` file", "rate, centre and time", headers.is_sdriq, headers.read_sdriq,
        suffixes=(".sdriq",)),
    Container("a file of VITA 49 packets", _PACKETS, packets.is_bare, packets.read_bare,
        suffixes=(".vita49", ".vrt")),
)
"""The first that matches decides, so those that go by suffix come after those that content alone tells."""
# fmt: on


def recognise(start: bytes, suffix: str = "") -> Container | None:
    return next((container for container in CONTAINERS if container.matches(start, suffix)), None)
