"""Drawing on other systems' OpenGL, with their conditions imitated on Mesa."""

import numpy as np
import pytest
import support
import systems
from PIL import Image
from scipy import ndimage
from support import cli, python, with_qt

from fosphorpy import DeviceError, FosphorWidget
from fosphorpy.display.gl import features, offscreen
from fosphorpy.display.gl.gl import GL, generate, integers
from fosphorpy.display.gl.objects import Program, Texture

RASPBERRY_PI = {"MESA_GL_VERSION_OVERRIDE": "3.1", "MESA_GLSL_VERSION_OVERRIDE": "140"}
WITHOUT_EXTRAS = {"MESA_EXTENSION_OVERRIDE": "-GL_ARB_sampler_objects -GL_ARB_explicit_attrib_location"}
WIDGET = """
import sys, threading, numpy as np, oracle, fosphorpy
from fosphorpy.display.gl import current, egl, features, window
from fosphorpy.display.gl.gl import GL

OPTIONS = dict(sample_rate=1e6, waterfall_span_s=0.05, hide=("status",), markers=(1e5,), device="fftw")

def fed(widget):
    widget.push(oracle.scene(50_000))
    widget.wait()
    return widget
"""


@pytest.fixture(scope="module")
def on_mesa():
    systems.skip_unless(systems.LINUX and "Mesa" in offscreen.in_context(features.version_text), "it is not on Mesa")


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    """The file with what WIDGET should look like."""
    path = tmp_path_factory.mktemp("usual") / "picture.npy"
    python(WIDGET + "np.save(sys.argv[1], fed(fosphorpy.FosphorWidget(**OPTIONS)).snapshot(400, 300))", path)
    return path


@pytest.mark.parametrize("fewer", [{}, WITHOUT_EXTRAS])
def test_opengl_3_1_gives_the_same_picture_with_and_without_a_window(on_mesa, usual, screen, fewer):
    code = """
widget, painted = fed(fosphorpy.FosphorWidget(**OPTIONS)), np.empty((300, 400, 4), np.uint8)
assert np.array_equal(widget.snapshot(400, 300), np.load(sys.argv[1]))
with window.opened(400, 300, "3.1"):
    assert features.version_text().startswith("3.1")
    widget.paint(400, 300)
    GL.glReadPixels(0, 0, 400, 300, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, painted)
assert np.abs(painted[::-1, :, :3].astype(int) - np.load(sys.argv[1])).mean() < 0.05
"""
    python(WIDGET + code, usual, env=screen | RASPBERRY_PI | fewer)


QT_PAINTS = """
from fosphorpy.qt import QFosphorWidget
from qtpy import QtGui, QtWidgets
app = QtWidgets.QApplication([])
widget = fed(QFosphorWidget(**OPTIONS))
widget.resize(400, 300)
widget.show()
app.processEvents()
widget.grabFramebuffer().save(sys.argv[2])
"""


@pytest.mark.parametrize("route", ["xcb_glx", "xcb_egl"])
def test_and_in_qt(on_mesa, usual, screen, tmp_path, route):
    code = WIDGET + QT_PAINTS + "assert widget.context().format().version() == (3, 1)"
    with_qt(code, "pyside6", screen, usual, tmp_path / "x.png", QT_XCB_GL_INTEGRATION=route, **RASPBERRY_PI)
    assert np.abs(np.asarray(Image.open(tmp_path / "x.png").convert("RGB"), int) - np.load(usual)).mean() < 0.05


@pytest.mark.parametrize(
    ("less", "words"),
    [
        ({"MESA_GL_VERSION_OVERRIDE": "2.1"}, "OpenGL 3.1"),
        (RASPBERRY_PI | {"MESA_EXTENSION_OVERRIDE": "-GL_ARB_instanced_arrays"}, "GL_ARB_instanced_arrays"),
    ],
)
def test_less_than_that_is_refused_by_name(on_mesa, screen, tmp_path, less, words):
    for job in (["--png", tmp_path / "x.png"], []):
        result = cli("--demo", "--device", "fftw", *job, env=screen | less)
        assert (result.returncode, words in result.stderr, "install" in result.stderr) == (1, True, False)


def test_floats_are_blended_with_no_filter_as_scipy_does():
    values, side = np.random.default_rng(1).uniform(0, 1, (5, 7)).astype(np.float32), 64

    def draw():
        offscreen.bind_target(side, side)
        GL.glViewport(0, 0, side, side)
        GL.glBindVertexArray(generate("VertexArrays"))
        GL.glActiveTexture(GL.GL_TEXTURE1)
        (greys := Texture("rgb")).resize(256, 1)
        greys.write(0, 1, np.repeat(np.arange(256, dtype=np.uint8), 3))
        GL.glActiveTexture(GL.GL_TEXTURE0)
        (ring := Texture()).resize(7, 5)
        ring.write(0, 5, values)
        for name in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            assert integers(GL.glGetTexParameteriv, GL.GL_TEXTURE_2D, name)[0] == GL.GL_NEAREST
        whole, lines_3_to_6 = (0, 0, side, side), (-0.5, 2.5, 6.5, 6.5)
        Program("image").use(size=whole[2:], rect=whole, source=lines_3_to_6, limits=(3, 6), scale=(1, 0), which=0)
        GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)
        GL.glReadPixels(0, 0, side, side, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels := np.empty((side, side, 4), "u1"))
        return pixels[::-1, :, 0]

    lines = ndimage.zoom(values[[3, 4, 0, 1]], (side / 4, 1), order=1, mode="nearest", grid_mode=True)
    flat_ends = [(column + 0.5) * side / 7 + half for column in range(7) for half in (-0.5, 0.5)]  # a pixel for each
    wanted = np.array([np.interp(np.arange(side) + 0.5, flat_ends, np.repeat(line, 2)) for line in lines])
    np.testing.assert_allclose(offscreen.in_context(draw), 255 * wanted, atol=0.6)


def test_a_picture_larger_than_the_gpu_can_draw_is_refused(monkeypatch):
    real = features.features
    monkeypatch.setattr(features, "features", lambda: real()._replace(largest_side=4096))
    with FosphorWidget(device="fftw") as widget, pytest.raises(DeviceError, match="at most 4096 pixels"):
        widget.snapshot(5000, 100)


@pytest.mark.parametrize("route", ["xcb_glx", "xcb_egl"])
def test_a_snapshot_with_no_egl_leaves_another_toolkits_context_current(usual, screen, tmp_path, route):
    code = """
egl.library = lambda: None
widget.makeCurrent()
before = current.current()
assert np.array_equal(widget.snapshot(400, 300), np.load(sys.argv[1]))
assert current.find() == before
with window.hidden():
    assert current.current() != before
assert current.find() == before
widget.grabFramebuffer().save(sys.argv[2])
"""
    with_qt(WIDGET + QT_PAINTS + code, "pyside6", screen, usual, tmp_path / "x.png", QT_XCB_GL_INTEGRATION=route)
    assert np.abs(np.asarray(Image.open(tmp_path / "x.png").convert("RGB"), int) - np.load(usual)).mean() < 0.05


def test_on_macos_a_snapshot_needs_neither_glfw_nor_the_main_thread(on_mesa):
    """Apple's calls, with the arguments and results that CGLTypes.h gives them, are imitated over EGL."""
    code = """
from types import SimpleNamespace
from fosphorpy.display.gl import offscreen

widget, made, bound, pictures = fed(fosphorpy.FosphorWidget(**OPTIONS)), set(), threading.local(), []
wanted, FORMAT, CONTEXT = widget.snapshot(400, 300), 1 << 40, 2 << 40

def choose(attributes, pixel_format, count):
    assert list(attributes)[:2] == [99, 0x3200] and attributes[-1] == 0
    pixel_format._obj.value = FORMAT
    return made.add(FORMAT) or 0

def create(pixel_format, share, context):
    context._obj.value = CONTEXT
    return made.add(CONTEXT) or int(pixel_format.value not in made)

def set_current(context):
    if context:
        bound.egl = egl.windowless()
        bound.egl.__enter__()
    else:
        vars(bound).pop("egl").__exit__(None, None, None)
    return 0

apple = SimpleNamespace(
    CGLChoosePixelFormat=choose, CGLCreateContext=create, CGLSetCurrentContext=set_current,
    CGLDestroyPixelFormat=lambda handle: made.remove(handle.value),
    CGLDestroyContext=lambda handle: made.remove(handle.value),
    CGLGetCurrentContext=lambda: CONTEXT if vars(bound) else None, CGLGetShareGroup=lambda handle: 3 << 40,
)
current.libraries().clear()
current.libraries()["cgl"], sys.platform, sys.modules["glfw"] = apple, "darwin", None

def elsewhere():
    pictures.append(widget.snapshot(400, 300))
    assert offscreen.in_context(current.current) == ("cgl", CONTEXT, 3 << 40)
    try:
        widget.show()
    except fosphorpy.DeviceError as error:
        print(error)

(thread := threading.Thread(target=elsewhere)).start()
thread.join()
assert np.array_equal(*pictures, wanted) and not made
"""
    assert "only on the main thread" in python(WIDGET + code).stdout


@pytest.mark.parametrize("binding", support.BINDINGS)
def test_on_macos_importing_the_widget_makes_qts_default_a_core_profile(screen, binding):
    code = """
        import sys
        import fosphorpy.display.widget
        from qtpy import QtGui, QtWidgets
        sys.platform, Format = "darwin", QtGui.QSurfaceFormat
        import fosphorpy.qt
        assert Format.defaultFormat().profile() == Format.OpenGLContextProfile.CoreProfile
        assert Format.defaultFormat().version() == (3, 3)
        Format.setDefaultFormat(Format())
        app = QtWidgets.QApplication([])
        fosphorpy.qt.qt_surface.prepare_default()
    """
    assert with_qt(code, binding, screen).stderr.count("before making the QApplication") == 1
