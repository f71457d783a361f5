from pathlib import Path

import numba

from askwho.models.numerics.jit import cache_folder
from askwho.models.numerics.scalar import decay


def test_a_change_to_any_source_gives_a_new_cache(tmp_path):
    sources = [tmp_path / "constants.py", tmp_path / "loops.py"]
    for source in sources:
        source.write_text("A = 1")
    first = cache_folder(sources, [tmp_path])
    assert cache_folder(sources, [tmp_path]) == first
    sources[0].write_text("A = 2")
    assert cache_folder(sources, [tmp_path]) != first


def test_a_root_that_cannot_be_written_is_passed_over(tmp_path):
    (blocked := tmp_path / "a file").touch()
    assert cache_folder([], [blocked, tmp_path]).parent == tmp_path
    assert cache_folder([], [blocked]) is None


def test_numba_uses_that_cache_for_our_functions_alone():
    folder = Path(decay.stats.cache_path).parent
    assert folder.name.startswith("askwho-")
    assert str(folder) != numba.config.CACHE_DIR
