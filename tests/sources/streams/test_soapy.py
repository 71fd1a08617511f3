"""SoapySDR: its real RTL module over a fake dongle, and a module of ours with other drivers' quirks."""

import json
import subprocess
import textwrap
from pathlib import Path

import pytest
import support

PRELUDE = """
import json, logging, fosphorpy
from peers import visits
from support import read_all, until
logging.basicConfig()

def summary_of(like, **options):
    return fosphorpy.analyze(f"soapy://driver=tone,like={like}", **{"duration": 0.1, "device": "fftw"} | options)

def widget_on(like, **options):
    widget = fosphorpy.FosphorWidget(f"soapy://driver=tone,like={like}", device="fftw", **options)
    until(lambda: widget._pipeline.status().samples)
    return widget

def summary_at(widget, center_hz):
    engine = widget._pipeline._processor.engine
    until(lambda: engine.axis.tuning.center_hz == center_hz and engine.spectra > 9)
    return widget.summary()
"""


def runner(folder, more=None):
    # With its root here, SoapySDR loads no other driver, so nothing goes looking for real radios.
    env = support.HEADLESS | {"SOAPY_SDR_PLUGIN_PATH": str(folder), "SOAPY_SDR_ROOT": str(folder)} | (more or {})
    return lambda code: support.python(PRELUDE + textwrap.dedent(code), interpreter=support.system_python(), env=env)


@pytest.fixture(scope="module")
def with_tone(tmp_path_factory):
    support.system_python()
    folder, source = tmp_path_factory.mktemp("soapy"), Path(__file__).with_name("soapy_module.cpp")
    subprocess.run(["g++", "-shared", "-fPIC", "-o", folder / "libtone.so", source, "-lSoapySDR"], check=True)
    return runner(folder)


@pytest.fixture(scope="module")
def with_rtl(tmp_path_factory, fake_dongle):
    modules = list(Path("/usr/lib").glob("*/SoapySDR/modules*/librtlsdrSupport.so"))
    support.require(modules, "SoapySDR's RTL module is not installed")
    folder = tmp_path_factory.mktemp("soapy-rtl")
    (folder / modules[0].name).symlink_to(modules[0])
    return runner(folder, fake_dongle)


@pytest.mark.parametrize(("rate", "centers"), [(250e3, [90, 120, 150]), (2.4e6, [90, 120, 90, 150, 160])])
def test_no_sample_from_before_a_retune_gets_the_new_label(with_rtl, rate, centers):
    found = json.loads(with_rtl(f"print(json.dumps(visits('soapy://driver=rtlsdr', {rate}, {centers})))").stdout)
    assert [(visit["label"], visit["taken_at"], visit["dropped"]) for visit in found] == [(c, [c], 0) for c in centers]


def test_a_refusal_ends_the_attempt(with_rtl):
    code = """
        for options in (dict(sample_rate=5e6), dict(channel=1)):
            try:
                read_all("soapy://driver=rtlsdr", duration=1, **options)
            except fosphorpy.InputError as error:
                print(error)
    """
    rate, channel = with_rtl(code).stdout.splitlines()
    assert "refuses a rate of 5 MS/s" in rate and "no channel 1" in channel


def test_everything_is_set_before_the_stream(with_tone):
    said = with_tone("summary_of('plain,verbose=1', gain_db=20)").stdout
    assert said.splitlines() == ["rate", "frequency", "gain", "bandwidth 1000000", "stream"]


def test_losses_are_counted_from_time_stamps_that_deserve_it(with_tone):
    code = """
        for like in ("overflowing", "lime", "remote", "jittery"):
            summary = summary_of(like, sample_rate=1.024e6, gain_db=20)
            print(*map(round, summary.peak()), summary.dropped_samples, summary.max_db[:600].max() < -100)
    """
    assert with_tone(code).stdout.splitlines() == 3 * ["100250000 -20 777 True"] + ["100250000 -20 0 True"]


def test_short_reads_are_gathered_into_blocks(with_tone):
    code = "print(max(block.samples for block in read_all('soapy://driver=tone,like=remote', duration=0.2)[2]))"
    assert int(with_tone(code).stdout) > 10 * 357


def test_a_driver_that_echoes_any_rate_gets_its_nearest(with_tone):
    code = """
        for like in ("airspy", "hackrf"):
            summary = summary_of(like)
            print(round(summary.sample_rate), summary.samples, round(summary.peak()[0], -4))
    """
    result = with_tone(code)
    assert result.stdout == "2500000 250000 100250000.0\n2048000 204800 100250000.0\n"
    assert result.stderr.count("runs at 2.5 MS/s, not 2.048 MS/s; it offers 2.5 MS/s, 10 MS/s") == 1


def test_a_driver_that_never_flushes_leaves_no_ghost(with_tone):
    code = """
        with widget_on("unflushed", sample_rate=1.024e6) as widget:
            widget.configure(center_hz=100.5e6)
            summary = summary_at(widget, 100.5e6)
            print(*map(round, summary.peak()), summary.max_db[400:].max() < -100)
    """
    assert with_tone(code).stdout == "100250000 -40 True\n"


def test_the_axis_and_the_keys_follow_the_radio_and_not_the_request(with_tone):
    code = """
        with widget_on("plutosdr") as widget:
            print(widget.options["center_hz"])
            widget.handle("key", key=">")
            print(summary_at(widget, 2400.512e6).center_hz)
        with widget_on("strict") as widget:
            widget.configure(center_hz=300e6)
            until(lambda: widget.options["center_hz"] == 100e6)
            widget.configure(center_hz=10e6)
            print(until(lambda: widget._pipeline.status().doubt.startswith("the radio tunes 50 MHz to 6 GHz")))
    """
    result = with_tone(code)
    assert result.stdout.split() == ["2400000000.0", "2400512000.0", "True"]
    assert "the radio is at 2.4 GHz, not 100 MHz" in result.stderr
    assert "refuses a frequency of 300 MHz (out of range); it stays as it was" in result.stderr
    assert "trying again" not in result.stderr


def test_the_gain_keys_step_from_the_radios_own_value(with_tone):
    code = """
        for like in ("plain", "airspyhf", "sdrplay"):
            with widget_on(like) as widget:
                before = widget.options["gain_db"]
                widget.handle("key", key="G")
                until(lambda: widget.options["gain_db"] != before)
                print(before, widget.options["gain_db"])
    """
    assert with_tone(code).stdout.splitlines() == ["0.0 3.0", "12.0 18.0", "40.0 37.0"]


def test_a_radio_that_is_not_there_is_waited_for(with_tone):
    code = """
        with fosphorpy.FosphorWidget("soapy://driver=absent", device="fftw") as widget:
            print(until(lambda: widget._pipeline.status().trouble))
    """
    assert "trying again" in with_tone(code).stdout
