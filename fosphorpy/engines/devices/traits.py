"""What a driver says about a device."""

import ctypes
import re
from collections.abc import Callable
from typing import Any

from .device import Device

_SVM_BITS = ("coarse_grained_buffer", "fine_grained_buffer", "fine_grained_system", "atomics")
_CL_DEVICE_SVM_CAPABILITIES_ARM = 0x40B6
_TYPE_BITS = {4: "gpu", 8: "accelerator", 2: "cpu"}
_SIMULATORS = re.compile(r"simulat|emulat|oclgrind|basic render", re.IGNORECASE)


def version_of(text: str | None) -> tuple[int, int]:
    match = re.search(r"(\d+)\.(\d+)", text or "")
    return (int(match[1]), int(match[2])) if match else (0, 0)


def _arm_svm(device: Any) -> int:
    from ..opencl.runtime import loader

    bits, handle = ctypes.c_uint64(), ctypes.c_void_p(device.int_ptr)
    if loader().clGetDeviceInfo(handle, _CL_DEVICE_SVM_CAPABILITIES_ARM, ctypes.c_size_t(8), ctypes.byref(bits), None):
        raise LookupError("refused")
    return bits.value


def _svm(device: Any) -> dict[str, Any]:
    """Shared virtual memory is core from OpenCL 2.0; before that, two vendors have extensions for it."""
    extensions = device.extensions.split()
    if version_of(device.version) >= (2, 0):
        origin, bits = "core", device.svm_capabilities
    elif "cl_amd_svm" in extensions:
        origin, bits = "cl_amd_svm", device.svm_capabilities
    elif "cl_arm_shared_virtual_memory" in extensions:
        origin, bits = "cl_arm_shared_virtual_memory", _arm_svm(device)
    else:
        origin, bits = "none", 0
    return {"origin": origin} | {name: bool(bits >> bit & 1) for bit, name in enumerate(_SVM_BITS)}


TRAITS: dict[str, Callable[[Any], Any]] = {
    "platform_version": lambda d: d.platform.version.strip(),
    "device_version": lambda d: d.version.strip(),
    "opencl_c_version": lambda d: d.opencl_c_version.strip(),
    "driver_version": lambda d: d.driver_version.strip(),
    "available": lambda d: bool(d.available),
    "compiler": lambda d: bool(d.compiler_available),
    "little_endian": lambda d: bool(d.endian_little),
    "compute_units": lambda d: d.max_compute_units,
    "clock_mhz": lambda d: d.max_clock_frequency,
    "float_vector_width": lambda d: d.native_vector_width_float,
    "global_memory_bytes": lambda d: d.global_mem_size,
    "max_allocation_bytes": lambda d: d.max_mem_alloc_size,
    "local_memory_bytes": lambda d: d.local_mem_size,
    "max_work_group_size": lambda d: d.max_work_group_size,
    "max_work_item_sizes": lambda d: list(d.max_work_item_sizes),
    "images": lambda d: bool(d.image_support),
    "unified_memory": lambda d: bool(d.host_unified_memory),
    "gl_sharing": lambda d: bool({"cl_khr_gl_sharing", "cl_APPLE_gl_sharing"} & set(d.extensions.split())),
    "svm": _svm,
}


def ask(query: Callable[[Any], Any], subject: Any) -> Any:
    """The answer, or None. Drivers refuse in every way: error codes, missing entries, text that is not UTF-8."""
    try:
        return query(subject)
    except Exception:
        return None


def describe(device: Any, device_id: str) -> Device:
    name, vendor, platform = (
        (ask(query, device) or "unknown").strip()
        for query in (lambda d: d.name, lambda d: d.vendor, lambda d: d.platform.name)
    )
    bits = ask(lambda d: d.type, device) or 0
    kinds = [kind for bit, kind in _TYPE_BITS.items() if bits & bit] or ["accelerator"]
    simulated = len(kinds) > 1 or _SIMULATORS.search(f"{platform} {name}")
    traits = {trait: ask(query, device) for trait, query in TRAITS.items()}
    kind = "simulator" if simulated else kinds[0]
    return Device(id=device_id, name=name, vendor=vendor, platform=platform, type=kind, traits=traits)
