"""The files that Matplotlib figures go to."""

from pathlib import Path
from typing import Any

from tectum.errors import TectumError
from tectum.files.output import atomic_file

SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")


def check_plot_name(path: str | Path, suffixes: tuple[str, ...] = SUFFIXES) -> None:
    """Call it before the work that the plot shows."""
    if Path(path).suffix.lower() not in suffixes:
        raise TectumError(f"{path}: the name must end in one of {', '.join(suffixes)}.")


def save_plot(figure: Any, path: str | Path) -> None:
    check_plot_name(path)
    with atomic_file(path) as temporary:
        figure.savefig(temporary, dpi=110)
