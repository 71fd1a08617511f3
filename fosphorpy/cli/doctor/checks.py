"""The checks. All that could crash or hang runs in child processes; this one loads no driver."""

import os
import sys
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...display.painter import SHARING_PROBE
from ...engines.devices import filters, pocl_cache
from ...engines.devices.choose import spec_in_force
from ...engines.devices.device import FFTW, Device
from ...engines.devices.drivers import icd_files, try_loading
from ...engines.devices.proofs import kernel_details
from ...engines.devices.score import raced, scored, unusable
from ...engines.devices.verdicts import PROBE, Verdict, forget_verdicts, run_child
from . import advice

_LOOK = f"{__package__}.look"
_OPTIONAL = {
    # The name to show, what it is for, and what pip calls it, if pip has it.
    "pyfftw": ("pyFFTW", "speed without OpenCL", "pyfftw"),
    "qtpy": ("Qt", "the Qt widget", "QtPy PySide6-Essentials"),
    "zmq": ("pyzmq", "zmq://", "pyzmq"),
    "SoapySDR": ("SoapySDR", "soapy://", None),
    "gnuradio.gr": ("GNU Radio", "the sink block", None),
}


class Check(NamedTuple):
    name: str
    status: Literal["ok", "absent", "failed"]
    """What is absent is done without. What has failed is there, and broken."""
    detail: str
    advice: str = ""
    log: str = ""


def _failed(name: str, verdict: Verdict, what_to_do: str) -> Check:
    return Check(name, "failed", verdict["error"], what_to_do, verdict.get("log", ""))


def _has_display() -> bool:
    return sys.platform in ("win32", "darwin") or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _unloadable_drivers() -> Iterator[Check]:
    """OpenCL's loader passes over them without a word."""
    for file in icd_files():
        if error := run_child(_LOOK, "look", at="driver", icd=str(file)).get("unloadable"):
            yield Check("OpenCL drivers", "failed", f"{file}: {error}", advice.for_bad_driver())


class Checks:
    """Each is given as soon as it is done."""

    def __init__(self, spec: str | None = None) -> None:
        self._spec = spec
        self._vendors: list[str] | None = None
        self._devices: list[Device] = []
        self._context: Verdict | None = None

    def __iter__(self) -> Iterator[Check]:
        forget_verdicts(passes_too=True)
        yield from self._opencl()
        yield self._choice()
        yield from self._opengl()
        yield from self._sharing()
        yield from map(_optional, _OPTIONAL)

    def _opencl(self) -> Iterator[Check]:
        pocl_cache.prepare()
        loading = try_loading()
        self._vendors = loading["vendors"]
        if loading["error"]:
            yield _failed("OpenCL drivers", loading, advice.for_bad_driver())
        yield from _unloadable_drivers()
        yield from (self._device(scored(Device(**fields))) for fields in loading.get("devices", []))
        kinds, makers = {each.type for each in self._devices}, advice.gpu_makers()
        if "gpu" not in kinds and (makers or "cpu" not in kinds):
            what = "no GPU" if "cpu" in kinds else "no device"
            yield Check("OpenCL", "absent", f"{what} was found", advice.for_missing_gpu(makers, "cpu" in kinds))

    def _device(self, device: Device) -> Check:
        name, asked = f"OpenCL {device.id}", {"vendors": self._vendors, "device": device.id}
        what = f"{device.name} ({device.type}; {device.platform}; driver {device.traits.get('driver_version')})"
        verdict: Verdict = {"error": device.reason}
        if device.usable:
            verdict = run_child(PROBE, "compute", **asked, **kernel_details(device))
        if verdict["error"]:
            self._devices.append(unusable(device, verdict["error"]))
            return _failed(name, verdict, advice.for_bad_device())._replace(detail=f"{what}: {verdict['error']}")
        self._devices.append(raced(device, verdict["rate"], verdict["fftw_rate"]) if "rate" in verdict else device)
        spans = run_child(PROBE, "filters", **asked, format="cf32", swap_iq=False)
        if spans["error"]:
            what_to_do = f"spans are filtered with numpy instead; {advice.for_bad_driver()}"
            return _failed(name, spans, what_to_do)._replace(detail=f"{what}: {spans['error']}")
        return Check(name, "ok", what)

    def _choice(self) -> Check:
        spec = spec_in_force(self._spec)
        chosen = filters.chain(filters.parse(spec), filters.usable, filters.best)([*self._devices, scored(FFTW)])
        if not chosen:
            choices = " or ".join(each.id for each in filters.usable([*self._devices, FFTW]))
            what_to_do = f"leave out --device and FOSPHOR_CL_DEV, or give {choices}"
            return Check("engine", "failed", f"no usable device matches '{spec}'", what_to_do)
        return Check("engine", "ok", f"{chosen[0].name} [{chosen[0].id}] will be used")

    def _opengl(self) -> Iterator[Check]:
        for at in ("picture", "window"):
            name = f"OpenGL {at}"
            if at == "window" and not _has_display():
                yield Check(name, "absent", "there is no display", "--png, --export and --no-window need none")
                continue
            found = run_child(_LOOK, "look", at=at)
            if found["error"]:
                yield _failed(
                    name, found, advice.for_window(found["error"]) if at == "window" else advice.for_gl(found["error"])
                )
                continue
            self._context = found
            route = " ".join(filter(None, [found.get("system"), found["api"].upper()]))
            yield Check(name, "ok", f"{found['renderer']}; {found['version']}; {route}")

    def _sharing(self) -> Iterator[Check]:
        gpus = [device for device in self._devices if device.type == "gpu" and device.usable]
        if not (gpus and self._context):
            yield Check("GL sharing", "absent", f"it needs {'OpenGL' if gpus else 'a GPU in OpenCL'}")
            return
        context = {key: self._context[key] for key in ("api", "renderer")}
        for device in gpus:
            name = f"GL sharing {device.id}"
            error = run_child(SHARING_PROBE, "share", vendors=self._vendors, device=device.id, **context)["error"]
            yield Check(name, "absent", error, advice.SHARING) if error else Check(name, "ok", context["renderer"])


def _optional(module: str) -> Check:
    name, use, on_pypi = _OPTIONAL[module]
    found = run_child(_LOOK, "look", at=module, has_display=_has_display())
    how = advice.for_python(on_pypi) if on_pypi else advice.for_radio_package(module.partition(".")[0])
    if found["error"]:
        return _failed(name, found, advice.for_qt() if module == "qtpy" else f"reinstall it: {how}")
    if found.get("absent"):
        return Check(name, "absent", f"needed only for {use}", how)
    return Check(name, "ok", found["version"])
