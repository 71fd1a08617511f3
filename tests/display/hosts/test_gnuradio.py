"""The sink block in real flowgraphs."""

import re
import subprocess

import numpy as np
import pytest
import support
from PIL import ImageGrab
from support import python, until


def test_a_compiled_flowgraph_shows_its_tone_and_sends_clicks(screen, tmp_path):
    interpreter = support.system_python()
    env = screen | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(support.CACHE), "PYTHONUNBUFFERED": "1"}
    subprocess.run([interpreter, "-m", "fosphorpy.gnuradio"], env=env, check=True)
    subprocess.run(["grcc", "-o", tmp_path, support.ROOT / "examples" / "tone.grc"], env=env, check=True)

    def xdotool(*args):
        return subprocess.run(
            ["xdotool", *map(str, args)], env=env, check=True, capture_output=True, text=True, timeout=90
        ).stdout

    def tone_x():
        row = np.asarray(ImageGrab.grab((0, 395, 900, 396), xdisplay=env["DISPLAY"]), int)[0, 100:800]
        return (row[:, 0] - row[:, 2]).max() > 100 and round(100 + np.flatnonzero(row.sum(axis=1) > 300).mean())

    with subprocess.Popen([interpreter, tmp_path / "tone.py"], env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            window = xdotool("search", "--sync", "--onlyvisible", "--name", "fosphorpy in GNU").split()[0]
            xdotool("windowsize", "--sync", window, 1000, 680, "windowmove", "--sync", window, 0, 0, "mousemove", 1, 1)
            x = until(lambda: (x := tone_x()) and abs(x - 715) < 15 and x)
            xdotool("mousemove", x, 395, "click", 1)
            message = next(found for line in process.stdout if (found := re.search(r"\(freq \. (.*)\)", line)))
            assert float(message[1]) == pytest.approx(100.25e6, abs=2000)
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_tags_that_contradict_the_flowgraph_get_one_warning_or_are_not_followed(screen):
    code = """
        import logging, oracle, pmt
        from gnuradio import blocks, gr
        from PyQt5 import Qt
        from fosphorpy.gnuradio import qt_sink_c

        logging.basicConfig()
        app = Qt.QApplication([])
        tags = [gr.python_to_tag(dict(offset=at, key=pmt.intern("rx_rate"), value=pmt.from_double(rate), srcid=pmt.PMT_F))
                for at, rate in ((0, 8e6), (9000, 4e6))]
        for follows in (True, False):
            graph, sink = gr.top_block(), qt_sink_c(follow_tags=follows)
            sink.set_frequency_range(433e6, 1e6)
            graph.connect(blocks.vector_source_c(oracle.noise(80_000), tags=tags), blocks.keep_one_in_n(8, 8), sink)
            graph.run()
            print(sink.widget().summary().sample_rate)
    """
    result = python(code, env=screen, interpreter=support.system_python())
    assert (result.stdout.split(), result.stderr.count("follow_tags=False")) == (["4000000.0", "1000000.0"], 1)


def test_companion_passes_follow_tags_on_and_finds_the_block_where_it_now_looks(tmp_path):
    interpreter, env = support.system_python(), support.HEADLESS | {"HOME": str(tmp_path)}
    chosen = env | {"GRC_HIER_PATH": str(tmp_path / "chosen")}
    subprocess.run([interpreter, "-m", "fosphorpy.gnuradio"], env=chosen, check=True)
    flowgraph = (support.ROOT / "examples" / "tone.grc").read_text()
    (tmp_path / "x.grc").write_text(flowgraph.replace("{freq_center:", "{follow_tags: 'False', freq_center:"))
    subprocess.run(["grcc", "-o", tmp_path, tmp_path / "x.grc"], env=chosen, check=True)
    assert "follow_tags=False" in (tmp_path / "tone.py").read_text()
    as_in_3_10_11 = """
        import runpy, types
        from gnuradio import gr
        gr.paths = types.SimpleNamespace(persistent=lambda: "state")
        runpy.run_module("fosphorpy.gnuradio", run_name="__main__")
    """
    python(as_in_3_10_11, env=env, interpreter=interpreter, cwd=(home := tmp_path / "chosen"))
    assert (home / "state" / "fosphorpy_qt_sink_c.block.yml").exists()


def test_tags_windows_and_gr_fosphors_methods(screen):
    code = """
        import numpy as np, oracle, pmt
        from gnuradio import blocks, gr
        from gnuradio.fft import window
        from PyQt5 import Qt, sip
        from fosphorpy.gnuradio import qt_sink_c
        from fosphorpy.core.windows import window_values

        app, graph, sink = Qt.QApplication([]), gr.top_block(), qt_sink_c()
        widget = sink.widget()
        assert sip.wrapinstance(sink.pyqwidget(), Qt.QWidget) is widget
        sink.set_frequency_range(1e6, 2e6)
        sink.set_frequency_center(3e6)
        sink.set_frequency_span(4e6)
        assert (widget.options["center_hz"], widget.options["sample_rate"]) == (3e6, 4e6)
        for name, constant in window.win_type.__members__.items():
            if name != "WIN_NONE":
                sink.set_fft_window(constant)
                ours = window_values(widget.options["window"], 1024)
                shape = {"WIN_TUKEY": 0.5, "WIN_GAUSSIAN": 128, "WIN_EXPONENTIAL": 60}.get(name, 6.76)
                theirs = np.array(window.build(constant, 1025, shape)[:-1])
                assert "FLAT" in name or np.abs(ours / ours.max() - theirs / theirs.max()).max() < 1e-3, name
        sink.set_fft_window(window.WIN_HANN)
        tags = [gr.python_to_tag(dict(offset=30_001, key=pmt.intern(key), value=pmt.from_double(value), srcid=pmt.PMT_F))
                for key, value in (("rx_rate", 1e6), ("rx_freq", 433e6))]
        samples = np.concatenate((oracle.tone(30_001, -0.1, 1), oracle.tone(50_000, 0.25)))
        graph.connect(blocks.vector_source_c(samples, tags=tags), sink)
        graph.run()
        summary = widget.summary()
        assert summary.samples == 50_000 and np.allclose(summary.peak(), (433.25e6, -20), atol=0.1, rtol=0)
    """
    python(code, env=screen, interpreter=support.system_python())
