"""Every command and Python block of the manual, run page by page in the order that a reader meets them.

Generated data stands in for the reader's files and radios, and a command that would open a window draws a PNG instead.
"""

import itertools
import json
import re
import shlex
import shutil
import struct
import time

import numpy as np
import peers
import pytest
import support
import sweep_logs
from systems import with_cache_in
from test_examples import CLOSE_AFTER_SOME_FRAMES

from fosphorpy.cli.main import main

PAGES = [support.ROOT / "README.md", *sorted((support.ROOT / "docs").glob("*.md"))]
NOT_RUN = {
    r"(pipx?|\S+/pip) (install|inject) |\S+ -m venv |source ": "it installs",
    r"scripts/(test|platform)\b": "it runs these tests",
    r"fosphorpy --benchmark|(python )?scripts/benchmark-": "it is a benchmark",
    r"mkfifo |fosphorpy iq\.fifo |rx_samples_to_file |bladeRF-cli ": "it needs a USRP or a bladeRF",
    r"python -m fosphorpy\.gnuradio|grcc ": "it needs GNU Radio, whose own tests run it",
    r"rtl_433 ": "it is another program",
    r"fosphorpy \S*(FILE|PORT)\b": "it has a placeholder",
}
PIPED = {
    "rtl_sdr": "capture.cu8",
    "hackrf_transfer": "capture.cs8",
    "airspy_rx": "capture.cs16",
    "iio_readdev": "capture.cs16",
    "airspyhf_rx": "capture.cfile",
    "hackrf_sweep": "hackrf.csv",
    "rtl_power": "night.csv",
}
"""What stands in for each radio tool's output."""
PRINTS = {"--measure", "--peaks", "--json", "--info", "--doctor", "--list-devices"}
NO_WINDOW = PRINTS | {"--png", "--export", "--cut", "--annotate", "--no-window"}


def steps(page):
    """Gives ("sh", a line), ("python", a program), and for a block of CSV (the name last mentioned, its text)."""
    text = page.read_text("utf-8")
    for match in re.finditer(
        r"^```(\w*)\n(.*?)^```|`((?:[^`\n]*\| )?fosphorpy [^`\n]+)`", text, re.DOTALL | re.MULTILINE
    ):
        language, body, inline = match.groups()
        if inline:
            yield "sh", inline.replace("\\|", "|")
        elif language == "sh":
            yield from (("sh", line) for line in body.replace("\\\n", "").splitlines() if line)
        elif language == "csv":
            yield re.findall(r"`(\w+\.csv)`", text[: match.start()])[-1], body
        elif language == "python":
            yield "python", body
        else:
            assert page.name == "architecture.md" and not language, f"nothing runs a block of {language!r}"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The demo's first half second, which has one rare burst, in each format; and sweeps with one signal."""
    folder = tmp_path_factory.mktemp("inputs")
    assert support.cli("--demo", "--duration", "0.5", "--cut", folder / "capture.sigmf-meta").returncode == 0
    samples = np.fromfile(folder / "capture.sigmf-data", np.complex64)[:500_000]
    samples.tofile(folder / "capture.cfile")
    for name in ("cu8", "cs8", "cs16"):
        support.quantised(samples, name)[0].tofile(folder / f"capture.{name}")
    levels = sweep_logs.noise(60, 400)
    levels[30:40, 250:260] += 30
    (folder / "night.csv").write_bytes(b"".join(sweep_logs.rtl_text(levels, hops=8, fft_size=50, period_s=120)))
    (folder / "hackrf.csv").write_bytes(b"".join(sweep_logs.hackrf_text(levels[:, :100], [(2400, 2500)])))
    return folder


@pytest.fixture(scope="module")
def port(inputs):
    """Of an imitation rtl_tcp."""

    def talk(client):
        client.sendall(b"RTL0" + struct.pack(">II", 5, 29))
        for block in itertools.cycle(np.fromfile(inputs / "capture.cu8", np.uint8).reshape(-1, 100_000)):
            client.sendall(block)
            time.sleep(0.02)

    with peers.serving(talk) as number:
        yield number


@pytest.fixture
def command(capsys, monkeypatch, tmp_path, command_in_process):
    """Gives the status, stdout and stderr. Where it can, it runs in this process, which is much quicker."""
    monkeypatch.chdir(tmp_path)

    def run(words, piped):
        forgets = {"--doctor", "--list-devices"} & set(words)  # the verdicts that other tests have waited for
        if not (piped or forgets):
            return main(words), *capsys.readouterr()
        env = support.HEADLESS | (with_cache_in(tmp_path / "cache") if forgets else {})
        result = support.cli(*words, input=piped, env=env)
        return result.returncode, result.stdout, result.stderr

    return run


def run_line(line, folder, port, command):
    words, piped = shlex.split(line, comments=True), b""
    if "|" in words:
        piped, words = (folder / PIPED[words[0]]).read_bytes(), words[words.index("|") + 1 :]
    assert words.pop(0) == "fosphorpy", f"neither run nor in NOT_RUN: {line}"
    if words[-2:-1] == ["<"]:
        piped, words = (folder / words[-1]).read_bytes(), words[:-2]
    if words[:1] == ["rtl_tcp://localhost"]:
        words = [f"rtl_tcp://127.0.0.1:{port}", *words[1:], "--duration", "0.3"]
    assert not any("://" in word and f":{port}" not in word for word in words), f"nothing stands in for: {line}"
    if "--demo" in words and "--duration" not in words:
        words += ["--duration", "0.1"]
    if not NO_WINDOW & set(words):
        words += ["--png", "window.png", "--size", "400x300"]
    status, out, err = command([*words, "--device", "fftw"], piped)
    assert status == 0, f"{line}\n{err}"
    assert out or not PRINTS & set(words), line
    assert not re.search(r"\b(0|no) events", err), line
    if "--json" in words:
        assert all(map(json.loads, out.splitlines())), line


def run_program(code, folder, request):
    path = folder / "program.py"
    path.write_text(code, "utf-8")
    opens_a_window = ".show()" in code
    env = request.getfixturevalue("screen") if opens_a_window else support.HEADLESS
    printed = support.python(CLOSE_AFTER_SOME_FRAMES, path, env=env | {"FOSPHOR_CL_DEV": "fftw"}, cwd=folder).stdout
    assert printed.split()[-1] == str(opens_a_window)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page(page, inputs, port, command, tmp_path, request):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    for kind, text in steps(page):
        if kind == "python":
            run_program(text, tmp_path, request)
        elif kind != "sh":
            (tmp_path / kind).write_text(text, "utf-8")
        elif not any(re.match(pattern, text) for pattern in NOT_RUN):
            run_line(text, tmp_path, port, command)
    for path in tmp_path.glob("capture.*"):  # pytest would keep 20 MB for each page
        path.unlink()


def test_every_reason_for_not_running_a_line_is_still_needed():
    lines = [text for page in PAGES for kind, text in steps(page) if kind == "sh"]
    assert [pattern for pattern in NOT_RUN if not any(re.match(pattern, line) for line in lines)] == []


def test_links_to_headings_lead_to_one():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([\w./]*)#([^)]+)\)", page.read_text("utf-8")):
            headings = re.findall(r"^#+ (.*)", (page.parent / (name or page.name)).read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], page.name


def test_every_picture_is_shown():
    shown = {name for page in PAGES for name in re.findall(r"assets/(\w+\.png)", page.read_text("utf-8"))}
    assert shown == {path.name for path in (support.ROOT / "assets").glob("*.png")}
