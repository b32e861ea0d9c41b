"""Training the video models. The other video benchmarks use them."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, Run, data_folder, tectum, work_folder

# Each model's data, and its options.
_RECIPES = {
    "sky-scene": ["sky"],
    "fixed-scene": ["fixed"],
    "sky": ["sky", "--preset", "compact"],
    "fixed": ["fixed", "--preset", "compact"],
    "moving": ["moving"],
    "stills": ["stills"],
    "fixed-neovus": ["fixed", "--preset", "neovus", "--steps", "2000"],
}


def measure() -> Iterator[Figure]:
    for name in _RECIPES:
        yield from _train(name).costs(f"training the {name} model")


def trained(name: str) -> Path:
    """The model, from an earlier run if there is one."""
    if not _path(name).exists():
        _train(name)
    return _path(name)


def _path(name: str) -> Path:
    return work_folder() / f"video-{name}.tectum"


def _train(name: str) -> Run:
    kind, *options = _RECIPES[name]
    data = data_folder() / "video" / kind / "train"
    return tectum("video", "train", data, "-o", _path(name), *options)
