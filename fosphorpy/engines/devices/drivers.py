"""Loading the OpenCL drivers that can be loaded safely, and listing their devices."""

import contextlib
import logging
import os
import platform
import shutil
import sys
import tempfile
import threading
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from . import pocl_cache
from .device import Device
from .traits import ask, describe
from .verdicts import PROBE, Remembered, Verdict, run_child, show_log

log = logging.getLogger(__name__)
_ENVIRONMENT = ("OCL_", "OPENCL_", "POCL_", "RUSTICL_", "CUDA_VISIBLE", "LD_LIBRARY_PATH", "LD_PRELOAD")
_lock = threading.Lock()


@dataclass
class Survey:
    vendors: list[str] | None = None
    """The .icd files that were loaded, if some had to be left out."""
    devices: list[Device] = field(default_factory=list)
    handles: dict[str, Any] = field(default_factory=dict)
    process_id: int = field(default_factory=os.getpid)

    def find(self, device_id: str) -> Device:
        return next(device for device in self.devices if device.id == device_id)


def icd_files() -> list[Path]:
    chosen = os.environ.get("OCL_ICD_VENDORS") or os.environ.get("OPENCL_VENDOR_PATH")
    places = [Path(chosen)] if chosen else [Path("/etc/OpenCL/vendors"), Path(sys.prefix, "etc/OpenCL/vendors")]
    return [file for place in places for file in ([place] if place.is_file() else sorted(place.glob("*.icd")))]


def _fingerprint() -> list[object]:
    """Changes when a driver is installed or replaced, as far as files can tell."""
    marks: list[object] = [
        sys.prefix,
        platform.release(),
        sorted(i for i in os.environ.items() if i[0].startswith(_ENVIRONMENT) and i[0] != "POCL_CACHE_DIR"),
    ]
    files = [Path("/etc/ld.so.cache")]
    for icd in icd_files():
        with contextlib.suppress(OSError, ValueError):
            files += [icd, Path(icd.read_text().strip())]
    for file in files:
        with contextlib.suppress(OSError, ValueError):
            marks.append((file, file.stat().st_mtime_ns, file.stat().st_size))
    return marks


def load(vendors: list[str] | None) -> Survey:
    """Loads drivers into this process, whatever comes of it."""
    from ..opencl.runtime import cl, start_drivers

    with contextlib.ExitStack() as stack:
        if vendors is not None:
            # The loader reads its folder once, at the first call.
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            for number, file in enumerate(vendors):
                shutil.copyfile(file, Path(folder, f"{number:03}.icd"))
            if before := os.environ.get("OCL_ICD_VENDORS"):
                stack.callback(os.environ.update, OCL_ICD_VENDORS=before)
            else:
                stack.callback(os.environ.pop, "OCL_ICD_VENDORS")
            os.environ["OCL_ICD_VENDORS"] = folder
        start_drivers()
        platforms = ask(lambda _: cl.get_platforms(), None) or []
    handles = {
        f"{p}:{d}": handle
        for p, found in enumerate(platforms)
        for d, handle in enumerate(ask(lambda found: found.get_devices(), found) or [])
    }
    return Survey(vendors, without_twins([describe(handle, key) for key, handle in handles.items()]), handles)


def without_twins(devices: list[Device]) -> list[Device]:
    """A driver that is listed twice shows each of its devices twice. Like cards on one platform are not twins."""
    kept: dict[object, Device] = {}
    for device in devices:
        key = (device.platform, device.name, device.traits.get("driver_version"), device.id.partition(":")[2])
        if first := kept.get(key):
            aliases = [*first.traits.get("also_listed_as", ()), device.id]
            device = replace(first, traits={**first.traits, "also_listed_as": aliases})
        kept[key] = device
    return list(kept.values())


def try_loading() -> Verdict:
    """In child processes. The verdict's "vendors" is what `load` may safely be given, and then finds "devices"."""
    together = run_child(PROBE, "load", vendors=None)
    if together["error"] is None:
        return together | {"vendors": None}
    alone = {str(file): run_child(PROBE, "load", vendors=[str(file)]) for file in icd_files()}
    good = [file for file, verdict in alone.items() if verdict["error"] is None]
    faults = [f"the OpenCL driver {file} is left out: it {alone[file]['error']}" for file in alone if file not in good]
    if good and faults:
        rest = alone[good[0]] if len(good) == 1 else run_child(PROBE, "load", vendors=good)
        if rest["error"] is None:
            return together | rest | {"error": "; ".join(faults), "vendors": good}
    return together | {"error": f"OpenCL is left out: loading its drivers {together['error']}", "vendors": []}


def survey(retry: bool = False) -> Survey:
    """The devices of this machine. A process can load drivers only once, so the first answer stands."""
    remembered = Remembered.of("load", _fingerprint())
    with _lock:
        if retry and not remembered.get(failures=False):
            remembered.forget()
        return _survey()


def is_known_to_load() -> bool:
    remembered = Remembered.of("load", _fingerprint())
    remembered.forget_if_fatal()
    return remembered.get(failures=False) is not None


@cache
def _survey() -> Survey:
    pocl_cache.prepare()
    remembered = Remembered.of("load", _fingerprint())
    remembered.forget_if_fatal()  # a driver may have changed unseen
    verdict = remembered.get() or remembered.put(try_loading())
    if verdict["error"]:
        log.warning("%s", verdict["error"])
        show_log(verdict)
    with remembered.relied_on():
        return Survey([]) if verdict["vendors"] == [] else load(verdict["vendors"])


def inherited() -> bool:
    """Whether this process was forked from one that had loaded drivers. Their threads are gone, so they would hang."""
    return _survey.cache_info().currsize > 0 and bool(_survey().devices) and _survey().process_id != os.getpid()
