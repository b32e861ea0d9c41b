"""Programs from conda-forge, kept in the cache. That needs neither root nor conda."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from tectum.errors import TectumError
from tectum.files.cache import cache_folder, cached
from tectum.progress import say


def fetched(package: str, versions: str, remedy: str, *others: str) -> Path:
    """The folder of the package's programs. `remedy` says how to do without the network."""

    def fetch(prefix: Path) -> None:
        say(f"Fetching {package} from conda-forge into {prefix} (once).")
        command = [sys.executable, "-m", __name__, str(prefix), package + versions, *others]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2]
            raise TectumError(
                f"{package} could not be fetched from conda-forge ({reason}). Check the network, "
                f"or {remedy}."
            )

    return cached("tools", package, fetch) / "bin"


async def _install(wanted: list[str], prefix: Path) -> None:
    import rattler

    downloads = cache_folder() / "conda"
    records = await rattler.solve(
        ["conda-forge"],
        wanted,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, downloads / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(_install(sys.argv[2:], Path(sys.argv[1])))
    # rattler's threads may crash a Python that is shutting down, so this one skips that.
    os._exit(0)
