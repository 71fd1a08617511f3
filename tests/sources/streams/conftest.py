import subprocess
from pathlib import Path

import pytest
from systems import LINUX, skip_unless


def fake_library(folder, name):
    """What to add to a program's environment so that it finds fake_NAME.c in place of libNAME."""
    skip_unless(LINUX, "the fake radio is a library for Linux's loader")
    source = Path(__file__).with_name(f"fake_{name}.c")
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-o", folder / f"lib{name}.so.0", source, "-lm"], check=True)
    (folder / f"lib{name}.so.2").symlink_to(f"lib{name}.so.0")  # the name that newer distributions link to
    return {"LD_LIBRARY_PATH": str(folder)}


@pytest.fixture(scope="session")
def fake_dongle(tmp_path_factory):
    return fake_library(tmp_path_factory.mktemp("dongle"), "rtlsdr")


@pytest.fixture(scope="session")
def fake_hackrf(tmp_path_factory):
    return fake_library(tmp_path_factory.mktemp("hackrf"), "hackrf")
