"""Programs from conda-forge, kept in the cache. That needs neither root nor conda."""

import asyncio
from pathlib import Path

from tectum.errors import TectumError
from tectum.files.cache import cache_folder, cached
from tectum.progress import say


def fetched(package: str, versions: str, remedy: str, *others: str) -> Path:
    """The folder of the package's programs. `remedy` says how to do without the network."""

    def fetch(prefix: Path) -> None:
        say(f"Fetching {package} from conda-forge into {prefix} (once).")
        try:
            asyncio.run(_install([package + versions, *others], prefix))
        except Exception as error:  # rattler's errors have no common base
            raise TectumError(
                f"{package} could not be fetched from conda-forge ({error}). Check the network, "
                f"or {remedy}."
            ) from error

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
