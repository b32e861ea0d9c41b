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
from tectum.events.training.variations import distinct_copies

_PATCHES = 120_000
_LABELLED_PATCHES = 300_000
_TRIAL_EVENTS = 30_000_000
_MOST_TRIAL_COPIES = 3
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


@dataclass(frozen=True)
class Bench:
    """What every trial shares. `corpus` is held in memory."""

    corpus: Corpus
    hot: np.ndarray
    seed: int

    @property
    def validated_folds(self) -> list[int]:
        """With boxes every tree learns from labels, and growing them for each fold is too slow."""
        folds = self.corpus.folds
        return [] if len(folds) < 2 else folds[-1:] if self.corpus.boxed else folds

    def grow(self, recipe: Recipe, without_fold: int | None = None) -> tuple[Trees, FrontEnd]:
        clips = [clip for clip in self.corpus if clip.fold != without_fold]
        count = 1 if recipe.boosted else recipe.params.trees
        trees = self._trees(recipe, clips, count, self.corpus.boxed, self.seed)
        while len(trees) < recipe.params.trees:
            hard = self._hard(recipe, trees, without_fold)
            trees += self._trees(recipe, hard, 1, True, self.seed + len(trees))
        return trees, self._front(recipe, trees)

    def trial(self, recipe: Recipe) -> Validation:
        """Trees that learn from labels never see the fold that judges them."""
        learns, rows, margins = recipe.boosted or self.corpus.boxed, None, []
        for fold in self.validated_folds:
            try:
                if learns or rows is None:
                    rows = self._rows(recipe, fold if learns else None)
            except NothingKept:
                return Validation(1, 0)
            settings = recipe.params.classes, recipe.svm_cost, self.seed, fold, recipe.whiten
            margins.append(linear_svm.held_out_margins(rows, *settings))
        return Validation.of(margins)

    def _rows(self, recipe: Recipe, without_fold: int | None) -> Histograms:
        _, front = self.grow(recipe, without_fold)
        affordable = max(_TRIAL_EVENTS // self.corpus.events - 1, 1)
        copies = min(distinct_copies(recipe.copied), affordable, _MOST_TRIAL_COPIES)
        return describe_clips(self.corpus, front, front.columns, recipe.copied, copies, self.seed)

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
