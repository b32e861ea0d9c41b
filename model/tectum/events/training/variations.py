"""Varied copies of a clip, which teach the classifier what must not matter."""

from collections.abc import Iterator, Sequence

import numpy as np
from numba import njit

from tectum.events.training.corpus import EventClip

# Left for right, top for bottom, ON for OFF, played backwards, and shifted and sheared a little.
VARIATIONS = ("mirror", "flip", "invert", "reverse", "jitter")
# The scene without what is boxed, as an example of the background.
ERASE = "erase"
_ERASED_SHARE = 0.25
_MOST_SHIFT = 0.05
_MOST_SHEAR = 0.2
_MOST_COPIES = 7


def distinct_copies(variations: Sequence[str]) -> int:
    """How many varied copies are worth making."""
    return _MOST_COPIES if "jitter" in variations else min(2 ** len(variations) - 1, _MOST_COPIES)


def with_copies(
    clip: EventClip,
    variations: Sequence[str],
    copies: int,
    random: np.random.Generator,
    background: int | None = None,
) -> Iterator[EventClip]:
    """`clip`, then `copies` that take turns through the combinations of `variations`."""
    yield clip
    if not copies:
        return
    jitter = "jitter" in variations
    switches = [name for name in variations if name not in ("jitter", ERASE)]
    combinations = random.permutation(np.arange(bool(switches) and not jitter, 2 ** len(switches)))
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
