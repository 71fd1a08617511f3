import subprocess
from pathlib import Path

import pytest
from systems import LINUX, skip_unless


@pytest.fixture(scope="session")
def fake_dongle(tmp_path_factory):
    """What to add to a program's environment so that it finds fake_rtlsdr.c in place of librtlsdr."""
    skip_unless(LINUX, "the fake dongle is a library for Linux's loader")
    folder, source = tmp_path_factory.mktemp("dongle"), Path(__file__).with_name("fake_rtlsdr.c")
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-o", folder / "librtlsdr.so.0", source], check=True)
    (folder / "librtlsdr.so.2").symlink_to("librtlsdr.so.0")  # the name that newer distributions link to
    return {"LD_LIBRARY_PATH": str(folder)}
