"""`Summary`, under the name that stored pickles have, and able to draw itself."""

from .core.summary import Summary

__all__ = ["Summary"]


def _draw_png(summary: Summary) -> bytes:
    from .display.picture import scene_png, summary_scene

    return scene_png(summary_scene(summary, 960, 600))


Summary._draw_png = _draw_png
