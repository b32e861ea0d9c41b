"""The random pool of RECT patches that codebooks and trees are learnt from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.events.answers import Fate
from tectum.events.params import EventParams
from tectum.events.stages.count_matrix import CountMatrix
from tectum.events.stages.filters import Filters
from tectum.events.training.corpus import EventClip
from tectum.integers import divide_up
from tectum.parallel import spread

_FEWEST_PATCHES = 16
_JOBS = 16


class NothingKept(TectumError):
    """The filters leave too few events to learn from."""


class Pool(NamedTuple):
    """`counts` is by patch, plane, row and column. Clutter has the label after the last class."""

    counts: np.ndarray
    labels: np.ndarray


def draw_patches(
    clips: Sequence[EventClip],
    params: EventParams,
    mask: np.ndarray | None,
    side: int,
    size: int,
    seed: int,
    *,
    boxed: bool = False,
) -> Pool:
    """About `size` patches in random order, equally many from each clip.

    If `boxed`, most come from inside boxes, so that most words describe objects and not clutter.
    """
    each = divide_up(size, len(clips))
    jobs = [(clips[i::_JOBS], params, mask, side, each, boxed, seed, i) for i in range(_JOBS)]
    pools = [pool for batch in spread(_draw, jobs, local=True) for pool in batch]
    if sum(len(pool.labels) for pool in pools) < _FEWEST_PATCHES:
        raise NothingKept(
            "Hardly any events pass the crop and the noise filters, so there is nothing to learn "
            "from. Check the recordings with `tectum events info`, and see --time-unit."
        )
    counts, labels = map(np.concatenate, zip(*pools, strict=True))
    order = np.random.default_rng(seed).permutation(len(labels))
    return Pool(counts[order], labels[order])


def _draw(
    clips: Iterable[EventClip],
    params: EventParams,
    mask: np.ndarray | None,
    side: int,
    each: int,
    boxed: bool,
    seed: int,
    batch: int,
) -> list[Pool]:
    random, pools = np.random.default_rng((seed, batch)), []
    for clip in clips:
        fates, kept = Filters(params, mask)(clip.events)
        labels, groups = np.full(len(kept), clip.label), [(np.arange(len(kept)), each)]
        if boxed and clip.inside is not None:
            inside = clip.inside[fates == Fate.KEPT]
            labels[~inside] = params.classes
            groups = [(np.flatnonzero(inside), each), (np.flatnonzero(~inside), each // 3 + 1)]
        drawn = [random.choice(own, min(count, len(own)), replace=False) for own, count in groups]
        chosen = np.sort(np.concatenate(drawn))
        pools.append(Pool(CountMatrix(params).patches(kept, chosen, side), labels[chosen]))
    return pools
