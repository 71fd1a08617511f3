"""A real-time spectrum display for SDR. The names in `__all__`, `fosphorpy.qt` and `fosphorpy.gnuradio` are public."""

import importlib as _importlib
import logging as _logging
import typing as _typing

from .core import __version__ as __version__

if _typing.TYPE_CHECKING:
    from .core.errors import DeviceError, InputError
    from .display.widget import FosphorWidget
    from .engines.devices.choose import list_devices
    from .engines.devices.device import Device
    from .pipeline.analyzer import Analyzer, analyze
    from .pipeline.cutting import Samples, cut, read
    from .summary import Summary
    from .triggers.trigger import Event, Trigger

__all__ = [
    "Analyzer",
    "Device",
    "DeviceError",
    "Event",
    "FosphorWidget",
    "InputError",
    "Samples",
    "Summary",
    "Trigger",
    "analyze",
    "cut",
    "list_devices",
    "read",
]
_HOMES = (
    "core.errors",
    "summary",
    "engines.devices.device",
    "triggers.trigger",
    "engines.devices.choose",
    "pipeline.cutting",
    "pipeline.analyzer",
    "display.widget",
)

_logging.getLogger(__name__).addHandler(_logging.NullHandler())

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Names load on first use, so that the command can catch Ctrl-C from its first moment."""
        for home in _HOMES if name in __all__ else ():
            if value := getattr(_importlib.import_module(f".{home}", __name__), name, None):
                globals()[name] = value
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
