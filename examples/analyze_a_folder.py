"""Analyses the recordings in a folder, each split over all cores: python analyze_a_folder.py FOLDER [PATTERN]"""

import math
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import fosphorpy


def main(folder: str, pattern: str = "*") -> None:
    # A SigMF recording is two files, and its metadata stands for both.
    paths = [path for path in sorted(Path(folder).glob(pattern)) if path.is_file() and path.suffix != ".sigmf-data"]
    if not paths:
        sys.exit(f"{folder}: no file matches {pattern}")
    # For a cluster, use distributed.Client(address).get_executor() in place of this pool.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for path in paths:
            try:
                summary = fosphorpy.analyze(path, executor=pool, device="fftw")
            except fosphorpy.InputError as error:
                print(f"{path.name} is left out: {error}", file=sys.stderr)
                continue
            frequency, level_db = summary.peak()
            place = f"{frequency:.4f} cycles/sample" if math.isnan(summary.sample_rate) else f"{frequency:.0f} Hz"
            print(f"{path.name}: {summary.spectra} spectra, peak {level_db:.1f} dBFS at {place}")


if __name__ == "__main__":  # each worker imports this file
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
