"""The first fifty of the inputs that scripts/fuzz gives each parser."""

import tracemalloc

import fuzz_targets
import fuzzing
import pytest

from fosphorpy.core.options import Input

ROUNDS = 50


@pytest.mark.parametrize("group", fuzz_targets.GROUPS)
def test_damage_gives_samples_or_a_clear_error_in_bounded_memory(tmp_path, group):
    for name, target in group(tmp_path).items():
        whole = target.open(target.parts, Input())
        assert whole is None or len(whole), name
        tracemalloc.start()
        try:
            for seed in range(ROUNDS):
                fuzzing.try_once(target, seed)
            assert tracemalloc.get_traced_memory()[1] < 64 << 20, name
        except Exception as error:
            error.add_note(f"again with: scripts/fuzz 0 {seed} {name}")
            raise
        finally:
            tracemalloc.stop()
