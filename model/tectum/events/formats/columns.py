"""Events that come as four columns of numbers: text, `.npy`, HDF5 and arrays in memory."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats.source import OFF_SENSOR, is_disordered
from tectum.events.stream import MAX_SIDE, make_events
from tectum.progress import say_once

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
_NS_SINCE_1970 = (1e18, 2.5e18)
_MAX_US = 1 << 62


class TimeUnit(NamedTuple):
    name: str
    is_guess: bool


def role_of(name: str) -> str | None:
    """Which of t, x, y and p a column holds, by the first word of its name but `events`."""
    word = re.split(r"[^a-z]+", re.sub(r"^(events?|evs?)_", "", name.lower().strip()))[0]
    return next((role for role, names in NAMES.items() if word in names), None)


def unit_of(name: str) -> str | None:
    """The unit that ends a name such as `t_us` or `Time [ms]`."""
    for unit, words in _UNIT_WORDS.items():
        if re.search(rf"(^|[-\s_.,:/(\[{{<])({words})\W*$", name.lower()):
            return unit
    return None


def check_unit_is_legible(name: str, origin: object) -> None:
    """Refuse the name of a column of times if it gives a unit, and that is not known."""
    if "\N{REPLACEMENT CHARACTER}" in name:
        fault = "is not UTF-8 text. Save the table as CSV in UTF-8, or"
    elif unit_of(name) is None and re.search(r"[(\[].*\w|\?", name):
        fault = "gives no unit that Tectum knows. Correct it, or"
    else:
        return
    raise TectumError(f"{origin}: the header {name!r:.60} {fault} add --time-unit s, ms, us or ns.")


def named_roles(names: Sequence[str]) -> dict[str, int]:
    """The position of each of t, x, y and p that one of `names` stands for."""
    roles = {}
    for role in NAMES:
        found = [index for index, name in enumerate(names) if role_of(name) == role]
        found = [index for index in found if names[index].lower() in NAMES[role]] or found
        if len(found) == 1:
            roles[role] = found[0]
    return roles


def find_roles(
    names: Sequence[str], count: int, order: str | None, origin: object
) -> tuple[dict[str, int], bool]:
    """The position of t, x, y and p among `count` columns, and whether that is only a guess."""
    named = named_roles(names)
    given = {role: order.index(role) for role in NAMES} if order else None
    if len(named) == len(NAMES):
        if given not in (None, named):
            say_once(f"{origin} names its columns, so --columns is not used.")
        return named, False
    guess = {role: index for index, role in enumerate(NAMES)}
    if not order and not (count == len(guess) and named.items() <= guess.items()) and names:
        missing = " or ".join(role for role in NAMES if role not in named)
        raise TectumError(
            f"{origin} has the columns {', '.join(names):.200}, of which no single one is "
            f"{missing}. Correct the names, or give the order with --columns, as in --columns xytp."
        )
    if count < len(order or guess) or (count > len(guess) and not order):
        raise TectumError(
            f"{origin} has {count} columns, but {order or 'txyp'} makes {len(order or guess)}. "
            "Give the order of t, x, y and p with --columns, with _ for a column to skip."
        )
    return given or guess, given is None


def check_guessed_order(first: Mapping[str, np.ndarray], origin: object) -> None:
    """Refuse the first rows of nameless columns if they don't look like t x y p."""
    falls = {role: np.count_nonzero(first[role][1:] < first[role][:-1]) for role in NAMES}
    if not falls["t"] and max(first[role].max(initial=0) for role in "xy") < MAX_SIDE:
        return
    # No pixel or polarity keeps rising while the time falls or stands still.
    rising = [role for role in "xyp" if not falls[role] and len(np.unique(first[role])) > 2]
    is_outrun = rising and falls["t"] and first[rising[0]].max() / 2 > first["t"].max()
    is_far = len(first["t"]) and max(np.median(first[role]) for role in "xy") >= MAX_SIDE
    if is_disordered(first["t"]) or is_outrun or (is_far and rising):
        order = {"x": "ptxy", "y": "xytp", "p": "xypt"}[rising[-1]] if rising else "xytp"
        raise TectumError(
            f"{origin} does not name its columns, and the first does not behave like a time. "
            f"Give the order with --columns, such as --columns {order}."
        )


def find_unit(
    stated: str | None, given: str | None, t: np.ndarray, has_point: bool, origin: object
) -> TimeUnit:
    """The file's unit, or else the user's, or else the one that the first times `t` suggest.

    Whole numbers are microseconds, and decimals are seconds.
    """
    if stated and given not in (None, stated):
        say_once(f"{origin} gives its times in {stated}, so --time-unit is not used.")
    if unit := stated or given:
        return TimeUnit(unit, False)
    t = t[np.isfinite(t)].astype(float)
    largest, is_whole = np.abs(t).max(initial=0), bool((t == np.rint(t)).all())
    if _NS_SINCE_1970[0] < largest < _NS_SINCE_1970[1]:
        doubt = "look like nanoseconds since 1970"
    elif is_whole and has_point and largest:
        doubt = "are whole numbers written as decimals, and so may be seconds or microseconds"
    elif not is_whole and largest > _MAX_SECONDS:
        doubt = "have decimals, but are too large for seconds"
    else:
        return TimeUnit("s" if has_point or not is_whole else "us", True)
    raise TectumError(
        f"{origin}: times such as {largest} {doubt}. Say which with --time-unit s, ms, us or ns."
    )


def to_events(
    columns: Mapping[str, np.ndarray], unit: TimeUnit, place: Callable[[int], str]
) -> np.ndarray:
    """Check t, x, y and p, and make events of them. `place` words where a row is."""

    def require(role: str, is_good: np.ndarray, rule: str) -> None:
        if not is_good.all():
            row = int(np.argmin(is_good))
            raise TectumError(f"{place(row)}: {role} is {columns[role][row]}, but {rule}.")

    t, p = columns["t"], columns["p"]
    limit = _MAX_US / max(1, US_PER_UNIT[unit.name])
    if len(t) and not -limit < float(t.min()) <= float(t.max()) < limit:
        is_good = np.abs(t.astype(float)) < limit
        require("t", is_good, f"a time in {unit.name} must be under {limit:.1e}. See --time-unit")
    if unit == TimeUnit("us", is_guess=True) and t.dtype.kind == "f":
        require("t", t == np.rint(t), "the first times are whole microseconds. See --time-unit")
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
    return make_events(_microseconds(t, unit.name), pixel["x"], pixel["y"], p > 0)


def _microseconds(t: np.ndarray, unit: str) -> np.ndarray:
    if t.dtype.kind != "f":
        t = t.astype(np.int64, copy=False)
        return (t + 500) // 1000 if unit == "ns" else t * int(US_PER_UNIT[unit])
    return np.rint(t.astype(float, copy=False) * US_PER_UNIT[unit]).astype(np.int64)
