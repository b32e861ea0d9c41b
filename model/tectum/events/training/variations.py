"""Varied copies of a clip, which teach the classifier what must not matter."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from numba import njit

from tectum.events.stream import EVENT, Sensor
from tectum.events.training.corpus import EventClip

# Left for right, top for bottom, ON for OFF, played backwards, and shifted and sheared a little.
VARIATIONS = ("mirror", "flip", "invert", "reverse", "jitter")
# The scene without what is boxed, as an example of the background.
ERASE = "erase"
_ERASED_SHARE = 0.25
_MOST_SHIFT = 0.05
_MOST_SHEAR = 0.2
_MOST_COPIES = 7
# As another day would show it: from another distance, turned, and with other noise.
VIEWS = ("scale", "turn", "noise")
_SCALES = (0.42, 1.8)
_MOST_VIEW_SHIFT = 0.1
_MOST_STRETCH = 1.2
_MOST_TURN_RAD = 0.35
_MOST_NOISE_SHARE = 0.3
# Another sensor, or other light, gives more or fewer events of each polarity.
_MOST_GAIN, _MOST_IMBALANCE = 2.0, 1.25
_MOST_SWAPPED_SHARE = 0.3
_CENTRING_EVENTS = 200


def distinct_copies(variations: Sequence[str]) -> int:
    """How many varied copies are worth making."""
    return _MOST_COPIES if _are_endless(variations) else min(2 ** len(variations) - 1, _MOST_COPIES)


def _are_endless(variations: Sequence[str]) -> bool:
    return any(name in variations for name in ("jitter", *VIEWS))


def with_copies(
    clip: EventClip,
    variations: Sequence[str],
    copies: int,
    random: np.random.Generator,
    sensor: Sensor,
    background: int | None = None,
) -> Iterator[EventClip]:
    """`clip`, then `copies` that take turns through the combinations of `variations`."""
    yield clip
    if not copies:
        return
    jitter = "jitter" in variations
    switches = [name for name in variations if name not in ("jitter", ERASE, *VIEWS)]
    first = bool(switches) and not _are_endless(variations)
    combinations = random.permutation(np.arange(first, 2 ** len(switches)))
    for combination in np.resize(combinations, copies):
        on = {name for bit, name in enumerate(switches) if combination >> bit & 1}
        order = slice(None, None, -1 if "reverse" in on else 1)
        events = np.empty_like(clip.events)
        _vary(
            clip.events,
            "mirror" in on,
            "flip" in on,
            # An edge that moves back gives the other polarity.
            ("invert" in on) != ("reverse" in on),
            "reverse" in on,
            random.uniform(-1, 1, 4) * jitter,
            events,
        )
        inside, label = None if clip.inside is None else clip.inside[order], clip.label
        if any(name in VIEWS for name in variations):
            viewed = another_view(
                EventClip(events, label, 0, None, inside), variations, sensor, random
            )
            events, inside = viewed.events, viewed.inside
        erase = ERASE in variations and random.random() < _ERASED_SHARE
        if erase and inside is not None and background is not None:
            events, inside, label = events.compress(~inside), inside[~inside], background
        yield EventClip(events, label, clip.fold, None, inside)


@njit(cache=True, nogil=True)
def _vary(
    events: np.ndarray,
    mirror: bool,
    flip: bool,
    invert: bool,
    reverse: bool,
    jitter: np.ndarray,
    varied: np.ndarray,
) -> None:
    """Turns about the clip's own extent, for some sets crop each recording to its object.

    Whole rows and then whole columns move, so no two pixels merge. What leaves the sensor wraps to
    a coordinate that the filters drop.
    """
    right = bottom = 0
    for i in range(len(events)):
        right, bottom = max(right, events[i].x), max(bottom, events[i].y)
    shift_x, shift_y = jitter[0] * _MOST_SHIFT * right, jitter[1] * _MOST_SHIFT * bottom
    shear_x, shear_y = jitter[2] * _MOST_SHEAR, jitter[3] * _MOST_SHEAR
    for i in range(len(events)):
        event, copy = events[i], varied[len(events) - 1 - i if reverse else i]
        x = right - event.x if mirror else np.int64(event.x)
        y = bottom - event.y if flip else np.int64(event.y)
        x += int(np.rint(shift_x + shear_x * (y - bottom / 2)))
        y += int(np.rint(shift_y + shear_y * (x - right / 2)))
        copy.t_us = -event.t_us if reverse else event.t_us
        copy.x, copy.y, copy.p = x, y, event.p ^ invert


def another_view(
    clip: EventClip, views: Collection[str], sensor: Sensor, random: np.random.Generator
) -> EventClip:
    """At the times of `clip`'s own events, so that the engine's windows are as full."""
    linear, shift, kept = np.eye(2), np.zeros(2), np.ones(2)
    if "scale" in views:
        scale = np.exp(random.uniform(*np.log(_SCALES)))
        stretch = _MOST_STRETCH ** random.uniform(-1, 1)
        linear = np.diag([scale * stretch, scale / stretch])
        shift = _MOST_VIEW_SHIFT * random.uniform(-1, 1, 2) * sensor
        # A smaller image fires fewer events, unless it is also sharper or has more contrast.
        kept *= scale ** random.uniform(0, 2)
    if "turn" in views:
        angle = random.uniform(-1, 1) * _MOST_TURN_RAD
        linear = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]] @ linear
    noise = swapped = 0.0
    if "noise" in views:
        noise = _MOST_NOISE_SHARE * random.random() ** 2
        kept *= _MOST_GAIN ** random.uniform(-1, 1) * _MOST_IMBALANCE ** random.uniform(-1, 1, 2)
        swapped = _MOST_SWAPPED_SHARE * random.random() ** 2
    own = clip.events if clip.inside is None or not clip.inside.any() else clip.events[clip.inside]
    centre = np.array([np.median(own[axis][:: len(own) // _CENTRING_EVENTS + 1]) for axis in "xy"])
    matrix = np.column_stack([linear, centre + shift - linear @ centre])
    events, sources = np.empty(len(clip.events), EVENT), np.empty(len(clip.events), np.int64)
    _redraw(
        clip.events, matrix, kept, noise, swapped, *sensor, random.integers(2**62), events, sources
    )
    inside = None if clip.inside is None else clip.inside[sources] & (sources >= 0)
    return EventClip(events, clip.label, clip.fold, None, inside)


@njit(cache=True, nogil=True)
def _redraw(
    events: np.ndarray,
    matrix: np.ndarray,
    kept: np.ndarray,
    noise: float,
    swapped: float,
    width: int,
    height: int,
    state: int,
    drawn: np.ndarray,
    sources: np.ndarray,
) -> None:
    """Plays `events` through the affine `matrix`, again and again, until `drawn` is full.

    `kept` is how often an event of each polarity fires, on average. `noise` and `swapped` are the
    shares that are random and that change polarity. A noise event's source is -1.
    """
    i = count = 0
    owed = kept[events[0].p & 1]
    while count < len(drawn):
        # One step of a linear congruential generator gives all five draws.
        state = state * 6364136223846793005 + 1442695040888963407
        u, v = (state >> 54 & 1023) / 1024, (state >> 44 & 1023) / 1024
        is_noise, chance = (state >> 34 & 1023) < noise * 1024, (state >> 24 & 1023) / 1024
        event, copy = events[i], drawn[count]
        copy.t_us = events[count].t_us
        if is_noise:
            copy.x, copy.y, copy.p, sources[count] = u * width, v * height, chance < 0.5, -1
            count += 1
            continue
        x = matrix[0, 0] * (event.x + u) + matrix[0, 1] * (event.y + v) + matrix[0, 2]
        y = matrix[1, 0] * (event.x + u) + matrix[1, 1] * (event.y + v) + matrix[1, 2]
        # What leaves the sensor takes a coordinate that the filters drop.
        copy.x, copy.y = x if 0 <= x < width else width, y if 0 <= y < height else height
        copy.p, sources[count] = event.p ^ ((state >> 14 & 1023) < swapped * 1024), i
        count += chance < owed
        owed -= 1
        if owed <= 0:
            i = i + 1 if i + 1 < len(events) else 0
            owed = kept[events[i].p & 1]
