"""The display in the lower half of your own GL window: python gl_loop.py FILE"""

import sys

import glfw
from OpenGL import GL

import fosphorpy

if len(sys.argv) != 2:
    sys.exit(__doc__)

glfw.init()
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
window = glfw.create_window(1000, 800, "fosphorpy in a GL loop", None, None)
glfw.make_context_current(window)

with fosphorpy.FosphorWidget(sys.argv[1]) as widget:
    glfw.set_char_callback(window, lambda _, code: widget.handle("key", key=chr(code)))
    while not glfw.window_should_close(window):
        width, height = glfw.get_framebuffer_size(window)
        GL.glClearColor(0.2, 0.2, 0.3, 1)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        widget.paint(width, height // 2)
        glfw.swap_buffers(window)
        glfw.wait_events_timeout(1 / 60)
glfw.terminate()
