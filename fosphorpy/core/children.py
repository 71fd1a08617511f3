"""Running one of the package's modules in a child process."""

import errno
import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from .resources import PACKAGE

_CREATE_NO_WINDOW = 0x08000000


def start_module(
    module: str, *arguments: str, variables: Mapping[str, str], **streams: Any
) -> "subprocess.Popen[bytes]":
    """A new interpreter, unlike multiprocessing, never imports the caller's script.

    In a session or console of its own, the child does not get the user's Ctrl-C.
    """
    if not sys.executable or getattr(sys, "frozen", False):
        raise OSError(errno.ENOENT, "there is no Python interpreter to start")
    paths = os.pathsep.join([str(PACKAGE.parent), *filter(None, sys.path)])
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env={**os.environ, "PYTHONPATH": paths, **variables},
        start_new_session=True,
        creationflags=_CREATE_NO_WINDOW if sys.platform == "win32" else 0,
        **streams,
    )
