"""Scores and filters, on traits written to stand for machines that are not at hand."""

from types import SimpleNamespace

import pytest

from fosphorpy import DeviceError, InputError, list_devices
from fosphorpy.core.options import FFT_SIZES
from fosphorpy.engines.devices import choose, filters, traits
from fosphorpy.engines.devices.device import Device
from fosphorpy.engines.devices.drivers import Survey, without_twins
from fosphorpy.engines.devices.score import ranked, scored
from fosphorpy.engines.opencl.shape import Limits, choose_shape
from fosphorpy.engines.opencl.sharing import context_properties


def device(place, name, vendor, kind, units, mhz, gib, unified=False, **more):
    found = {"compute_units": units, "clock_mhz": mhz, "global_memory_bytes": gib << 30, "unified_memory": unified}
    return Device(id=place, name=name, vendor=vendor, platform=f"{vendor} {kind}", type=kind, traits=found | more)


LAPTOP = [
    device("0:0", "Iris Xe", "Intel(R) Corporation", "gpu", 96, 1300, 25, True, gl_sharing=True),
    device("1:0", "Core i7", "Intel(R) Corporation", "cpu", 8, 4700, 32, True),
    device("2:0", "GeForce MX450", "NVIDIA Corporation", "gpu", 14, 1575, 2),
    device("3:0", "FPGA Emulation Device", "Intel(R) Corporation", "simulator", 8, 4700, 32, True),
]
TOWER = [
    device("0:0", "gfx1030", "Advanced Micro Devices, Inc.", "gpu", 40, 2400, 16),
    device("1:0", "gfx1030", "AMD", "gpu", 40, 2400, 16),
    device("1:1", "gfx803", "AMD", "gpu", 36, 1300, 8),
    device("2:0", "Old", "Mesa", "gpu", 999, 2400, 64, device_version="OpenCL 1.1 Mesa"),
]


@pytest.fixture
def machine(monkeypatch):
    def install(devices, errors=(), cpu_speed=3):
        def verdict(device, retry):
            return {"error": "broken" if device.id in errors else None, "rate": cpu_speed, "fftw_rate": 1}

        monkeypatch.setattr(choose, "survey", lambda retry=False: Survey(None, devices))
        monkeypatch.setattr(choose, "device_verdict", verdict)

    return install


def order(spec=None):
    return [each.id for each in choose.candidates(spec)]


def test_the_classes_of_a_hybrid_laptop(machine):
    machine(LAPTOP)
    assert order() == ["2:0", "0:0", "1:0", "fftw", "3:0"]
    machine(LAPTOP, errors=["2:0"], cpu_speed=0.5)
    assert order() == ["0:0", "fftw", "1:0", "3:0"]
    assert [(d.id, d.usable) for d in list_devices() if d.selected or not d.usable] == [("0:0", True), ("2:0", False)]
    with pytest.raises(DeviceError, match=r"MX450.*broken"):
        order("nvidia")


def test_a_tie_goes_to_the_platform_with_most_gpus(machine):
    machine(TOWER)
    assert order() == ["1:0", "0:0", "1:1", "fftw"]
    assert "1.2" in ranked(list(map(scored, TOWER)))[-1].reason


@pytest.mark.parametrize(
    ("spec", "first"),
    [
        ("0:0", "0:0"),
        ("1", "1:0"),
        ("gpu", "2:0"),
        ("GPU, Intel", "0:0"),
        ("cpu", "1:0"),
        ("iris", "0:0"),
        ("fftw", "fftw"),
        (" ", "2:0"),
    ],
)
def test_specs(machine, spec, first):
    machine(LAPTOP)
    assert order(spec)[0] == first


def test_the_environment_gives_way_to_a_spec(machine, monkeypatch):
    machine(TOWER)
    monkeypatch.setenv("FOSPHOR_CL_DEV", "1:1")
    assert (order(), order("")) == (["1:1"], ["1:1"])
    assert order("amd") == ["1:0", "0:0", "1:1"]
    assert order("gfx803,1") == ["1:1"]
    assert [d.id for d in list_devices("1")] == ["1:0", "1:1"]
    with pytest.raises(InputError, match="accelerator"):
        order("accelerator")


def test_filters_compose():
    devices = list(map(scored, TOWER))
    beside_the_small_one = filters.chain(filters.same_platform(filters.named("gfx803")), filters.usable, filters.best)
    assert [d.id for d in beside_the_small_one(devices)] == ["1:0"]


def test_twins_count_once_but_like_cards_do_not():
    cards = [device(place, "A100", "NVIDIA", "gpu", 108, 1410, 40) for place in ("0:0", "0:1", "1:0", "1:1")]
    kept = without_twins(cards)
    assert [d.id for d in kept] == ["0:0", "0:1"]
    assert [d.id for d in filters.parse("1:1")(kept)] == ["0:1"]


@pytest.mark.parametrize(
    ("version", "extensions", "bits", "origin", "has"),
    [
        ("OpenCL 3.0 CUDA", "", 1, "core", ["coarse_grained_buffer"]),
        ("OpenCL 2.1", "", 11, "core", ["coarse_grained_buffer", "fine_grained_buffer", "atomics"]),
        ("OpenCL 1.2 AMD", "cl_amd_svm", 4, "cl_amd_svm", ["fine_grained_system"]),
        ("OpenCL 1.2", "", 15, "none", []),
    ],
)
def test_shared_virtual_memory(version, extensions, bits, origin, has):
    svm = traits.TRAITS["svm"](SimpleNamespace(version=version, extensions=extensions, svm_capabilities=bits))
    assert (svm["origin"], [name for name, value in svm.items() if value is True]) == (origin, has)


def test_context_properties_follow_the_specifications():
    assert context_properties("glx", 1, 2, 3) == [0x2008, 1, 0x200A, 2, 0x1084, 3, 0]
    assert context_properties("egl", 1, 2, 3) == [0x2008, 1, 0x2009, 2, 0x1084, 3, 0]
    assert context_properties("wgl", 1, 2, 3) == [0x2008, 1, 0x200B, 2, 0x1084, 3, 0]
    assert context_properties("cgl", 1, 2, 3) == [0x10000000, 2, 0]


@pytest.mark.parametrize("size", FFT_SIZES)
def test_a_small_integrated_gpu_gets_the_gpu_form_and_small_blocks(size):
    shape = choose_shape(Limits(False, 24, 1, 256, 16384, 1 << 30, 1 << 28), size, 8)
    assert shape.gpu_form
    assert 3 * shape.block_bytes + 10 * shape.batch_points < 128 << 20
