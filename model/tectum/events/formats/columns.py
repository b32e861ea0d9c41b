"""Events that come as four columns of numbers: text, `.npy`, HDF5 and arrays in memory."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats.source import OFF_SENSOR, is_disordered
from tectum.events.stream import make_events

US_PER_UNIT = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
NAMES = {
    "t": ("t", "ts", "time", "times", "timestamp", "timestamps"),
    "x": ("x", "xs"),
    "y": ("y", "ys"),
    "p": ("p", "ps", "pol", "polarity", "polarities", "on"),
}
_UNIT_WORDS = {
    "s": "s|sec|secs|seconds?",
    "ms": "ms|msec|millis|milliseconds?",
    "us": "[uµμ]s|usec|micros|microseconds?",
    "ns": "ns|nsec|nanos|nanoseconds?",
}
# Seconds since 1970 stay below this, and microseconds since 1970 are above it.
_MAX_SECONDS = 1e10
_MAX_US = 1 << 62


def role_of(name: str) -> str | None:
    """Which of t, x, y and p a column holds, by the first word of its name."""
    word = re.match(
        r"\W*([a-z]*)", name.lower().replace("time stamp", "t").replace("time_s", "t_s")
    )
    return next((role for role, names in NAMES.items() if word and word[1] in names), None)


def unit_of(name: str) -> str | None:
    """The unit that ends a name such as `t_us` or `Time [ms]`."""
    for unit, words in _UNIT_WORDS.items():
        if re.search(rf"(^|[\W_])({words})\W*$", name.lower()):
            return unit
    return None


def named_roles(names: Sequence[str], origin: object) -> dict[str, int]:
    """The position of each of t, x, y and p that `names` has."""
    roles = {}
    for role in NAMES:
        found = [index for index, name in enumerate(names) if role_of(name) == role]
        found = [index for index in found if names[index].lower() in NAMES[role]] or found
        if len(found) > 1:
            raise TectumError(
                f"{origin}: both {names[found[0]]!r} and {names[found[1]]!r} could be {role}. "
                "Rename one, or give the order with --columns."
            )
        if found:
            roles[role] = found[0]
    return roles


def ordered_roles(columns: str | None, count: int, origin: object) -> dict[str, int]:
    """The position of each of t, x, y and p among `count` columns that have no names."""
    order = columns or "txyp"
    if count < len(order) or (count > len(order) and not columns):
        raise TectumError(
            f"{origin} has {count} columns, where {' '.join(order)} makes {len(order)}. Events need "
            "t, x, y and p. Give their order with --columns, with _ for a column to skip."
        )
    return {role: order.index(role) for role in NAMES}


def check_guessed_order(first: Mapping[str, np.ndarray], origin: object) -> None:
    """Refuse the first rows of nameless columns if they don't look like t x y p."""
    t = first["t"]
    falls = {role: np.count_nonzero(first[role][1:] < first[role][:-1]) for role in NAMES}
    rising = [role for role in "xyp" if not falls[role] and len(np.unique(first[role])) > 2]
    if is_disordered(t) or (falls["t"] and rising and first[rising[0]].max() > t.max()):
        guess = {"x": "ptxy", "y": "xytp", "p": "xypt"}[rising[0]] if rising else "xytp"
        raise TectumError(
            f"{origin} does not name its columns, and the first can't be the time, since it keeps "
            f"falling. Give the order with --columns, such as --columns {guess}."
        )


def guess_unit(t: np.ndarray, has_point: bool, origin: object) -> str:
    """Whole numbers are microseconds and decimals are seconds. `t` are the first times."""
    if not has_point:
        return "us"
    is_whole = bool((t == np.rint(t)).all())
    if (is_whole and t.any()) or np.abs(t).max(initial=0) > _MAX_SECONDS:
        raise TectumError(
            f"{origin}: times such as {float(t[-1])} are written as decimals, which means seconds, "
            "but they look like a smaller unit. Say which with --time-unit s, ms or us."
        )
    return "s"


def to_events(
    columns: Mapping[str, np.ndarray], unit: str, place: Callable[[int], str]
) -> np.ndarray:
    """Check t, x, y and p, and make events of them. `place` words where a row is."""

    def require(role: str, is_good: np.ndarray, rule: str) -> None:
        if not is_good.all():
            row = int(np.argmin(is_good))
            raise TectumError(f"{place(row)}: {role} is {columns[role][row]}, but {rule}.")

    for role, values in columns.items():
        if values.dtype.kind not in "biuf" or values.ndim != 1:
            raise TectumError(f"{place(0)}: {role} must be one number an event.")
    t, p = columns["t"], columns["p"]
    limit = _MAX_US / max(1, US_PER_UNIT[unit])
    if len(t) and not -limit < float(t.min()) <= float(t.max()) < limit:
        is_good = np.abs(t.astype(float)) < limit
        require("t", is_good, f"a time in {unit} must be under {limit:.1e}. See --time-unit")
    require(
        "p",
        (p == 1) | (p == 0) | (p == -1),
        "a polarity is 1 for ON, and 0 or -1 for OFF. If the columns are in another order, give "
        "it with --columns",
    )
    pixel = {}
    for role in "xy":
        values = pixel[role] = columns[role]
        if values.dtype.kind == "f":
            is_good = np.isfinite(values) & (values == np.rint(values))
            require(role, is_good, "a pixel is a whole number. Round it, or see --columns")
        if len(values) and (values.min() < 0 or float(values.max()) > OFF_SENSOR):
            values = values.astype(float)
            pixel[role] = np.where((values < 0) | (values > OFF_SENSOR), OFF_SENSOR, values)
    return make_events(_microseconds(t, unit), pixel["x"], pixel["y"], p > 0)


def _microseconds(t: np.ndarray, unit: str) -> np.ndarray:
    if t.dtype.kind != "f":
        t = t.astype(np.int64, copy=False)
        return (t + 500) // 1000 if unit == "ns" else t * int(US_PER_UNIT[unit])
    return np.rint(t.astype(float, copy=False) * US_PER_UNIT[unit]).astype(np.int64)
