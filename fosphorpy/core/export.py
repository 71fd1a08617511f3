"""The .npz and .csv export formats."""

import io
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError, first_line
from .files import write_whole

FORMAT_VERSION = 1


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".npz", ".csv"):
        raise InputError(f"{path}: an export's name must end in .npz or .csv")


def write(path: Path, values: Mapping[str, Any]) -> None:
    check_suffix(path)
    if path.suffix.lower() == ".csv":
        traces = {name: values[name] for name in ("mean_db", "max_db", "min_db")}
        write_csv(path, values["frequency_hz"], not math.isnan(values["sample_rate"]), traces)
    else:
        packed = io.BytesIO()  # older numpy leaves its archive open when a write fails
        np.savez_compressed(packed, **values)
        with write_whole(path) as file:
            file.write(packed.getbuffer())


def write_csv(path: Path, frequencies: Any, in_hz: bool, levels: Mapping[str, Any]) -> None:
    lines = [",".join(["frequency_hz" if in_hz else "cycles_per_sample", *levels])]
    for frequency, *row in zip(frequencies.tolist(), *levels.values(), strict=True):
        lines.append(",".join([repr(frequency), *(f"{level:.3f}" for level in row)]))
    with write_whole(path) as file:
        file.write("".join(f"{line}\n" for line in lines).encode())


def read(path: Path, names: list[str], optional: tuple[str, ...]) -> dict[str, Any]:
    with open(path, "rb") as file:
        try:
            stored = np.lib.npyio.NpzFile(file, allow_pickle=False)
            if stored.zip and (damaged := stored.zip.testzip()):
                raise ValueError(f"{damaged} is damaged")
            version = int(stored["format_version"])
            wanted = [*names, *(name for name in optional if name in stored.files)]
            arrays = {name: stored[name] for name in wanted} if version <= FORMAT_VERSION else None
            if not all(isinstance(each, np.ndarray) for each in (arrays or {}).values()):
                raise ValueError("a member is not an array")
        except Exception as error:  # zipfile and numpy report damage by exceptions of a dozen kinds
            raise InputError(f"{path}: not a whole fosphorpy .npz export ({first_line(error)})") from error
    if arrays is None:
        raise InputError(f"{path}: format version {version} needs a newer fosphorpy")
    return {name: array if array.ndim else array.item() for name, array in arrays.items()}
