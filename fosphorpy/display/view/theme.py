"""Colours: the maps in assets/themes.json, and the inks that go with them."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.resources import ASSETS

Color = tuple[float, float, float, float]
_INKS = {
    # name: (dark, light)
    "ground": ("#04050a", "#ffffff"),
    "panel": ("#151928f0", "#eef1f6f0"),
    "hover": ("#2b3350", "#d5dcea"),
    "frame": ("#2a3046", "#8a93a6"),
    "grid": ("#9fb0e024", "#1c26402a"),
    "text": ("#dfe5f5", "#151a26"),
    "dim": ("#8e99b8", "#566078"),
    "accent": ("#ffd75e", "#a35a00"),
    "alert": ("#ff7a6b", "#c2261a"),
    "band": ("#6fc3ff", "#1467b3"),
    "mask": ("#ff9d3c", "#d4570a"),
    "live": ("#fffffff2", "#10131cf2"),
    "average": ("#ffd75e", "#a35a00"),
    "max": ("#ff5470d9", "#d81f43d9"),
    "min": ("#58e0ff", "#0a83a8"),
    "reference": ("#c9a2ff", "#7440c4"),
    "occupancy": ("#ff5cf4", "#0b7d34"),
}
# Björn Ottosson's Oklab: linear sRGB to cone responses, whose cube roots mix evenly to the eye.
_CONES = np.array(
    [[0.41222147, 0.53633254, 0.05144599], [0.2119035, 0.68069955, 0.10739696], [0.08830246, 0.28171884, 0.6299787]]
)


@dataclass(frozen=True, eq=False)
class Theme:
    ink: dict[str, Color]
    maps: NDArray[np.uint8]
    """Two rows of 256 RGB colours: density, then waterfall."""


def _rgba(code: str) -> Color:
    red, green, blue, alpha = (value / 255 for value in bytes.fromhex(code[1:].ljust(8, "f")))
    return red, green, blue, alpha


def faded(color: Color, alpha: float) -> Color:
    return (*color[:3], alpha)


def _ramp(stops: list[Any]) -> NDArray[np.uint8]:
    encoded = np.array([_rgba(code)[:3] for _, code in stops])
    linear = np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)
    places = [place for place, _ in stops]
    mixed = np.array([np.interp(np.linspace(0, 1, 256), places, cone) for cone in np.cbrt(_CONES @ linear.T)])
    linear = np.clip(np.linalg.inv(_CONES) @ mixed**3, 0, 1).T
    encoded = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return np.rint(255 * encoded).astype(np.uint8)


@cache
def theme(name: str) -> Theme:
    spec = json.loads((ASSETS / "themes.json").read_bytes())[name]
    ink = {role: _rgba(codes[spec["ink"] == "light"]) for role, codes in _INKS.items()}
    return Theme(ink, np.ascontiguousarray([_ramp(spec["density"]), _ramp(spec["waterfall"])]))


@cache
def trace_inks(name: str, running: bool) -> dict[str, Color]:
    """A summary has no live trace, so its average takes that one's ink."""
    ink = theme(name).ink
    return ink if running else ink | {"average": ink["live"]}
