"""How often a host should draw."""

from ..gl import current

_FRAME_S, _SOFTWARE_FRAME_S = 1 / 64, 1 / 25
_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")


def frame_interval_s() -> float:
    """For the current context. Software GL draws on the cores that the engine needs, so it gets fewer frames."""
    renderer = current.renderer().lower()
    return _SOFTWARE_FRAME_S if any(name in renderer for name in _SOFTWARE_RENDERERS) else _FRAME_S
