"""What has been proved of a device. Kernels are built for each size and sample format, so each is tested."""

import hashlib
import logging
import re
from functools import cache
from typing import Any

from ...core.encoding import CF32, Encoding
from ...core.resources import KERNELS, PACKAGE
from .device import Device
from .drivers import survey
from .verdicts import PROBE, Remembered, Verdict, childs_turn, run_child, show_log

log = logging.getLogger(__name__)
_STEADY_TRAITS = ("platform_version", "driver_version", "compute_units", "max_work_group_size", "local_memory_bytes")
_USUAL_SIZE = 1024
_asked: dict[object, Verdict] = {}
"""This process's own findings, which stand whether or not the cache can keep them."""


@cache
def _kernel_version() -> str:
    engines = PACKAGE / "engines"
    files = [*KERNELS.glob("*.cl"), *engines.glob("opencl/*.py"), *engines.glob("devices/self_test*.py")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


def _remembered(device: Device, task: str, details: dict[str, Any]) -> Remembered:
    identity = device.id, device.platform, device.name, [device.traits.get(trait) for trait in _STEADY_TRAITS]
    return Remembered.of(task, identity, _kernel_version(), details)


def verdict_on(device: Device, module: str, task: str, retry: bool, subject: str = "", **details: Any) -> Verdict:
    """What a child process found when it tried `task` on a device. `retry` disregards another process's failure."""
    remembered = _remembered(device, task, details)
    verdict = _asked.get(remembered.path) or remembered.get(failures=not retry)
    if verdict is None:
        with childs_turn():
            if remembered.path not in _asked:
                log.info("testing %s%s, which is done once", device.name, subject)
                found = run_child(module, task, vendors=survey().vendors, device=device.id, **details)
                # In mid-run, the child may have lacked memory only because this process has it.
                may_pass_later = subject and re.search("OUT_OF_|ALLOCATION", found["error"] or "")
                _asked[remembered.path] = found if may_pass_later else remembered.put(found)
        verdict = _asked[remembered.path]
    show_log(verdict)
    return verdict


def kernel_details(device: Device, size: int = _USUAL_SIZE, encoding: Encoding = CF32, display: bool = True) -> Any:
    """The question for the child. A CPU is raced against FFTW along with the usual kernels."""
    details = {"size": size, "format": encoding.name, "swap_iq": encoding.swap_iq, "display": display}
    is_usual = (size, encoding.name, encoding.swap_iq, display) == (_USUAL_SIZE, CF32.name, False, True)
    return details | {"race": is_usual and device.type == "cpu"}


def device_verdict(device: Device, retry: bool) -> Verdict:
    return verdict_on(device, PROBE, "compute", retry, **kernel_details(device))


def known_verdict(
    device: Device, retry: bool, size: int = _USUAL_SIZE, encoding: Encoding = CF32, display: bool = True
) -> Verdict | None:
    """On the kernels, if that needs no child. A pass with the display's kernels counts for a run without them."""
    if not display and (verdict := known_verdict(device, retry, size, encoding)) and not verdict["error"]:
        return verdict
    remembered = _remembered(device, "compute", kernel_details(device, size, encoding, display))
    return _asked.get(remembered.path) or remembered.get(failures=not retry)


def kernels_verdict(device: Device, size: int, encoding: Encoding, display: bool, retry: bool) -> Verdict:
    if (verdict := known_verdict(device, retry, size, encoding, display)) and not verdict["error"]:
        return verdict
    subject = f" at {size} points of {encoding.name}"
    return verdict_on(device, PROBE, "compute", retry, subject, **kernel_details(device, size, encoding, display))


def tiles_verdict(device: Device, size: int, retry: bool) -> Verdict:
    subject = f" on detection at {size} points"
    return verdict_on(device, PROBE, "tiles", retry, subject, size=size, format=CF32.name, swap_iq=False)


def filters_verdict(device: Device, encoding: Encoding, retry: bool) -> Verdict:
    subject = f" on a span of {encoding.name}"
    return verdict_on(device, PROBE, "filters", retry, subject, format=encoding.name, swap_iq=encoding.swap_iq)
