"""What tests of several parts share."""

import json
import locale
import os
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import oracle
from systems import LINUX, skip_unless

import fosphorpy
from fosphorpy.core.options import Input
from fosphorpy.sources.opening import open_source

ROOT = Path(__file__).resolve().parent.parent
RECORDINGS = Path(os.environ.get("FOSPHORPY_RECORDINGS", ROOT.parent / "shared" / "recordings"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
COMMAND = [sys.executable, "-m", "fosphorpy"]
BINDINGS = ["pyside6", "pyqt6", "pyqt5"]
HEADLESS = {
    name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY", "FOSPHOR_CL_DEV")
}


def require(present, reason):
    """Skips on a developer's machine that lacks something, but never in CI on Linux, which installs it all."""
    import pytest  # not at the top: programs run by the system's Python use this module too

    if not present:
        (pytest.fail if os.environ.get("CI") and LINUX else pytest.skip)(reason)


@cache
def best_opencl():
    found = [d for d in fosphorpy.list_devices() if d.id != "fftw" and d.type != "simulator"]
    require(found, "there is no OpenCL device")
    best = max(found, key=lambda device: device.score)
    assert best.usable, best.reason
    return best


def cli(*args, env=HEADLESS, **options):
    """Runs the command. Its output comes back as text, and never holds a traceback."""
    if "stdin" not in options:
        options.setdefault("input", b"")  # not DEVNULL, which Windows calls a terminal
    result = subprocess.run([*COMMAND, *map(str, args)], env=env, capture_output=True, timeout=180, **options)
    code_page = env.get("PYTHONIOENCODING", locale.getencoding())
    result.stdout, result.stderr = (
        each.decode(code_page).replace(os.linesep, "\n") for each in (result.stdout, result.stderr)
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def python(code, *args, env=HEADLESS, interpreter=sys.executable, **options):
    """Runs a program in a process of its own, which must succeed."""
    paths = os.pathsep.join(filter(None, [str(ROOT / "tests"), str(ROOT), env.get("PYTHONPATH")]))
    command = [interpreter, "-c", textwrap.dedent(code), *map(str, args)]
    result = subprocess.run(
        command, env=env | {"PYTHONPATH": paths}, capture_output=True, text=True, timeout=300, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def with_qt(code, binding, screen, *args, **env):
    interpreter = system_python() if binding == "pyqt5" else sys.executable
    on_x = {"QT_QPA_PLATFORM": "xcb"} if LINUX else {}
    return python(code, *args, env=screen | {"QT_API": binding} | on_x | env, interpreter=interpreter)


def until(condition, seconds=60):
    """Waits for something that must happen. The limit only keeps a failure from hanging the run."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def assert_same_totals(one, other):
    for name in ("samples", "spectra", "bad_samples", "hits", "max_db", "min_db", "waterfall_db", "row_start_sample"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), name)
    np.testing.assert_allclose(one.mean_db, other.mean_db, atol=1e-4)


def quantised(samples, name):
    """Samples as a raw file of that format holds them, and what they are then worth."""
    dtype, zero, scale = {"cs16": ("<i2", 0, 32768), "cs8": ("i1", 0, 128), "cu8": ("u1", 127.4, 128)}[name]
    stored = np.rint(samples.view(np.float32) * scale + zero).astype(dtype)
    return stored, ((stored.astype(float) - zero) / scale).view(complex)


def oclgrind_vendors(folder):
    """A vendors folder whose one driver is Oclgrind."""
    skip_unless(LINUX, "only Linux names its OpenCL drivers in a folder")
    libraries = [
        *Path("/usr/lib").glob("oclgrind/liboclgrind-rt-icd.so"),
        *Path("/usr/lib").glob("*/oclgrind/liboclgrind-rt-icd.so"),
    ]
    require(libraries, "Oclgrind is not installed")
    (folder / "vendors").mkdir(exist_ok=True)
    (folder / "vendors" / "oclgrind.icd").write_text(f"{libraries[0]}\n")
    return folder / "vendors"


def decoded(block):
    """At full scale 1, with bad samples as zero."""
    return np.nan_to_num(block.encoding.decode(block.data)) / block.encoding.as_float().full_scale


def read_all(target, **options):
    """A source's description, all its samples as floats, and its blocks."""
    with closing(open_source(target, Input(**options))) as source:
        blocks = list(iter(lambda: source.read(np.empty(1 << 16, np.uint8)), None))
        parts = [decoded(block) for block in blocks]
        return source.info, np.concatenate(parts or [[]]), blocks


def system_python():
    """The interpreter that has GNU Radio and SoapySDR, and fosphorpy beside them."""
    path = ROOT / ".venv-system" / "bin" / "python"
    require(LINUX and path.exists(), "GNU Radio is not installed")
    return str(path)


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def assert_tone_is_drawn(picture, layout, hz, down=0):
    """In the newest waterfall line, which an empty display leaves dark, or a share of the height further `down`."""
    y, x = int(layout.waterfall.y + down * layout.waterfall.height) + 1, int(layout.columns[0].x(hz))
    line = np.asarray(picture, int)[y].sum(axis=1)
    assert line[x - 1 : x + 2].max() > max(line[x - 12], line[x + 12]) + 150


def write_sigmf(stem, data, datatype="ci16_le", captures=(), annotations=(), **more):
    described = {"core:datatype": datatype, "core:version": "1.0.0", "core:sample_rate": 1e6} | {
        f"core:{k}": v for k, v in more.items()
    }
    meta = {
        "global": described,
        "captures": [{f"core:{k}": v for k, v in c.items()} for c in captures],
        "annotations": list(annotations),
    }
    stem.with_suffix(".sigmf-meta").write_text(json.dumps(meta))
    stem.with_suffix(".sigmf-data").write_bytes(bytes(data))
    return stem.with_suffix(".sigmf-meta")


def write_visits(stem, *visits):
    """A SigMF recording at 1 MS/s of (centre, samples) one after another."""
    centers, parts = zip(*visits, strict=True)
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    captures = [{"sample_start": start, "frequency": hz} for start, hz in zip(starts, centers, strict=False)]
    return write_sigmf(stem, np.concatenate(parts).astype(np.complex64).tobytes(), "cf32_le", captures)


def burst(count=9000):
    """Quiet noise with one event in it, for a trigger at -30 dB."""
    samples = oracle.noise(count, -60)
    samples[count // 3 : count // 2] += oracle.tone(count // 2 - count // 3, 0.25)
    return samples


@contextmanager
def virtual_screen():
    """An X server of the test's own, and its name."""
    skip_unless(LINUX, "this system has no X server")
    require(shutil.which("Xvfb"), "Xvfb is not installed")
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", str(writer), "-screen", "0", "1600x1000x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, pass_fds=[writer], stderr=subprocess.DEVNULL) as server:
        os.close(writer)
        try:
            with open(reader) as file:
                yield server, f":{int(file.readline())}"
        finally:
            server.terminate()
