"""The widget in real windows, each in a process of its own."""

import subprocess
import time
from pathlib import Path

import numpy as np
import oracle
import pytest
import support
import systems
import users
from support import BINDINGS, python, quantised, until, with_qt

SCENARIO = Path(__file__).with_name("scenario.py").read_text()


@pytest.mark.parametrize("host", ["offscreen", "glfw", *BINDINGS])
def test_one_scenario_on_every_host(host, screen):
    if host != "offscreen":
        users.check_possible()
    if host in BINDINGS:
        result = with_qt(SCENARIO, host, screen, "qt")
    else:
        result = python(SCENARIO, host, env=screen if host == "glfw" else support.HEADLESS)
    assert result.stdout == "played\n"


@pytest.mark.parametrize("ending", ["Escape", "Ctrl-C"])
@pytest.mark.parametrize("piped", [False, True])
def test_the_command_in_a_real_window(screen, tmp_path, piped, ending):
    users.check_possible()

    def tone_is_at(x):
        row = user.picture((1200, 461))[460, 70:].astype(int).sum(axis=1)
        return row.max() > 300 and abs(70 + np.flatnonzero(row > 300).mean() + 0.5 - x) < 1.5

    stored = quantised(oracle.noise(2_000_000) + oracle.tone(2_000_000, -0.25), "cu8")[0]
    stored.tofile(path := tmp_path / "x.cu8")
    command = [*support.COMMAND, "--format", "cu8", "--rate", "2M", *([] if piped else ["--input", path])]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=screen, **systems.OWN_CONSOLE
    ) as process:
        try:
            if piped:
                process.stdin.write(stored.tobytes())
                process.stdin.close() if ending == "Escape" else process.stdin.flush()
            user = users.at_window(screen)
            until(lambda: tone_is_at(56 + 1162 * 256.5 / 1024))
            user.key("s")
            until(lambda: not tone_is_at(56 + 1162 * 256.5 / 1024))
            user.key("0", "f")
            time.sleep(0.3)
            user.key("f")
            user.key("Escape") if ending == "Escape" else systems.press_ctrl_c(process)
            assert process.wait(60) == (0 if ending == "Escape" else 130)
        finally:
            process.kill()
        (line,) = [
            line
            for line in process.stderr.read().decode().splitlines()
            if "testing" not in line and "stays full" not in line
        ]
    assert line.startswith("fosphorpy: using ")
    assert "GL" in line


@pytest.mark.parametrize("binding", BINDINGS)
def test_qt_keeps_its_history_through_docking_hiding_and_scaling(screen, binding):
    code = """
        import time, numpy as np, oracle
        from qtpy import QtCore, QtWidgets
        import fosphorpy
        from fosphorpy.qt import QFosphorWidget

        app, events, failures = QtWidgets.QApplication([]), [], []
        widget = QFosphorWidget(sample_rate=1e6, waterfall_span_s=0.2, trigger=fosphorpy.Trigger(level_db=-30))
        widget.triggered.connect(events.append)
        widget.failed.connect(failures.append)
        widget.push(oracle.noise(300_000, -50) + oracle.tone(300_000, 0.25) * (np.arange(300_000) < 290_000))

        def check():
            widget.summary()
            for _ in range(10):
                app.processEvents()
                time.sleep(0.02)
            image, rect = widget.grabFramebuffer(), widget.fosphor._viewer.last_scene.layout.waterfall
            assert widget.fosphor._viewer.last_scene.layout.width == image.width() == round(1.5 * widget.width())
            color = image.pixelColor(int(widget.fosphor.hz_to_x(250e3)), int(rect.y + rect.height / 2))
            assert color.red() > 200 and not failures, failures

        widget.resize(500, 400)
        widget.show()
        check()
        main, dock = QtWidgets.QMainWindow(), QtWidgets.QDockWidget()
        dock.setWidget(widget)
        main.addDockWidget(QtCore.Qt.DockWidgetArea.LeftDockWidgetArea, dock)
        main.resize(600, 450)
        main.show()
        check()
        for change in (lambda: dock.setFloating(True), lambda: (dock.hide(), dock.show()), lambda: dock.setFloating(False)):
            change()
            check()
        assert len(events) == 1
        assert widget.fosphor._viewer.last_scene.layout.scale == 1.5
        widget.close()
    """
    with_qt(code, binding, screen, QT_SCALE_FACTOR="1.5")


GL_LOOP = """
import ctypes, gc, os, sys, threading, numpy as np, oracle, glfw, fosphorpy
from OpenGL import GL
from fosphorpy.display.gl import window

def pixels(width, height):
    return np.frombuffer(bytes(GL.glReadPixels(0, 0, width, height, GL.GL_RGB, GL.GL_UNSIGNED_BYTE)), np.uint8).reshape(height, width, 3)[::-1]
"""


def test_four_widgets_share_a_window_and_leave_its_state_alone(screen):
    code = """
with window.opened(1000, 700, "four"):
    widgets = [fosphorpy.FosphorWidget(fft_size=size, waterfall_span_s=0.01, device=device)
               for size, device in ((256, None), (1024, "fftw"), (1024, None), (64, "fftw"))]
    GL.glClearColor(1, 0, 1, 1); GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glEnable(GL.GL_DEPTH_TEST); GL.glEnable(GL.GL_CULL_FACE); GL.glViewport(1, 2, 3, 4); GL.glScissor(5, 6, 7, 8)
    GL.glBlendFunc(GL.GL_DST_COLOR, GL.GL_ONE); GL.glPixelStorei(GL.GL_UNPACK_ROW_LENGTH, 9); GL.glColorMask(1, 0, 1, 1)
    GL.glPolygonMode(GL.GL_FRONT_AND_BACK, GL.GL_LINE); GL.glBindVertexArray(GL.glGenVertexArrays(1))
    GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, GL.glGenBuffers(1)); GL.glBindTexture(GL.GL_TEXTURE_2D, GL.glGenTextures(1))
    GL.glActiveTexture(GL.GL_TEXTURE1); GL.glBindTexture(GL.GL_TEXTURE_2D, GL.glGenTextures(1))
    names = '''DEPTH_TEST CULL_FACE BLEND SCISSOR_TEST VIEWPORT SCISSOR_BOX BLEND_SRC_RGB UNPACK_ROW_LENGTH UNPACK_ALIGNMENT
        COLOR_WRITEMASK POLYGON_MODE VERTEX_ARRAY_BINDING PIXEL_UNPACK_BUFFER_BINDING ARRAY_BUFFER_BINDING ACTIVE_TEXTURE
        TEXTURE_BINDING_2D CURRENT_PROGRAM COLOR_CLEAR_VALUE'''.split()
    state = lambda: [np.ravel(GL.glGetIntegerv(getattr(GL, "GL_" + name))).tolist()[: 1 if "MODE" in name else 4] for name in names]
    before = state()
    for number, widget in enumerate(widgets):
        widget.push(oracle.noise(50_000) + oracle.tone(50_000, number / 8 - 0.25))
        widget.summary()
        widget.paint(480, 330, 500 * (number % 2), 350 * (number // 2))
        widget.paint(0, 0)
    assert state() == before
    picture = pixels(1000, 700)
    assert (picture[:, 480:500] == (255, 0, 255)).all() and (picture[350:370] == (255, 0, 255)).all()
    for number, widget in enumerate(widgets):
        part = picture[370 - 350 * (number // 2) :, 500 * (number % 2) :][:300, :480]
        assert np.abs(part.astype(int) - widget.snapshot(480, 330)[:300]).mean() < 0.5
        assert abs(np.flatnonzero(part[250, 60:410].astype(int).sum(axis=1) > 380).mean() + 60.5 - widget.hz_to_x(number / 8 - 0.25)) < 4
        widget.close()
"""
    python(GL_LOOP + code, env=screen)


def test_200_widgets_leak_nothing(screen):
    code = """
import psutil

def census():
    gc.collect()
    tests = GL.glIsTexture, GL.glIsBuffer, GL.glIsProgram, GL.glIsShader, GL.glIsVertexArray
    objects = sum(bool(test(name)) for name in range(1, 3000) for test in tests)
    process = psutil.Process()
    files = process.num_handles() if sys.platform == "win32" else process.num_fds()
    return process.num_threads(), files, objects, process.memory_info().rss >> 20

samples = oracle.scene(9000)
with window.opened(200, 150, "leaks"):
    for number in range(200):
        with fosphorpy.FosphorWidget(device=None if number % 4 == 0 else "fftw") as widget:
            widget.push(samples)
            widget.paint(200, 150)
        if number == 39:
            before = census()
    after = census()
assert after[:3] == before[:3] and after[3] - before[3] < 60, (before, after)
"""
    python(GL_LOOP + code, env=screen)


def test_a_snapshot_on_one_thread_is_right_while_another_paints(screen, opencl):
    code = """
with window.opened(300, 200, "both"), fosphorpy.FosphorWidget(waterfall_span_s=0.02, hide=("status",), device=sys.argv[1]) as widget:
    widget.push(oracle.scene(50_000))
    wanted, wrong = widget.snapshot(240, 160), []
    thread = threading.Thread(target=lambda: wrong.extend(n for n in range(60) if not np.array_equal(widget.snapshot(240, 160), wanted)))
    thread.start()
    while thread.is_alive():
        widget.paint(np.random.randint(200, 300), 200)
assert not wrong, wrong
"""
    python(GL_LOOP + code, opencl.id, env=screen)


@pytest.mark.parametrize("shares", [False, True])
def test_a_picture_that_has_scrolled_is_the_same_as_a_new_one(screen, opencl, shares):
    """With `shares`, the picture through the shared buffer is also the same as the copied one."""
    if shares and opencl.type != "gpu":
        pytest.skip("only a GPU shares buffers with GL")
    code = """
shares = sys.argv[1] == "True"
widgets = [fosphorpy.FosphorWidget(sample_rate=1e6, waterfall_span_s=0.3, hide=("status",), zoom_range=(1e5, 2e5), gl_sharing=mode)
           for mode in (("on", "off") if shares else ("off",))]
for widget in widgets:
    widget.push(oracle.scene(30_000))
for context in range(2):
    with window.opened(800, 500, "sharing"):
        for step in range(12):
            pictures = []
            for widget in widgets:
                widget.push(oracle.scene(23_456, step))
                widget.summary()
                widget.configure(frozen=step == 9)
                widget.paint(800, 500)
                pictures.append(pixels(800, 500))
            assert not shares or np.array_equal(*pictures)
        assert [widget._painter.sharing for widget in widgets] == ([True, False] if shares else [False])
        assert np.abs(widgets[0].snapshot(800, 500).astype(int) - pictures[0]).mean() < 0.05
        for widget in widgets:
            widget.release_gl()
"""
    python(GL_LOOP + code, shares, env=screen)


def test_an_examined_picture_is_painted_as_it_is_snapped_and_another_source_can_be_opened(screen, opencl, tmp_path):
    """On a GPU this mixes layers in the shared buffer with layers from the host."""
    for name, cycles in (("a", 0.2), ("b", -0.2)):
        (oracle.noise(200_000) + oracle.tone(200_000, cycles)).tofile(tmp_path / f"{name}.cf32")
    code = """
with fosphorpy.FosphorWidget("a.cf32", sample_rate=1e6, loop=False, hide=("status",)) as widget, window.opened(800, 500, "x"):
    widget.paint(800, 500)
    for step in (lambda: None, lambda: widget.configure(time_range=(0.05, 0.1)), lambda: widget.open("b.cf32")):
        step()
        widget.wait()
        assert widget.needs_paint
        widget.paint(800, 500)
        assert np.abs(widget.snapshot(800, 500).astype(int) - pixels(800, 500)).mean() < 0.05
        assert widget._painter.sharing == (sys.argv[1] == "gpu")
    assert abs(widget.summary().peak()[0] + 2e5) < 100
    widget.release_gl()
"""
    python(GL_LOOP + code, opencl.type, env=screen, cwd=tmp_path)
