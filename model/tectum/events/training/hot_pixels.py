"""Learning which pixels fire by themselves."""

from collections.abc import Sequence

import numpy as np

from tectum.events.data.samples import between
from tectum.events.data.summary import Activity
from tectum.events.params import EventParams
from tectum.events.training.corpus import Corpus, Take
from tectum.parallel import in_groups, spread

# A pixel may be hot in only some recordings, so each group of them is judged alone.
_GROUPS = 8


def find_hot_pixels(corpus: Corpus) -> np.ndarray:
    """Their x and y on the sensor."""
    groups = [(group,) for group in in_groups(corpus.takes, _GROUPS)]
    found = spread(_hot_in, groups, "Looking for hot pixels")
    return np.unique(np.concatenate(list(found)), axis=0)


def field_mask(hot: np.ndarray, params: EventParams) -> np.ndarray | None:
    """The field's pixels that hold a hot one, if `params` has a mask."""
    if not params.hot_pixel_mask:
        return None
    moved = hot - params.view[:2]
    x, y = moved[((moved >= 0) & (moved < params.view[2:])).all(axis=1)].T // params.downscale
    mask = np.zeros(params.field[::-1], np.bool_)
    mask[y, x] = True
    return mask


def _hot_in(takes: Sequence[Take]) -> np.ndarray:
    activity = Activity()
    for take in takes:
        for events in between(take.source, 0, take.events):
            activity.add(events)
    return activity.hot_pixels()
