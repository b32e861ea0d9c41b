"""Events in a NumPy array: structured, as faery and tonic make them, or a row an event."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats import columns
from tectum.events.formats.source import Hints

SAMPLE_ROWS = 1 << 12


class ArrayLayout(NamedTuple):
    """The field or the column of each of t, x, y and p, and the unit of t."""

    keys: Mapping[str, Any]
    unit: columns.TimeUnit

    @classmethod
    def of(cls, array: Any, hints: Hints, origin: object) -> ArrayLayout:
        """`array` is a NumPy array or an HDF5 data set."""
        names = array.dtype.names or ()
        if array.ndim != (1 if names else 2):
            raise TectumError(
                f"{origin} is an array of the shape {array.shape}. Events are a structured array "
                "with t, x, y and p, or have the shape (events, 4)."
            )
        count = len(names) if names else array.shape[1]
        roles, is_guess = columns.find_roles(names, count, hints.columns, origin)
        keys = {role: names[index] if names else np.s_[:, index] for role, index in roles.items()}
        rows = array[:SAMPLE_ROWS]
        first = {role: rows[key] for role, key in keys.items()}
        check_types(first, origin)
        if is_guess:
            columns.check_guessed_order(first, origin)
        stated = columns.unit_of(names[roles["t"]]) if names else None
        return cls(keys, columns.find_unit(stated, hints.time_unit, first["t"], False, origin))

    @classmethod
    def of_columns(
        cls, first: Mapping[str, Any], t_name: str, hints: Hints, origin: object
    ) -> ArrayLayout:
        """`first` has the start of each of four arrays, by its role."""
        check_types(first, origin)
        unit = columns.find_unit(
            columns.unit_of(t_name), hints.time_unit, first["t"], False, origin
        )
        return cls({role: role for role in first}, unit)

    def events(self, rows: Any, start: int, origin: object) -> np.ndarray:
        found = {role: rows[key] for role, key in self.keys.items()}
        return columns.to_events(found, self.unit, lambda row: f"{origin}, event {start + row}")


def check_types(found: Mapping[str, Any], origin: object) -> None:
    for role, values in found.items():
        if values.dtype.kind not in "biuf" or values.ndim != 1:
            raise TectumError(f"{origin}: {role} must be one number an event, not {values.dtype}.")
