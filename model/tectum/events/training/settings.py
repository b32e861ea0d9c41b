"""Settings that a user pins, so that training leaves them alone."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from tectum.errors import TectumError
from tectum.events.params import EventParams

Settings = Mapping[str, Any]

_ENGINE = {field.name: field.default for field in fields(EventParams)} | {"crop": (0, 0, 64, 64)}


def engine_examples(*names: str) -> dict[str, Any]:
    return {name: _ENGINE[name] for name in names}


def engine_part(settings: Settings) -> dict[str, Any]:
    """Those of `settings` that are fields of `EventParams`."""
    return {name: value for name, value in settings.items() if name in _ENGINE}


def read_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """From texts such as `subsample=1`, `cells=3,3`, `polarity=true` and `kernel=linear`."""
    settings = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise TectumError(f"--set {assignment} gives no value. Write it as in --set trees=2.")
        values = tuple(_value(part) for part in text.lower().split(",") if part.strip())
        settings[name.strip().replace("-", "_")] = values[0] if len(values) == 1 else values
    return settings


def check_settings(settings: Settings, examples: Settings, preset: str) -> dict[str, Any]:
    """Refuse a name that `examples` lacks, and a value that is not of its example's kind."""
    checked = {}
    for name, value in settings.items():
        if name not in examples:
            raise TectumError(
                f"Preset {preset} has no setting {name!r}. It has {', '.join(sorted(examples))}."
            )
        example = examples[name]
        if isinstance(example, tuple):
            value = tuple(value) if isinstance(value, list | tuple) else (value,)
        if not _alike(value, example):
            shown = ",".join(map(str, example)) if isinstance(example, tuple) else example
            raise TectumError(f"{name} can't be {value!r}. Write it as in {name}={shown}.")
        checked[name] = value
    return checked


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text.strip()


def _alike(value: Any, example: Any) -> bool:
    if isinstance(example, tuple):
        any_length = isinstance(example[0], str)
        same = all(_alike(part, example[0]) for part in value)
        return same and (any_length or len(value) == len(example))
    if isinstance(example, float):
        return type(value) in (int, float) and 0 < value < float("inf")
    return type(value) is type(example)
