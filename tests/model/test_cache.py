import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tectum
from tectum.files.cache import cached, digest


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


def test_a_read_only_install_runs_with_a_read_only_home(tmp_path):
    """Nothing can be made inside a file, even by root, so files stand for read-only folders."""
    shutil.copytree(
        Path(tectum.__file__).parent, tmp_path / "tectum", ignore=lambda *_: ["__pycache__"]
    )
    for folder in [tmp_path, *filter(Path.is_dir, tmp_path.rglob("*"))]:
        (folder / "__pycache__").touch()
    (tmp_path / "tmp").mkdir()
    environment = {"HOME": str(tmp_path / "__pycache__"), "TMPDIR": str(tmp_path / "tmp")}
    program = "import tectum.events.stages.windows, tectum.files.cache as c\n"
    program += "print(c.cached('a', 'b', id))"
    made = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, text=True
    )
    assert Path(made).parents[1] == tmp_path / "tmp" / f"tectum-{os.getuid()}"
