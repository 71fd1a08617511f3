"""What cannot be split, and workers that do not see what the caller sees."""

import gzip
import re
import socket
from concurrent.futures import Executor

import oracle
import pytest
from splits import AtOnce
from support import free_port, write_visits
from systems import WINDOWS, NamedPipe, skip_unless

from fosphorpy import InputError, Trigger, analyze


@pytest.fixture
def path(tmp_path):
    oracle.scene(50_000).tofile(tmp_path / "x.cf32")
    return tmp_path / "x.cf32"


def refused(source, words, **options):
    with pytest.raises(InputError, match=f"{words}.* cannot be split over an executor: .+; .*leave out the executor"):
        analyze(source, executor=Executor(), **options)  # which fails at any task


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"remove_dc": True}, "remove_dc"),
        ({"trigger": Trigger(level_db=-30, holdoff_s=0.1)}, "holdoff_s"),
        ({"trigger": Trigger(detect=True)}, "detection"),
        ({"trigger": Trigger(level_db=-30, merge_gap_s=0.1)}, "merges or splits"),
        ({"trigger": Trigger(level_db=-30, max_duration_s=0.1)}, "merges or splits"),
        ({"trigger": Trigger(margin_db=6)}, "learns its mask"),
        ({"trigger": Trigger(density=0.2, levels_db=(-50, -40))}, "density"),
    ],
)
def test_what_depends_on_earlier_samples(path, options, words):
    refused(path, words, **options)


def test_arrays_and_streams_which_are_not_even_opened(tmp_path):
    refused(oracle.noise(5000), "an array")
    for stream in ("-", NamedPipe(tmp_path, "x.cf32").path, f"tcp://127.0.0.1:{free_port()}"):
        refused(stream, "a pipe or a URL")


def test_compressed_files_also_those_that_opening_unpacks(tmp_path, path):
    meta = write_visits(tmp_path / "y", (1e8, oracle.scene(5000)))
    for plain in (path, meta.with_suffix(".sigmf-data")):
        plain.with_name(plain.name + ".gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
        plain.unlink()
    refused(tmp_path / "x.cf32.gz", "x.cf32.gz: a compressed file")
    refused(meta, "y.sigmf-meta: a compressed file")


def test_what_is_no_executor(path):
    with pytest.raises(TypeError, match=r"must be a concurrent\.futures\.Executor, not 8"):
        analyze(path, executor=8)


@pytest.mark.parametrize("at_task", [0, 1])
def test_a_path_that_a_worker_cannot_see(path, at_task):
    skip_unless(not WINDOWS, "Windows cannot remove a file that the caller has open")
    pool = AtOnce(lambda: len(pool.result_bytes) == at_task and path.unlink(missing_ok=True))
    with pytest.raises(InputError, match=re.escape(f"{path}: the worker on {socket.gethostname()} cannot open it (No")):
        analyze(path, executor=pool, device="fftw")


@pytest.mark.parametrize(("count", "words"), [(50_000, "other samples"), (60_000, "another length")])
def test_another_file_at_a_workers_path(path, count, words):
    pool = AtOnce(lambda: oracle.scene(count, seed=2).tofile(path))
    with pytest.raises(InputError, match=re.escape(f"{path}: the worker on {socket.gethostname()} finds {words}")):
        analyze(path, executor=pool, device="fftw")
