"""Any radio that SoapySDR has a driver for."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.axis import Tuning
from ...core.errors import InputError, first_line
from ...core.options import Input
from ...core.units import format_si
from ..base import POLL_S
from ..header import Capture
from .live import Arrival, LiveSource

log = logging.getLogger(__name__)
_SAMPLES = 1 << 16
_SILENT_POLLS = 50


@contextmanager
def _driver_errors() -> Iterator[None]:
    """Whatever a driver throws reaches Python as one of these."""
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise ConnectionError(first_line(error)) from error


class SoapySource(LiveSource):
    """`soapy://driver=hackrf,serial=...` takes SoapySDR's own arguments, and `antenna=NAME` besides."""

    tunable = True

    def __init__(self, url: str, options: Input) -> None:
        try:
            import SoapySDR
        except ImportError:
            raise InputError(
                f"{url}: this Python cannot import SoapySDR; install python3-soapysdr and your radio's module, "
                "and make the virtual environment with --system-site-packages"
            ) from None
        if options.format not in (None, "cf32"):
            raise InputError(f"{url}: SoapySDR chooses the sample format itself")
        self._soapy, self._channel = SoapySDR, (SoapySDR.SOAPY_SDR_RX, options.channel)
        pairs = (part.partition("=") for part in url.partition("://")[2].split(",") if part)
        self._arguments = {key.strip(): value.strip() for key, _, value in pairs}
        self._antenna = self._arguments.pop("antenna", None)
        self._device: Any = None
        self._stream: Any = None
        self._buffer = np.empty(_SAMPLES, np.complex64)
        self._silent = 0
        self._due_ns: int | None = None
        self._overflowed = False
        self._rate: float | None = None
        super().__init__(url, replace(options, channel=0), "cf32", Capture(0, 2.048e6, 100e6))

    def connect(self) -> None:
        with _driver_errors():
            self._device = device = self._soapy.Device(self._arguments)
            if self._channel[1] >= device.getNumChannels(self._channel[0]):
                raise ConnectionError(f"the radio has no channel {self._channel[1]}")
            if self._antenna:
                device.setAntenna(*self._channel, self._antenna)
            asked = self.info.tuning.clock_rate
            device.setSampleRate(*self._channel, asked)
            self._rate = device.getSampleRate(*self._channel) or asked
            if abs(self._rate / asked - 1) > 1e-4:
                log.warning("%s: the radio runs at %s instead", self.info.name, format_si(self._rate, "S/s", 6))
            self._stream = device.setupStream(self._channel[0], "CF32", [self._channel[1]])
            device.activateStream(self._stream)
        self._silent, self._due_ns = 0, None

    def apply_tuning(self) -> Tuning:
        device = self._device
        with _driver_errors():
            device.setFrequency(*self._channel, self.info.tuning.center_hz)
            if device.hasGainMode(*self._channel):
                device.setGainMode(*self._channel, self.gain_db is None)
            if self.gain_db is not None:
                device.setGain(*self._channel, self.gain_db)
                self.gain_db = device.getGain(*self._channel)
            return Tuning(self._rate, device.getFrequency(*self._channel))

    def receive(self) -> Arrival | None:
        soapy = self._soapy
        with _driver_errors():
            result = self._device.readStream(self._stream, [self._buffer], _SAMPLES, timeoutUs=int(1e6 * POLL_S))
        self._silent = self._silent + 1 if result.ret in (0, soapy.SOAPY_SDR_TIMEOUT) else 0
        if self._silent > _SILENT_POLLS:
            raise ConnectionError("the radio has gone silent")
        if result.ret == soapy.SOAPY_SDR_OVERFLOW:
            self._overflowed = True
        elif result.ret < 0 and not self._silent:
            raise ConnectionError(f"the radio's stream failed ({soapy.errToStr(result.ret)})")
        if result.ret <= 0:
            return None
        # Only a radio with time stamps can say how much an overflow lost.
        stamped, lost = result.flags & soapy.SOAPY_SDR_HAS_TIME and self._rate, 0
        if stamped and self._overflowed and self._due_ns is not None:
            lost = max(0, round((result.timeNs - self._due_ns) * stamped / 1e9))
        self._due_ns = result.timeNs + round(result.ret * 1e9 / stamped) if stamped else None
        if self._overflowed and not lost:
            log.warning("%s: the radio overflowed and lost an unknown number of samples", self.info.name)
        gap, self._overflowed = self._overflowed and not lost, False
        return Arrival(self._buffer[: result.ret].view(np.uint8).data, 8 * lost, gap)

    def disconnect(self) -> None:
        device, stream, self._device, self._stream = self._device, self._stream, None, None
        with suppress(RuntimeError):
            if stream is not None:
                device.deactivateStream(stream)
                device.closeStream(stream)
        with suppress(RuntimeError):
            if device is not None:
                device.close()
