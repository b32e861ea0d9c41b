"""Growing the trees of one design of preset `default`, and validating it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tectum.events.params import EventParams
from tectum.events.stages.count_matrix import Forest
from tectum.events.training import linear_svm, patch_tree
from tectum.events.training.corpus import Corpus, EventClip
from tectum.events.training.histograms import FrontEnd, Histograms, describe_clips
from tectum.events.training.hot_pixels import field_mask
from tectum.events.training.linear_svm import Validation
from tectum.events.training.patches import NothingKept, draw_patches
from tectum.events.training.variations import VIEWS, distinct_copies, with_copies
from tectum.integers import divide_up

_PATCHES = 120_000
_LABELLED_PATCHES = 300_000
_TRIAL_EVENTS = 30_000_000
_MOST_TRIAL_COPIES = 3
_VIEWED_CLIPS = 150
_HARD_SHARE = 0.25
_FEWEST_HARD = 20
# An SVM this soft does not learn its clips by heart, so its margins tell which are hard.
_SOFT_COST = 0.3

Trees = tuple[np.ndarray, ...]


class Recipe(NamedTuple):
    """A `boosted` tree parts the classes of the clips that the trees before it find hard."""

    params: EventParams
    variations: tuple[str, ...]
    svm_cost: float
    boosted: bool

    @property
    def whiten(self) -> float:
        return 0.25 if self.params.square_root else 1

    @property
    def copied(self) -> tuple[str, ...]:
        """The variations that need copies of the clips. Tied weights see to the other."""
        return tuple(name for name in self.variations if name != "invert")

    @property
    def views(self) -> tuple[str, ...]:
        return tuple(name for name in self.variations if name in VIEWS)


@dataclass(frozen=True)
class Bench:
    """What every trial shares. `corpus` is held in memory."""

    corpus: Corpus
    hot: np.ndarray
    seed: int

    @property
    def supervised(self) -> bool:
        """Whether every tree learns from labels."""
        return self.corpus.boxed or self.corpus.continuous

    @property
    def validated_folds(self) -> list[int]:
        """Growing `supervised` trees for each fold is too slow."""
        folds = self.corpus.folds
        return [] if len(folds) < 2 else folds[-1:] if self.supervised else folds

    def grow(self, recipe: Recipe, without_fold: int | None = None) -> tuple[Trees, FrontEnd]:
        clips = [clip for clip in self.corpus if clip.fold != without_fold]
        count = 1 if recipe.boosted else recipe.params.trees
        trees = self._trees(recipe, clips, count, self.supervised, self.seed)
        while len(trees) < recipe.params.trees:
            hard = self._hard(recipe, trees, without_fold)
            trees += self._trees(recipe, hard, 1, True, self.seed + len(trees))
        return trees, self._front(recipe, trees)

    def trial(self, recipe: Recipe) -> Validation:
        """Trees that learn from labels never see the fold that judges them."""
        try:
            return self._in_other_views(recipe) if recipe.views else self._across_folds(recipe)
        except NothingKept:
            return Validation(1, 0)

    def _across_folds(self, recipe: Recipe) -> Validation:
        learns, rows, margins = recipe.boosted or self.supervised, None, []
        for fold in self.validated_folds:
            if learns or rows is None:
                rows = self._rows(
                    self.corpus, recipe, self.grow(recipe, fold if learns else None)[1]
                )
            settings = recipe.params.classes, recipe.svm_cost, self.seed, fold, recipe.whiten
            margins.append(linear_svm.held_out_margins(rows, *settings))
        return Validation.of(margins)

    def _in_other_views(self, recipe: Recipe) -> Validation:
        """Windows of one scene are so alike that every design gets them right. Views tell more."""
        *others, last = self.corpus.folds
        front = self.grow(recipe, last)[1]
        rows = self._rows(self.corpus.only(others), recipe, front)
        weights = linear_svm.fit_svm(
            rows, recipe.params.classes, recipe.svm_cost, self.seed, whiten=recipe.whiten
        )
        # The same views judge every design, whatever else it varies.
        rows = self._rows(self.corpus.only([last]), recipe._replace(variations=recipe.views), front)
        margins = linear_svm.margins(rows, weights, np.arange(len(rows.labels)))
        return Validation(Validation.of([margins]).loss, float(np.mean(margins[rows.original] > 0)))

    def _rows(self, corpus: Corpus, recipe: Recipe, front: FrontEnd) -> Histograms:
        affordable = max(_TRIAL_EVENTS // self.corpus.events - 1, 1)
        copies = min(distinct_copies(recipe.copied), affordable, _MOST_TRIAL_COPIES)
        return describe_clips(corpus, front, front.columns, recipe.copied, copies, self.seed)

    def _front(self, recipe: Recipe, trees: Trees) -> FrontEnd:
        params = replace(recipe.params, trees=len(trees), votes=1)
        tied = params.polarity and "invert" in recipe.variations
        mask, forest = field_mask(self.hot, params), Forest.of(trees, params)
        return FrontEnd(params, mask, forest, tied, pyramid=params.cells != (1, 1))

    def _trees(
        self, recipe: Recipe, clips: list[EventClip], count: int, supervised: bool, seed: int
    ) -> Trees:
        params, boxed = replace(recipe.params, trees=count, votes=1), self.corpus.boxed
        size, mask = _LABELLED_PATCHES if supervised else _PATCHES, field_mask(self.hot, params)
        if recipe.views:
            how = recipe.copied, _MOST_TRIAL_COPIES, np.random.default_rng(seed), params.sensor
            some = clips[:: divide_up(len(clips), _VIEWED_CLIPS)]
            clips = [copy for clip in some for copy in with_copies(clip, *how)]
        pool = draw_patches(clips, params, mask, patch_tree.SIDE, size, seed, boxed=boxed)
        return patch_tree.grow_trees(pool, params, supervised, seed)

    def _hard(self, recipe: Recipe, trees: Trees, without_fold: int | None) -> list[EventClip]:
        """The clips with the lowest margins under `trees`, leaving out those with no kept event."""
        front, clips = self._front(recipe, trees), list(self.corpus)
        rows = describe_clips(self.corpus, front, front.columns)
        weights = linear_svm.fit_svm(
            rows, front.params.classes, _SOFT_COST, self.seed, without_fold=without_fold
        )
        chosen = np.flatnonzero((rows.folds != without_fold) & (np.diff(rows.starts) > 0))
        hardest = chosen[np.argsort(linear_svm.margins(rows, weights, chosen), kind="stable")]
        count = max(int(_HARD_SHARE * len(hardest)), _FEWEST_HARD)
        return [clips[i] for i in np.sort(hardest[:count])]
