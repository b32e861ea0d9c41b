import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tectum.cache import cached, digest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TECTUM_CACHE", str(tmp_path))


def test_rivals_fill_a_folder_once_and_all_see_it_whole(tmp_path):
    fills = []

    def fill(folder):
        fills.append(folder)
        time.sleep(0.1)
        (folder / "file").write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(lambda _: (cached("a", "b", fill) / "file").read_text(), range(4)))
    assert seen == ["whole"] * 4
    assert fills == [tmp_path / "a" / "b"]


def test_an_interrupted_fill_starts_again_from_nothing():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("a", "b", interrupted)
    folder = cached("a", "b", lambda folder: (folder / "whole").touch())
    assert [file.name for file in folder.glob("[a-z]*")] == ["whole"]


def test_a_digest_tells_where_parts_end():
    assert digest("ab", "c") != digest("a", "bc")
