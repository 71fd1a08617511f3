"""One row of the device list."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Device:
    """An OpenCL device, or the FFTW engine."""

    id: str
    """The loader's "platform:device" index, or "fftw"."""
    name: str
    vendor: str
    platform: str
    type: str
    """One of "gpu", "accelerator", "cpu" and "simulator"."""
    traits: Mapping[str, Any] = field(default_factory=dict)
    """None stands for a value that the driver would not tell."""
    score: int = 0
    reason: str = ""
    """Why it has that score, or why it is not usable."""
    usable: bool = True
    selected: bool = False


HOST_FFT = "FFTW" if find_spec("pyfftw") else "numpy"
_HOST_NAME = "FFTW and numpy" if HOST_FFT == "FFTW" else "numpy"
FFTW = Device(id="fftw", name=_HOST_NAME, vendor="fosphorpy", platform="built in", type="cpu")


def platform_index(device: Device) -> str:
    return device.id.partition(":")[0]
