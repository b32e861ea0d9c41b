"""The user's cache of fetched tools and compiled simulators, safe under concurrent processes."""

import atexit
import fcntl
import functools
import hashlib
import importlib.util
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def cache_folder() -> Path:
    """`TECTUM_CACHE`, or `tectum` in the user's cache. It can be deleted at any quiet time."""
    if chosen := os.environ.get("TECTUM_CACHE"):
        return Path(chosen).expanduser().resolve()
    return _users_cache() / "tectum" if _is_writable(_users_cache()) else _temporary_cache()


def redirect_library_caches() -> None:
    """Where the user's cache is read-only, as in many containers, send libraries to ours.

    Numba would otherwise refuse to start from a read-only install, and the others to run at all.
    """
    if _is_writable(_users_cache()):
        return
    for variable in ("NUMBA_CACHE_DIR", "YOWASP_CACHE_DIR", "MPLCONFIGDIR"):
        os.environ.setdefault(variable, str(cache_folder() / variable.lower()))
    if numba := sys.modules.get("numba"):
        numba.core.config.reload_config()


def _users_cache() -> Path:
    home = os.path.expanduser("~")  # noqa: PTH111  (`Path.home` fails for a user who has none)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path(home, ".cache"))


def _is_writable(folder: Path) -> bool:
    """Or can be made."""
    nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
    return folder.is_absolute() and nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


@functools.cache
def _temporary_cache() -> Path:
    """Code is loaded from a cache, so it must be one that no other user can write to."""
    folder = Path(tempfile.gettempdir(), f"tectum-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    found = folder.lstat()
    if found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o077:
        return folder
    folder = Path(tempfile.mkdtemp(prefix="tectum-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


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
