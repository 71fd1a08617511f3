"""Building backends on the best device that works."""

import logging
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from ..core.encoding import Encoding
from ..core.errors import DeviceError, first_line, is_device_fault
from ..engines.backend import Backend, Job
from ..engines.devices.builders import (
    backend_for,
    compile_ahead,
    filters_for,
    needs_test,
    prove,
    prove_filters,
    stand_in_for,
)
from ..engines.devices.choose import candidates, spec_in_force
from ..engines.devices.device import FFTW, Device
from ..engines.down_converter import MakeFilters
from .background import BackgroundThread, Steps

log = logging.getLogger(__name__)


class Failover:
    """The device in use, and those to fall back on. The processor's lock guards it."""

    def __init__(self, spec: str | None, inherited: bool = False) -> None:
        """An `inherited` spec is another pipeline's device, not the user's choice."""
        self._named = not inherited and bool(spec_in_force(spec))
        self._inherited = inherited
        self._candidates = candidates(spec)
        self.device = next(self._candidates)
        self.context: Any = None
        """An OpenCL context that shares with GL, or None for the device's plain one."""
        self._spare: Backend | None = None
        self.on_tested: Callable[[], None] | None = None
        """Once this is set, numpy stands in for kernels until they are tested, and then this is called."""
        self._stand_ins: WeakSet[Backend] = WeakSet()
        self._tester: BackgroundThread[tuple[Device, Job], None] = BackgroundThread("tester", self._test)

    def make_backend(self, job: Job) -> Backend:
        if self._spare and self._spare.job == job:
            backend, self._spare = self._spare, None
            return backend
        self.keep_spare(None)
        if self.start_test_if_needed(job):
            self._stand_ins.add(backend := stand_in_for(job))
            return backend
        return backend_for(self.device, self.context, retry=self._named)(job)

    def start_test_if_needed(self, job: Job) -> bool:
        """Starts a test that a picture should not wait for, if the job needs one."""
        if self.on_tested is None or not needs_test(self.device, job, self._named):
            return False
        self._tester.ask((self.device, job))
        return True

    def is_stand_in(self, backend: Backend) -> bool:
        return backend in self._stand_ins

    def _test(self, question: tuple[Device, Job]) -> Steps[None]:
        try:
            self._compile(*question)
            yield None
            if self.on_tested:
                self.on_tested()
        except CancelledError:
            pass
        except Exception as error:
            log.warning("%s cannot take over: %s; carrying on with numpy", question[0].name, first_line(error))

    def _compile(self, device: Device, job: Job) -> None:
        try:
            if self.context:  # only the plain context keeps its programs
                prove(device, job, self._named)
            else:
                compile_ahead(device, job, self._named)
        except Exception as error:
            if not is_device_fault(error):  # building meets that again, and deals with it
                raise

    def stop_testing(self) -> None:
        """Not under the processor's lock."""
        self._tester.close()

    def prepare(self, job: Job, filtered: Encoding) -> None:
        """Gets the tests and the compiling over with that building would wait for. It needs no lock."""
        if (device := self.device).id != FFTW.id:
            with suppress(DeviceError):
                if job.settings.span:
                    prove_filters(device, self._named, filtered)
                if not self.start_test_if_needed(job):
                    self._compile(device, job)

    def make_filters(self, encoding: Encoding) -> MakeFilters:
        return filters_for(self.device, (encoding,), retry=self._named)

    def keep_spare(self, backend: Backend | None) -> None:
        """Keeps a backend that was built as a trial, until it is asked for."""
        old, self._spare = self._spare, backend
        if old:
            with suppress(Exception):
                old.close()

    def use_context(self, context: Any) -> None:
        self.keep_spare(None)
        self.context = context

    def give_up(self, error: Exception, running: bool) -> None:
        """Moves on to the next device, or raises. Once running, even a device that the user named gives way to FFTW."""
        if not is_device_fault(error) or self.device.id == FFTW.id:
            raise error
        failure = f"{self.device.name} [{self.device.id}] failed: {first_line(error)}"
        following = next(self._candidates, FFTW if running or self._inherited else None)
        if following is None:
            raise DeviceError(failure) from error
        log.warning("%s; carrying on with %s", failure, following.name)
        self.device = following
        self.use_context(None)
