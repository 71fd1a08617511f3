"""A real-time spectrum display for SDR. The names below, `fosphorpy.qt` and `fosphorpy.gnuradio` are public."""

import logging as _logging

from .analyzer import Analyzer, analyze
from .devices.choose import list_devices
from .devices.device import Device
from .errors import DeviceError, InputError
from .summary import Summary
from .triggers.trigger import Event, Trigger
from .widget import FosphorWidget

__version__ = "1.0.0"
__all__ = [
    "Analyzer",
    "Device",
    "DeviceError",
    "Event",
    "FosphorWidget",
    "InputError",
    "Summary",
    "Trigger",
    "analyze",
    "list_devices",
]

_logging.getLogger(__name__).addHandler(_logging.NullHandler())
