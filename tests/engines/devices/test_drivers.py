"""Real drivers, good and bad, each set in a process of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import oracle
import pytest
import support
import systems
from support import cli, python

from fosphorpy import Summary

POCL = Path("/etc/OpenCL/vendors/pocl.icd")
SHORT_LIMITS = """
import sys
from fosphorpy.cli.main import main
from fosphorpy.engines.devices import verdicts
verdicts.TIME_LIMITS_S[sys.argv[1]] = 6
sys.exit(main(sys.argv[2:]))
"""


def only_on_linux():
    systems.skip_unless(systems.LINUX, "only Linux names its OpenCL drivers in a folder")


class Machine:
    def __init__(self, folder):
        self.folder, self.vendors, self.cache = folder, folder / "vendors", folder / "cache"
        self.vendors.mkdir()
        pocl_cache = support.HEADLESS.get("POCL_CACHE_DIR", str(support.CACHE / "pocl" / "kcache"))
        self.env = support.HEADLESS | {
            "OCL_ICD_VENDORS": str(self.vendors),
            **systems.with_cache_in(self.cache),
            "POCL_CACHE_DIR": pocl_cache,
        }
        self.env.pop("OCL_ICD_FILENAMES", None)  # it adds drivers to those in the folder
        oracle.scene(5000).tofile(folder / "x.cf32")
        self.job = (folder / "x.cf32", "--export", folder / "x.npz")

    def any_driver(self):
        if systems.LINUX:
            self.pocl()
        else:
            support.best_opencl()
            del self.env["OCL_ICD_VENDORS"]

    def pocl(self):
        only_on_linux()
        support.require(POCL.exists(), "PoCL is not installed")
        shutil.copy(POCL, self.vendors)

    def fake(self, mode):
        only_on_linux()
        support.require(shutil.which("gcc"), "there is no C compiler")
        library, source = self.folder / "libfake.so", Path(__file__).with_name("fake_driver.c")
        subprocess.run(
            ["gcc", "-shared", "-fPIC", "-Wl,-Bsymbolic", f"-DMODE={mode}", "-o", library, source], check=True
        )
        (self.vendors / "fake.icd").write_text(f"{library}\n")

    def miscompile(self, changes):
        """A run here then finds a copy of the package, with these changes to its kernels."""
        shutil.copytree(support.ROOT / "fosphorpy", self.folder / "fosphorpy")
        shutil.copytree(support.ROOT / "assets", self.folder / "assets")
        kernels = shutil.copytree(support.ROOT / "kernels", self.folder / "kernels")
        for name, (right, wrong) in changes.items():
            text = (kernels / name).read_text()
            assert right in text
            (kernels / name).write_text(text.replace(right, wrong))

    def run(self, *args, **env):
        return cli(*self.job, *args, env=self.env | env, cwd=self.folder)

    def devices(self):
        return json.loads(cli("--list-devices", "--json", env=self.env).stdout)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize("empty_platform", [False, True])
def test_with_no_device_fftw_runs_and_a_hint_is_given(machine, empty_platform):
    only_on_linux()
    if empty_platform:
        machine.fake(6)
    result = machine.run()
    assert result.returncode == 0
    assert "pocl-opencl-icd" in result.stderr
    assert "using FFTW" in result.stderr
    assert [(d["id"], d["selected"]) for d in machine.devices()] == [("fftw", True)]


def test_a_simulator_never_wins_and_a_twin_counts_once(machine):
    machine.pocl()
    shutil.copy(POCL, machine.vendors / "again.icd")
    support.oclgrind_vendors(machine.folder)
    devices = machine.devices()
    assert sorted(d["type"] for d in devices) == ["cpu", "cpu", "simulator"]
    assert all(d["usable"] for d in devices)
    assert [d["type"] for d in devices if d["selected"]] == ["cpu"]
    assert machine.run("--device", "gpu").returncode == 2


@pytest.mark.parametrize(
    ("mode", "task", "complaint"),
    [
        (1, "share", "fake.icd is left out: it ended the test process"),
        (2, "load", "fake.icd is left out: it gave no answer"),
        (3, "share", "Fake GPU .* cannot be used: ended the test process"),
        (4, "compute", "Fake GPU .* cannot be used: gave no answer"),
        (5, "share", "Fake GPU .* cannot be used: .*OUT_OF_RESOURCES"),
    ],
)
def test_a_bad_driver_is_passed_over_with_one_line(machine, mode, task, complaint):
    if mode != 4:  # the short limit is for the one that hangs
        machine.pocl()
    machine.fake(mode)
    first = python(SHORT_LIMITS, task, *machine.job, env=machine.env).stderr
    assert len(re.findall(complaint, first)) == 1
    assert re.search(r"using .*\[\d:0\]", first) if mode != 4 else "using FFTW" in first
    again = machine.run().stderr
    assert re.search(complaint, again)
    assert "testing" not in again


def test_the_doctor_outlives_bad_drivers_and_says_what_to_do(machine):
    machine.fake(3)
    (machine.vendors / "gone.icd").write_text("libgone.so\n")
    report = json.loads(cli("--doctor", "--json", "--device", "fake", env=machine.env).stdout)
    checks = {check["name"]: check for check in report["checks"]}
    assert [name for name in checks if checks[name]["status"] == "failed"] == ["OpenCL drivers", "OpenCL 0:0", "engine"]
    assert re.search("gone.icd: libgone.so", checks["OpenCL drivers"]["detail"])
    assert re.match("Fake GPU .*ended the test process", checks["OpenCL 0:0"]["detail"])
    assert all(check["advice"] for check in checks.values() if check["status"] == "failed")


def test_a_device_that_was_named_fails_loudly(machine):
    machine.fake(3)
    result = machine.run(FOSPHOR_CL_DEV="fake")
    assert result.returncode == 1
    assert "Fake GPU [0:0] cannot be used" in result.stderr
    assert not machine.job[2].exists()
    assert machine.run("--device", "fftw", FOSPHOR_CL_DEV="fake").returncode == 0
    fake, _ = machine.devices()
    assert (fake["usable"], fake["traits"]["compute_units"], fake["traits"]["clock_mhz"]) == (False, 64, None)
    assert re.search(r"clock_mhz +unknown", cli("--list-devices", "--verbose", env=machine.env).stdout)


def test_a_device_that_cannot_build_shows_its_compilers_words_when_asked(machine):
    machine.any_driver()
    machine.miscompile({"common.cl": ("#define STRIPE 32", "#error of the kind that a compiler finds")})
    plain, verbose = (machine.run(*more).stderr for more in ((), ("--verbose",)))
    assert re.search("cannot be used: .*BUILD_PROGRAM_FAILURE", plain)
    assert "using FFTW" in plain
    assert ["that a compiler finds" in text for text in (plain, verbose)] == [False, True]


def test_a_kernel_that_is_wrong_only_for_some_runs_costs_those_a_line(machine):
    machine.any_driver()
    machine.miscompile(
        {"samples.cl": ("second -= zero;", "second += zero;"), "down_convert.cl": ("= four.lo + four.hi", "= four.lo")}
    )
    stored, worth = support.quantised(oracle.scene(5000), "cu8")
    stored.tofile(machine.job[0])
    (complaint,) = re.findall(".*failed.*", machine.run("--format", "cu8").stderr)
    assert re.search("1024 points of cu8: computes a spectrum wrongly; carrying on with", complaint)
    oracle.assert_agrees(Summary.load(machine.job[2]), oracle.spectra_db(worth))
    if support.best_opencl().type == "cpu":  # the line that was changed is the CPU form's
        oracle.tone(50_000, 0.125).tofile(machine.job[0])
        result = machine.run("--span", "0.1:0.15")
        assert re.fullmatch(".*computes a span wrongly; filtering with numpy", *re.findall(".*failed.*", result.stderr))
        assert "using FFTW" not in result.stderr
        assert Summary.load(machine.job[2]).peak() == pytest.approx((0.125, -20), abs=0.02)


@pytest.mark.parametrize("spec", ["banana", "9:9"])
def test_a_bad_spec_is_exit_2_with_the_list(opencl, spec):
    result = cli("--demo", "--no-window", "--trigger-level", "0", env=support.HEADLESS | {"FOSPHOR_CL_DEV": spec})
    assert result.returncode == 2
    assert spec in result.stderr
    assert opencl.name in result.stderr


def test_a_damaged_or_unwritable_cache_is_harmless(machine):
    machine.any_driver()
    assert "testing" in machine.run().stderr
    files = list(machine.cache.rglob("*.json"))
    assert len(files) == 2
    files[0].write_bytes(b"\xff[")
    files[1].write_text(files[1].read_text().replace("null", "7"))
    assert machine.run().returncode == 0
    shutil.rmtree(machine.cache)
    machine.cache.write_text("a file where the folder should be")
    assert machine.run().returncode == 0


def test_fftw_never_loads_opencl_and_a_script_needs_no_main_guard(machine, tmp_path):
    machine.any_driver()
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, numpy, fosphorpy\n"
        "print('ran', fosphorpy.analyze(numpy.ones(2000, complex), device='fftw').device, 'pyopencl' in sys.modules)\n"
        "print(fosphorpy.analyze(numpy.ones(2000, complex), device=None).spectra)\n"
    )
    result = python("import runpy, sys; runpy.run_path(sys.argv[1])", script, env=machine.env)
    assert (result.stdout, result.stderr) == ("ran FFTW False\n4\n", "")


def test_traits_agree_with_clinfo(machine):
    machine.pocl()
    support.require(shutil.which("clinfo"), "clinfo is not installed")
    raw = subprocess.run(["clinfo", "--raw"], env=machine.env, capture_output=True, text=True, check=True).stdout
    told = dict(re.findall(r"^\[\w+/0\]\s+CL_(?:DEVICE_)?(\w+) +(.*?)\s*$", raw, re.MULTILINE))
    device = machine.devices()[0]
    traits = device["traits"]
    assert (device["name"], device["vendor"]) == (told["NAME"], told["VENDOR"])
    for trait, name in {
        "device_version": "VERSION",
        "driver_version": "DRIVER_VERSION",
        "opencl_c_version": "OPENCL_C_VERSION",
        "compute_units": "MAX_COMPUTE_UNITS",
        "clock_mhz": "MAX_CLOCK_FREQUENCY",
        "global_memory_bytes": "GLOBAL_MEM_SIZE",
        "local_memory_bytes": "LOCAL_MEM_SIZE",
        "max_allocation_bytes": "MAX_MEM_ALLOC_SIZE",
        "max_work_group_size": "MAX_WORK_GROUP_SIZE",
        "float_vector_width": "NATIVE_VECTOR_WIDTH_FLOAT",
    }.items():
        assert str(traits[trait]) == told[name]
    assert traits["unified_memory"] == (told["HOST_UNIFIED_MEMORY"] == "CL_TRUE")
    flags = {name.replace("grained", "grain").upper() for name, has in traits["svm"].items() if has is True}
    assert flags == set(re.findall(r"CL_DEVICE_SVM_(\w+)", told["SVM_CAPABILITIES"]))


def test_forced_sharing_on_pocl_ends_only_the_child(machine, screen):
    machine.pocl()
    result = cli("--demo", "--gl-sharing", "on", "--device", "pocl", env=machine.env | {"DISPLAY": screen["DISPLAY"]})
    assert result.returncode == 1
    assert "cannot share buffers with" in result.stderr


def test_pocl_runs_with_a_cache_that_is_cut_short_or_cannot_be_written(machine):
    machine.pocl()
    del machine.env["POCL_CACHE_DIR"]
    assert machine.run("--device", "pocl").returncode == 0
    whole = {file: file.stat().st_ino for file in machine.cache.rglob("*") if file.suffix in (".bc", ".so")}
    assert (machine.run("--device", "pocl").returncode, {file: file.stat().st_ino for file in whole}) == (0, whole)
    for file in whole:
        os.truncate(file, file.stat().st_size // 2)
    assert (machine.run("--device", "pocl").returncode, len(whole) > 3) == (0, True)
    shutil.rmtree(machine.cache)
    machine.cache.write_text("a file where the folder should be")
    assert machine.run("--device", "pocl").returncode == 0


def test_a_process_that_starts_while_another_loads_the_drivers_does_not_test_them(machine):
    code = """
        import subprocess, sys
        from fosphorpy.engines.devices import drivers
        other = "from fosphorpy.engines.devices import drivers; drivers.run_child = None; drivers.survey()"
        drivers.load = lambda vendors: subprocess.run([sys.executable, "-c", other], check=True)
        drivers.survey()
    """
    machine.any_driver()
    machine.run()
    python(code, env=machine.env)


def test_drivers_are_tested_again_after_a_process_has_died_loading_them(machine):
    code = "import os; import fosphorpy.engines.devices.drivers as d; d.{} = lambda *_, **k: os._exit(7); d.survey()"
    machine.pocl()
    machine.run()
    for fatal, status in (("run_child", 0), ("load", 7), ("run_child", 7)):
        assert subprocess.run([sys.executable, "-c", code.format(fatal)], env=machine.env).returncode == status
