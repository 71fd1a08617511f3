"""The report, as text or JSON, with nothing in it that names the user."""

import getpass
import os
import platform
import re
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ...core import __version__
from ...core.errors import printable
from ..reports import print_json
from . import advice
from .checks import Check, Checks

_REQUIRED = ("numpy", "pyopencl", "PyOpenGL", "glfw", "pillow")
_VARIABLES = (
    "FOSPHOR_",
    "OCL_",
    "POCL_",
    "RUSTICL_",
    "MESA_",
    "LIBGL_",
    "PYGLFW_",
    "QT_QPA_PLATFORM",
    "XDG_SESSION_TYPE",
)
_HOMES = re.compile(r"([\\/](?:home|Users)[\\/]+)([^\\/\n]{1,40}(?=[\\/])|[^\\/\s]+)", re.IGNORECASE)
_CUT_SHORT = re.compile(r"(?<=[\\/])[^\\/]*…")
_NAME_WIDTH, _LOG_LINES = 15, 20


def _user_names() -> set[str]:
    names = {os.environ.get("SUDO_USER", "")}
    with suppress(KeyError, OSError, ImportError):  # a user may have no entry in the system's list
        names.add(getpass.getuser())
    with suppress(RuntimeError):
        names.add(Path.home().name)
    as_bytes = {ascii(os.fsencode(name))[2:-1] for name in names}
    return (names | as_bytes) - {""}


def anonymous(text: str) -> str:
    """The name goes wherever it is a word. In a path, so does any part that starts with it, in any case."""
    with suppress(RuntimeError):
        text = text.replace(f"{Path.home()}{os.sep}", f"~{os.sep}") if Path.home().name else text
    text = _HOMES.sub(r"\1USER", _CUT_SHORT.sub("…", text))
    for name in map(re.escape, _user_names()):
        text = re.sub(rf"(?<![^\W_]){name}(?![^\W_])", "USER", text)
        text = re.sub(rf"(?<=[\\/]){name}(?![^\W\d_])[^\\/\s]*", "USER", text, flags=re.IGNORECASE)
    return text


def _version_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "missing"


def _system() -> dict[str, str]:
    name = platform.platform(terse=True)
    if sys.platform == "linux":
        name = f"{advice.distribution().get('PRETTY_NAME', 'Linux')}, kernel {platform.release()}"
    settings = [f"{key}={value}" for key, value in sorted(os.environ.items()) if key.startswith(_VARIABLES)]
    return {
        "fosphorpy": __version__,
        "system": anonymous(f"{name}, {platform.machine()}"),
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        "packages": ", ".join(f"{package} {_version_of(package)}" for package in _REQUIRED),
        "environment": " ".join(map(anonymous, settings)),
    }


def _print_check(check: Check) -> None:
    status, indent = "FAILED" if check.status == "failed" else check.status, " " * (_NAME_WIDTH + 9)
    print(f"{check.name:{_NAME_WIDTH}} {status:7} {printable(check.detail)}".rstrip())
    for line in check.log.expandtabs().splitlines()[:_LOG_LINES]:
        print(f"{indent}| {printable(line, 200)}".rstrip())
    if check.advice:
        print(f"{indent}-> {check.advice}")
    print(end="", flush=True)


def run_doctor(spec: str | None, as_json: bool) -> None:
    system = _system()
    checks = (each._replace(detail=anonymous(each.detail), log=anonymous(each.log)) for each in Checks(spec))
    if as_json:
        print_json(system | {"checks": [check._asdict() for check in checks]})
        return
    for name, text in system.items():
        print(f"{name:{_NAME_WIDTH}} {printable(text) or 'nothing set'}")
    print(flush=True)
    for check in checks:
        _print_check(check)
