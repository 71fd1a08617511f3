"""How the kernels are shaped and the buffers sized, from a device's traits and its measured speed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.encoding import Encoding
from ...core.errors import DeviceError
from ...core.frame import Floats
from ...core.levels import LEVELS
from ..backend import CELL_ARRAYS, Job, floor_power_of_two
from .recipe import Recipe

STRIPE = 32
_MOST_TRADED = 8192
"""The points that fit the local memory of most GPUs."""
_MANY_SLICES = 64
"""`fold` takes slices one after another, so beyond this too many cost more than too few."""
_AHEAD = 8
"""As in kernels/tally_gpu.cl."""
_GPU_PASSES = {
    64: (8, 8, 1),
    128: (16, 8, 1),
    256: (16, 16, 1),
    512: (32, 16, 1),
    1024: (32, 32, 1),
    2048: (16, 16, 8),
    4096: (16, 16, 16),
    8192: (32, 16, 16),
    16384: (32, 32, 16),
}
"""The radix of each pass, by the length of the transform. The first is also the points a work-item holds."""


@dataclass(frozen=True)
class Limits:
    vector_unit: bool
    """Whether the device is a CPU, whose work-items are best used as threads that run vector code."""
    compute_units: int
    float_width: int
    work_group: int
    local_bytes: int
    global_bytes: int
    allocation_bytes: int
    timely_points: int = 1 << 22
    """What a GPU gets through before the desktop would notice, as devices/timing.py measures it."""

    @classmethod
    def of(cls, kind: str, traits: Mapping[str, Any]) -> "Limits":
        """A trait that the driver will not tell is taken at the least that OpenCL 1.2 promises."""
        sides = (traits.get("max_work_item_sizes") or [])[: 1 if kind == "cpu" else 2]
        return cls(
            kind == "cpu",
            traits.get("compute_units") or 1,
            traits.get("float_vector_width") or 4,
            min([traits.get("max_work_group_size") or 1, *sides]),
            traits.get("local_memory_bytes") or 0,
            traits.get("global_memory_bytes") or 1 << 29,
            traits.get("max_allocation_bytes") or 1 << 27,
        )

    def check_room(self, job: Job, further_grids: int = 0) -> None:
        size = job.settings.fft_size
        sizes = [4 * rows * size for rows, _ in job.arrays().values()]
        sizes += [4 * LEVELS * size] * len(CELL_ARRAYS) * further_grids
        if max(sizes) > self.allocation_bytes or sum(sizes) > 0.8 * self.global_bytes:
            raise DeviceError(f"{size} points need {sum(sizes) >> 20} MiB, which is more than it has to spare")


@dataclass(frozen=True)
class Shape:
    """The kernels' form and the buffers' sizes, for one FFT size on one device."""

    size: int
    defines: Mapping[str, int]
    batch_points: int
    block_bytes: int
    slices_wanted: int
    """How many slices of a batch keep the device busy."""
    slice_lengths: tuple[int, int]

    @property
    def gpu_form(self) -> bool:
        return self.defines["W"] == 1

    def recipe(self, encoding: Encoding) -> Recipe:
        form = "gpu" if self.gpu_form else "cpu"
        first = ["split_gpu.cl"] if self.defines["SPLIT"] > 1 else []
        first = ["levels.cl"] if encoding.is_levels else [*first, f"transform_{form}.cl", f"tally_{form}.cl"]
        rest = ["fold.cl", "persist.cl", "present.cl", "trigger.cl"]
        return Recipe.of(first + rest, {"N": self.size, **self.defines}, encoding)

    def slice_length(self, spectra: int) -> int:
        shortest, longest = self.slice_lengths
        return min(longest, max(shortest, floor_power_of_two(spectra / self.slices_wanted)))

    @property
    def long_slice(self) -> int:
        """So many spectra take `tally` along all its paths, and, if they are not large, twice round its main loop."""
        if not self.gpu_form:
            return 19
        return max(64, _AHEAD * self.defines["DEPTH"] * (2 if self.size <= 8192 else 1)) + 3

    def column_bins(self) -> NDArray[np.intp]:
        """The bin of each column of codes."""
        return np.arange(self.size).reshape(-1, self.defines["SPLIT"]).T.ravel()

    def twiddles(self) -> Floats:
        """The table of `transform`."""
        d = self.defines
        if self.gpu_form:
            second = _turns(np.arange(d["SECOND"]), d["POINTS"], d["POINTS"] * d["SECOND"])
            third = _turns(np.arange(d["THIRD"]), d["POINTS"] * d["SECOND"], self.size // d["SPLIT"])
            return np.concatenate((second.ravel(), third.ravel())).view(np.float32)
        width, rows = d["W"], self.size // d["W"]
        tiles = _turns(np.arange(width), rows, self.size).reshape(width, -1, width).transpose(1, 0, 2)
        across = np.stack((tiles.real, tiles.imag), axis=2)
        return np.concatenate((_turns(np.ones(1), rows, rows).view(np.float32).ravel(), across.ravel()))

    def split_twiddles(self) -> Floats:
        split = self.defines["SPLIT"]
        return _turns(np.arange(split), self.size // split, self.size).view(np.float32)


def _turns(multiples: NDArray[Any], count: int, period: int) -> NDArray[np.complex64]:
    return np.exp(-2j * np.pi * np.outer(multiples, np.arange(count)) / period).astype(np.complex64)


def choose_shape(limits: Limits, size: int, sample_bytes: int) -> Shape:
    """The GPU form where the device can hold it. The CPU form needs no work-group at all, so it runs anywhere."""
    return (not limits.vector_unit and _gpu_shape(limits, size)) or _cpu_shape(limits, size, sample_bytes)


def _gpu_shape(limits: Limits, size: int) -> Shape | None:
    def rounds(length: int) -> int:
        return max(1, length // _MOST_TRADED)

    def floats(length: int) -> int:
        return (length + length // _GPU_PASSES[length][0]) // rounds(length)

    def fits(length: int) -> bool:
        return length // _GPU_PASSES[length][0] <= limits.work_group and 4 * floats(length) <= limits.local_bytes

    # Whole if it fits; else in parts that need only one trade, as long as there are at most 32 of them.
    lengths = [n for n in (size, max(1024, size // 32), 1024, 512) if n in _GPU_PASSES and size / 64 <= n <= size]
    length = next(filter(fits, lengths), None)
    columns = min(STRIPE, floor_power_of_two(limits.local_bytes / (2 * LEVELS + 8)))
    if length is None or columns < 8 or limits.work_group < columns:
        return None
    points, second, third = _GPU_PASSES[length]
    threads = min(128, limits.work_group)
    teams = floor_power_of_two(min(threads * points / length, limits.local_bytes / (4 * floats(length) + 32)))
    depth = floor_power_of_two(min(limits.work_group, 256) / columns)
    defines = {"W": 1, "SPLIT": size // length, "POINTS": points, "SECOND": second, "THIRD": third}
    defines |= {"ROUNDS": rounds(length), "TEAMS": teams, "COLUMNS": columns, "DEPTH": depth}
    room = min(limits.global_bytes / 256, limits.allocation_bytes / 8, limits.timely_points, 2**26)
    batch_points = max(size, floor_power_of_two(room))
    slices = -(-limits.compute_units * 4 * columns // size)
    if slices > _MANY_SLICES:
        slices = floor_power_of_two(slices)
    block_bytes = max(min(4 * batch_points, floor_power_of_two(limits.global_bytes / 64)), 2 << 20)
    return Shape(size, defines, batch_points, block_bytes, slices, (256, 8192))


def _cpu_shape(limits: Limits, size: int, sample_bytes: int) -> Shape:
    width = min(max(floor_power_of_two(limits.float_width), 4), 16 if size >= 256 else 8)
    passes = (size // width).bit_length() - 1
    head, radix = ((8, 8), (16, 8), (4, 8))[passes % 3]
    defines = {"W": width, "SPLIT": 1, "HEAD": head, "RADIX": radix}
    workers = min(limits.compute_units * 4, 256)
    wanted = max(workers << 18, 64 * size) if limits.vector_unit else max(limits.timely_points, size)
    batch_points = floor_power_of_two(min(wanted, 2**24, limits.allocation_bytes / 8))
    return Shape(size, defines, batch_points, batch_points * sample_bytes, workers, (1, 1024))
