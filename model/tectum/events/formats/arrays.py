"""Events in a NumPy array: structured, as faery and tonic make them, or a row an event."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats import columns
from tectum.events.formats.source import Hints

_SAMPLE_ROWS = 1 << 16


class ArrayLayout(NamedTuple):
    """The field or the column of each of t, x, y and p, and the unit of t."""

    keys: Mapping[str, Any]
    unit: str

    @classmethod
    def of(cls, array: Any, hints: Hints, origin: object) -> "ArrayLayout":
        """`array` is a NumPy array or an HDF5 data set."""
        names, unit = array.dtype.names, hints.time_unit
        keys: dict[str, Any]
        if names and array.ndim == 1:
            roles = columns.named_roles(names, origin) if not hints.columns else {}
            if len(roles) < 4 and not hints.columns:
                raise TectumError(
                    f"{origin} has the fields {', '.join(names):.200}, and events need t, x, y and "
                    "p. Rename them, or give their order with --columns."
                )
            roles = roles or columns.ordered_roles(hints.columns, len(names), origin)
            keys = {role: names[index] for role, index in roles.items()}
            unit = unit or columns.unit_of(keys["t"])
        elif array.ndim == 2 and array.dtype.kind in "iuf":
            roles = columns.ordered_roles(hints.columns, array.shape[1], origin)
            keys = {role: np.s_[:, index] for role, index in roles.items()}
        else:
            raise TectumError(
                f"{origin} is an array of {array.dtype} with the shape {array.shape}. Events are a "
                "structured array with t, x, y and p, or have the shape (events, 4)."
            )
        rows = array[:_SAMPLE_ROWS]
        first = {role: rows[key] for role, key in keys.items()}
        if not names and not hints.columns:
            columns.check_guessed_order(first, origin)
        return cls(keys, unit or unit_by_type(first["t"], origin))

    def events(self, rows: np.ndarray, start: int, origin: object) -> np.ndarray:
        found = {role: rows[key] for role, key in self.keys.items()}
        return columns.to_events(found, self.unit, lambda row: f"{origin}, event {start + row}")


def unit_by_type(t: np.ndarray, origin: object) -> str:
    """An array of floats holds whole numbers as floats too, so its values must tell."""
    return columns.guess_unit(t, t.dtype.kind == "f" and bool((t != np.rint(t)).any()), origin)
