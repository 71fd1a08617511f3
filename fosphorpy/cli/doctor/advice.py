"""What to do about each failure, in this system's terms."""

import platform
import sys
from contextlib import suppress
from pathlib import Path

_INSTALLERS = {"debian": "sudo apt install", "fedora": "sudo dnf install", "arch": "sudo pacman -S"}
_PACKAGES = {
    # What it is, and then its packages in the order of _INSTALLERS.
    "Intel": ("Intel's compute runtime", "intel-opencl-icd", "intel-compute-runtime", "intel-compute-runtime"),
    "AMD": ("Mesa's OpenCL", "mesa-opencl-icd", "mesa-libOpenCL", "opencl-mesa"),
    "NVIDIA": ("NVIDIA's OpenCL driver", "nvidia-opencl-icd", "xorg-x11-drv-nvidia-cuda", "opencl-nvidia"),
    "pocl": ("PoCL", "pocl-opencl-icd", "pocl", "pocl"),
    "gl": ("Mesa with EGL", "libegl1 libgl1 libgl1-mesa-dri", "mesa-libEGL mesa-libGL mesa-dri-drivers", "mesa"),
    "glfw": ("GLFW", "libglfw3", "glfw", "glfw"),
    "qt": (
        "xcb's cursor, keysyms and window manager libraries",
        "libxcb-cursor0 libxkbcommon-x11-0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0",
        "xcb-util-cursor xcb-util-keysyms xcb-util-wm libxkbcommon-x11",
        "xcb-util-cursor xcb-util-keysyms xcb-util-wm libxkbcommon-x11",
    ),
    "SoapySDR": ("SoapySDR for Python", "python3-soapysdr", "python3-SoapySDR", "soapysdr"),
    "gnuradio": ("GNU Radio", "gnuradio", "gnuradio", "gnuradio"),
}
_PCI_MAKERS = {"0x8086": "Intel", "0x1002": "AMD", "0x10de": "NVIDIA"}
_MAKERS_DRIVER = "install the graphics driver from Intel, AMD or NVIDIA itself"
_MACOS = "update macOS, which brings its own drivers"
SHARING = "harmless: pictures are copied instead. A laptop often has OpenGL and OpenCL on different GPUs"


def distribution() -> dict[str, str]:
    with suppress(OSError):
        return platform.freedesktop_os_release()
    return {}


def gpu_makers() -> list[str]:
    """Of the cards that Linux sees, whatever OpenCL does."""
    found = set()
    for file in Path("/sys/class/drm").glob("card*/device/vendor"):
        with suppress(OSError, KeyError):
            found.add(_PCI_MAKERS[file.read_text().strip()])
    return sorted(found)


def _install(what: str) -> str:
    kin = f"{distribution().get('ID', '')} {distribution().get('ID_LIKE', '')}".split()
    words, *packages = _PACKAGES[what]
    for (family, installer), names in zip(_INSTALLERS.items(), packages, strict=True):
        if family in kin:
            return f"{installer} {names}"
    return f"install {words}"


def _by_system(linux: str, windows: str, macos: str) -> str:
    return {"win32": windows, "darwin": macos}.get(sys.platform, linux)


def for_missing_gpu(makers: list[str], has_cpu: bool) -> str:
    steps = [f"for the {maker} GPU, {_install(maker)}" for maker in makers]
    if "AMD" in makers:
        steps[makers.index("AMD")] += ", and set RUSTICL_ENABLE=radeonsi"
    if not has_cpu:
        steps.append(f"for the CPU, {_install('pocl')}")
    return _by_system("; ".join(steps), _MAKERS_DRIVER, _MACOS)


def for_bad_driver() -> str:
    return _by_system("update that driver's package, or remove it", _MAKERS_DRIVER, _MACOS)


def for_bad_device() -> str:
    return f"it is passed over; {for_bad_driver()}. If it still fails, please report this"


def for_gl(error: str) -> str:
    linux = (
        _install("gl")
        if "install" in error
        else "set LIBGL_ALWAYS_SOFTWARE=1 to draw on the CPU; glxinfo -B shows the driver"
    )
    windows = f"{_MAKERS_DRIVER}. A virtual machine or a remote desktop may offer only OpenGL 1.1"
    return _by_system(linux, windows, "run it while someone is logged in to the desktop")


def for_window(error: str) -> str:
    if "shared library" in error:
        return _by_system(_install("glfw"), for_python("glfw"), for_python("glfw"))
    if "OpenGL" in error or sys.platform != "linux":
        return for_gl(error)
    return "check that DISPLAY or WAYLAND_DISPLAY names a desktop with a keyboard; --png and --export need none"


def for_qt() -> str:
    again = for_python("QtPy PySide6-Essentials")
    return _by_system(_install("qt"), again, again)


def for_python(names: str) -> str:
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return f"pipx inject fosphorpy {names}"
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return f"install fosphorpy again, adding this to the command: --with {','.join(names.split())}"
    return f"pip install {names}"


def for_radio_package(module: str) -> str:
    linux = f"{_install(module)}, then install fosphorpy by pipx with: --python /usr/bin/python3 --system-site-packages"
    conda = "install fosphorpy in the Python that has it, such as radioconda's"
    return _by_system(linux, conda, conda)
