"""The user's cache of fetched tools and compiled simulators, safe under concurrent processes."""

import fcntl
import hashlib
import importlib.util
import os
import shutil
from collections.abc import Callable
from pathlib import Path


def cache_folder() -> Path:
    """`TECTUM_CACHE`, or `tectum` in the user's cache. It can be deleted at any quiet time."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("TECTUM_CACHE") or home / "tectum").expanduser().resolve()


def digest(*parts: str | bytes) -> str:
    whole = hashlib.sha256()
    for part in parts:
        whole.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return whole.hexdigest()[:24]


def source_digest(*packages: str) -> str:
    """Changes whenever the Python source of these top-level packages does."""
    files = []
    for package in packages:
        spec = importlib.util.find_spec(package)
        assert spec and spec.origin, package
        files += sorted(Path(spec.origin).parent.rglob("*.py"))
    return digest(*(file.read_bytes() for file in files))


def cached(kind: str, key: str, fill: Callable[[Path], object]) -> Path:
    """The folder for `key`, which `fill` fills unless some process already has.

    It is filled in place, because installed tools remember their own path. A marker tells a
    finished folder from an interrupted one.
    """
    folder = cache_folder() / kind / key
    finished = folder / ".finished"
    if finished.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{key}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            finished.touch()
    return folder
