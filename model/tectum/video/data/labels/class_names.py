"""Lists of class names, for label formats that hold only numbers."""

from pathlib import Path
from typing import Any

from tectum.errors import TectumError
from tectum.files.text import read_text


def read_class_names(path: Path) -> list[str]:
    """A name a line, or the `names` of a YOLO data set's YAML file."""
    if path.suffix not in (".yaml", ".yml"):
        return [line.strip() for line in read_text(path).rstrip().splitlines()]
    try:
        names = read_yaml(path)["names"]
        if isinstance(names, dict):
            names = [names[str(number)] for number in range(len(names))]
    except KeyError as error:
        raise TectumError(f"{path} has no `names` numbered from 0. Add them.") from error
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise TectumError(f"{path}: `names` must be a list of class names.")
    return names


def read_yaml(path: Path) -> dict[str, Any]:
    import yaml

    try:
        # The base loader keeps a class called "no" or "007" as text.
        return dict(yaml.load(read_text(path), yaml.BaseLoader))
    except (yaml.YAMLError, TypeError, ValueError, RecursionError) as error:
        raise TectumError(f"{path} is not YAML with the `names` of classes. Correct it.") from error
