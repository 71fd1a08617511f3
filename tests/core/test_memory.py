"""Pooled buffers, and the threads that fill them."""

import threading

import numpy as np
import pytest
from support import python, until
from systems import LINUX, skip_unless

from fosphorpy.core.memory import CHUNK_BYTES, MemoryPool
from fosphorpy.core.threads import ThreadGroup


def test_a_running_widget_gives_back_what_was_freed_after_a_change():
    skip_unless(LINUX, "only glibc keeps it")
    code = """
        import numpy as np, psutil, fosphorpy
        from support import until

        with fosphorpy.FosphorWidget(device="fftw") as widget:
            arrays = [np.ones(100_000, np.uint8) for _ in range(4000)]
            kept = arrays[::50]  # they part the holes, so that the heap cannot shrink by itself
            del arrays
            used = psutil.Process().memory_info().rss
            widget.configure(fft_size=64)
            until(lambda: widget.push(np.zeros(64, complex)) or psutil.Process().memory_info().rss < used - 3e8, 20)
    """
    python(code)


def test_memory_is_lent_again_only_once_nothing_looks_into_it():
    made = []
    pool = MemoryPool(lambda size: made.append(np.empty(size, np.uint8)) or made[-1])
    view = pool.take(CHUNK_BYTES)[100:900].view(np.complex64)[::2]
    other = pool.take(CHUNK_BYTES)
    assert (np.shares_memory(other, view), pool.has_lent(other[5:]), pool.has_lent(other.copy())) == (
        False,
        True,
        False,
    )
    del view
    assert np.shares_memory(pool.take(CHUNK_BYTES - 1), made[0]) and len(made) == 2


@pytest.mark.parametrize("size", [0, 5, (2 << 20) + 1, (37 << 20) + 4095])
def test_a_copy_by_many_threads_has_every_byte_and_no_more(size):
    source, target = np.random.default_rng(1).integers(1, 256, size, np.uint8), np.zeros(size + 9, np.uint8)
    ThreadGroup(5).copy(source, target)
    assert np.array_equal(target[:size], source) and not target[size:].any()


def test_a_parts_error_comes_once_all_have_ended_and_the_threads_go_with_their_group():
    together, done, threads = threading.Barrier(3), [], set()

    def job(number):
        threads.add(threading.current_thread())
        together.wait(60)
        if threading.current_thread() is caller:
            raise KeyError(number)
        done.append(np.sort(np.arange(10**6)[::-1])[0])

    caller, group = threading.current_thread(), ThreadGroup(3)
    with pytest.raises(KeyError):
        group.run(job, 3)
    assert done == [0, 0]
    group.close()
    assert [each for each in threads if each.is_alive()] == [caller]
    ThreadGroup(3).run(lambda number: (threads.add(threading.current_thread()), together.wait(60)), 3)
    until(lambda: sum(each.is_alive() for each in threads) == 1)
