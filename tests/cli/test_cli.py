"""The command, as a process."""

import json
import os
import re
import signal
import subprocess

import numpy as np
import oracle
import pytest
import support
import systems
from PIL import Image
from support import cli, python, quantised
from systems import LINUX, WINDOWS, skip_unless

from fosphorpy import Summary, __version__


@pytest.fixture
def capture(tmp_path):
    oracle.scene(50_000).tofile(tmp_path / "x.cfile")
    return tmp_path / "x.cfile"


def test_exports_and_a_picture(capture, tmp_path, device):
    job = "--input", capture, "--rate", "2M", "--freq", "433.92 MHz", "--device", device
    result = cli(*job, "--export", tmp_path / "x.npz", "--png", tmp_path / "x.png", "--size", "801x503")
    assert (result.returncode, result.stdout, result.stderr.count("using")) == (0, "", 1)
    oracle.assert_agrees(summary := Summary.load(tmp_path / "x.npz"), oracle.spectra_db(oracle.scene(50_000)))
    assert (summary.frequency_hz.dtype, summary.frequency_hz[512], summary.hits.dtype) == (
        np.float64,
        433.92e6,
        np.int64,
    )
    assert Image.open(tmp_path / "x.png").size == (801, 503)
    cli(*job, "--export", tmp_path / "x.CSV")
    table = np.genfromtxt(tmp_path / "x.CSV", delimiter=",", names=True)
    for name in table.dtype.names:
        np.testing.assert_allclose(table[name], getattr(summary, name), atol=6e-4)


def test_info_says_where_each_value_came_from(tmp_path):
    (path := tmp_path / "g1_433.92M_250k.cu8").write_bytes(b"\x80" * 20)
    found = json.loads(cli(path, "--info", "--json", "--rate", "1M").stdout)
    assert [found[key] for key in ("format", "sample_rate", "center_hz", "samples")] == ["cu8", 1e6, 433.92e6, 10]
    assert (found["origins"]["sample_rate"], found["origins"]["center_hz"]) == ("option", "file name")
    assert re.search(r"250 kS/s +from: file name", cli(path, "--info").stdout)


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        ("missing.cfile", 2, "missing.cfile: No such file"),
        ("a\x1b[2J\nb.cfile", 2, r"a\x1b[2J\nb.cfile"),
        (".", 2, "Is a directory"),
        ("empty.cfile", 2, "empty"),
        ("--export y.npz", 2, "stdin: the input is empty"),
        ("x.cfile --fft-size 65536 --png y.png", 2, "50000 samples"),
        ("x.cfile --fft-size 1000", 2, "power of two"),
        ("x.cfile --rate 2,4M", 2, "comma"),
        ("x.cfile --rate 0", 2, "sample rate must be"),
        ("x.cfile --overlap 1", 2, "overlap must be"),
        ("x.cfile --window nope", 2, "unknown window"),
        ("x.cfile --format cs12", 2, "unknown sample format"),
        ("x.cfile --size 99999x1", 2, "8192"),
        ("x.cfile --waterfall-span 25h", 2, "86400"),
        ("x.cfile --bogus", 2, "--bogus"),
        ("x.cfile --demo", 2, "one input"),
        ("x.cfile --export y.txt", 2, ".npz or .csv"),
        ("x.cfile --png nowhere/y.png", 2, "does not exist"),
        ("x.cfile --png ./x.cfile", 2, "is an input"),
        ("x.cfile --measure 1M:2M", 2, "outside the spectrum"),
        ("x.cfile --no-window", 2, "needs a trigger"),
        ("x.cfile --trigger-band 1:2", 2, "exactly one"),
        pytest.param(
            "x.cfile", 1, "cannot open a window", marks=pytest.mark.skipif(not LINUX, reason="it always has a display")
        ),
    ],
)
def test_a_mistake_gets_one_clear_line(capture, args, status, words):
    (capture.parent / "empty.cfile").touch()
    result = cli(*args.split(" "), "--device", "fftw", cwd=capture.parent)
    (line,) = [line for line in result.stderr.splitlines() if "using" not in line]
    assert (result.returncode, words in line) == (status, True), line
    assert sorted(path.name for path in capture.parent.iterdir()) == ["empty.cfile", "x.cfile"]
    assert capture.stat().st_size == 400_000


def test_an_unreadable_input(capture):
    skip_unless(not WINDOWS, "Windows has no mode that forbids reading")
    capture.chmod(0)
    code = """
        import os, sys
        import locale, fosphorpy.cli.reports, fosphorpy.sources.opening  # the other user may not read these either
        from fosphorpy.cli.main import main
        if os.getuid() == 0:
            os.setuid(65534)
        print(main([sys.argv[1], "--info"]))
    """
    result = python(code, capture)
    assert (result.stdout, result.stderr) == ("2\n", f"fosphorpy: {capture}: Permission denied\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_still_writes_the_outputs(tmp_path, number):
    skip_unless(number == signal.SIGINT or not WINDOWS, "Windows has no SIGTERM to catch")
    command = [
        *support.COMMAND,
        "--format",
        "cs16",
        "--export",
        tmp_path / "x.npz",
        "--trigger-level",
        "-15",
        "--events",
        "-",
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **systems.OWN_CONSOLE
    ) as process:
        process.stdin.write(quantised(oracle.scene(50_000), "cs16")[0].tobytes())
        process.stdin.flush()
        stop = json.loads(process.stdout.readline())["stop_sample"]
        systems.press_ctrl_c(process) if number == signal.SIGINT else process.send_signal(number)
        assert process.wait() == 128 + number
        assert b"Traceback" not in process.stderr.read()
    assert Summary.load(tmp_path / "x.npz").samples >= stop


def test_a_full_disk_keeps_the_old_output(capture):
    (target := capture.parent / "x.npz").write_text("older")
    result = cli(capture, "--export", target, "--device", "fftw", **systems.with_files_up_to(9000))
    assert (result.returncode, f"{target}: File too large" in result.stderr) == (1, True)
    assert (target.read_text(), len(list(capture.parent.iterdir()))) == ("older", 2)


def test_a_closed_stdout_ends_quietly_with_the_export_written(capture):
    reader, writer = os.pipe()
    os.close(reader)
    command = [
        *support.COMMAND,
        capture,
        "--export",
        capture.parent / "x.npz",
        "--trigger-level",
        "-15",
        "--events",
        "-",
    ]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert result.returncode == 1
    assert all(line.startswith("fosphorpy: ") for line in result.stderr.splitlines())
    assert Summary.load(capture.parent / "x.npz").spectra


def test_a_terminal_gets_a_progress_bar(tmp_path):
    skip_unless(not WINDOWS, "Windows has no pseudo-terminal of this kind")
    master, terminal = os.openpty()
    command = [*support.COMMAND, "--demo", "--device", "fftw", "--export", tmp_path / "x.csv"]
    with (
        subprocess.Popen(command, stderr=terminal, env=support.HEADLESS | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}),
        open(master, "rb", 0) as screen,
    ):
        seen = b""
        while b"wrote" not in seen:
            seen += screen.read(999)
    os.close(terminal)
    assert b"%|" in seen


def test_memory_does_not_grow_with_the_input(tmp_path, device):
    code = """
        import sys, fosphorpy, systems
        for samples in (30, 300):
            summary = fosphorpy.analyze(systems.endless_zeros(), format="cs8", duration=f"{samples}Msamples", overlap=0, device=sys.argv[1])
            assert summary.samples == samples * 10**6
            del summary
            print(systems.peak_memory_bytes())
    """
    short, long = map(int, python(code, device).stdout.split())
    assert long - short < 60_000_000


def test_help_and_version():
    text = cli("--help").stdout
    assert text.index("examples:") < text.index("input:") < text.index("triggers:")
    flags = [line for line in text[text.index("input:") :].splitlines() if line.startswith(" ")]
    assert [line for line in flags if len(line) > 80 or not re.match(r"  (-|INPUT)\S.*  +\S|  INPUT ", line)] == []
    assert cli("--version").stdout == f"fosphorpy {__version__}\n"


@pytest.mark.parametrize("flag", ["--help", "--version", "--info"])
def test_a_quick_answer_loads_no_engine_and_no_display(capture, flag):
    code = """
        import contextlib, sys
        from fosphorpy.cli.main import main
        with contextlib.suppress(SystemExit):
            main(sys.argv[1:])
        print(*sys.modules)
    """
    *answer, modules = python(code, capture, flag).stdout.splitlines()
    heavy = ("fosphorpy.engines", "fosphorpy.pipeline", "fosphorpy.display", "pyopencl", "OpenGL", "glfw", "PIL")
    assert answer and [name for name in modules.split() if name.startswith(heavy)] == []


def test_pyopengl_is_imported_only_once_the_other_threads_have_done_importing(opencl, screen):
    """The driver's thread is held up, as it is by a slow disk."""
    code = """
        import os, sys, threading, time
        from fosphorpy.cli.main import main

        class Watching:
            def find_spec(self, name, *rest):
                if name == "OpenGL":
                    print(threading.current_thread().name, "pyopencl.tools" in sys.modules, flush=True)
                    os._exit(0)

        from fosphorpy.engines.devices import pocl_cache
        pocl_cache.prepare = lambda: time.sleep(1)
        sys.meta_path.insert(0, Watching())
        main(["--demo"])
    """
    assert python(code, env=screen).stdout == "MainThread True\n"


def test_the_benchmark_reports_and_checks_itself(opencl, screen):
    code = """
        from fosphorpy.cli.benchmark import calls, cases, detection, drawing, network, signals, starting, sweeps, window, yardsticks
        from fosphorpy.cli.main import main
        yardsticks._CASE_S, yardsticks._LEAST_ROUNDS, drawing._FRAMES, signals._CPU_FILE_PIECES = 0, 1, 12, 3
        calls._CPU_SAMPLES, calls._TRIGGERED_SAMPLES, calls._WORKER_SAMPLES = 1 << 21, 1 << 18, 1 << 20
        starting._ROUNDS, window._SETTLING_S, window._MEASURING_S = 1, 0.1, 0.6
        yardsticks._TRANSLATING_FILTERS = yardsticks._TRANSLATING_FILTERS.replace("1 << 24", "1 << 20")
        detection.STORM_EVENTS, detection._OVERLAPS = (500, 1000), (0,)
        network._RATE, network._SECONDS = 500_000, 0.4
        sweeps._FULL_ROWS, sweeps._FINEST_BINS, sweeps._MEASURING_S, sweeps._LOG_BINS, sweeps._LOG_BYTES = 4, 51, 0.1, (11,), 10**5
        assert main(["--benchmark", "--json"]) == 0
        cases.signal_bytes = lambda *args, real=cases.signal_bytes: real(*args) // 2
        assert main(["--benchmark"]) == 1
    """
    result = python(code, env=screen)
    report = json.JSONDecoder().raw_decode(result.stdout)[0]
    assert all(
        row["spectra_per_s"] == row["samples_per_s"] / (row["fft_size"] * (1 - row["overlap"])) > 0
        for row in report["results"]
    )
    assert {"pyFFTW", "no trigger"} <= {row["yardstick"] for row in report["results"]}
    assert len(report["examining"]) >= 6 and all(row["value"] > 0 for row in report["examining"])
    assert "no window" in {row["yardstick"] for row in report["examining"]}
    assert "the same with no look-back" in {row["name"] for row in report["calls"]}
    rows = [*report["calls"], *report["starting"], *report["window"], *report["detection"], *report["sweeps"]]
    assert all(row["value"] > 0 for row in rows)
    assert {"a bare read", "importing numpy", "a storm of 500", "a HackRF", "numpy.loadtxt"} <= {
        row["yardstick"] for row in rows
    }
    assert {"push in calls of 8192", "first picture", "the same, in samples"} <= {row["name"] for row in rows}
    analysed, lost = (row["value"] for row in report["network"])
    assert analysed * 0.4 + lost == pytest.approx(200_000, rel=0.05)
    assert report["drawing"]["python_ms"] > 0
    assert "results are wrong" in result.stderr


def test_the_benchmark_does_not_count_its_own_memory_as_a_files(tmp_path):
    skip_unless(LINUX, "the benchmark measures memory only on Linux")
    code = """
        import sys, numpy as np, fosphorpy
        from fosphorpy.cli.benchmark import examining
        ballast = np.ones(10**8)
        print(examining._peak_memory(fosphorpy.list_devices("fftw")[-1], sys.argv[1], 10**6) / ballast.nbytes)
    """
    (path := tmp_path / "x.cf32").touch()
    assert 0.03 < float(python(code, path).stdout) < 0.7


def test_clipping_and_a_band_wider_than_the_spectrum_are_reported():
    samples = oracle.scene(9000)
    for gain, clips in ((1, False), (4, True)):
        stored = np.clip(np.rint(samples.view(np.float32) * 128 * gain), -128, 127).astype(np.int8)
        result = cli("--format", "cs8", "--rate", "1024k", "--measure", "0:9M", "--json", input=stored.tobytes())
        assert ("clips" in result.stderr, json.loads(result.stdout)["high_hz"]) == (clips, 511_500)
