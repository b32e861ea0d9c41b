"""Preset `default`: the best model found that fits the board, and that can say no."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.events.model import EventModel
from tectum.events.params import EventParams
from tectum.events.training.bench import Bench, Recipe, Trees
from tectum.events.training.corpus import Corpus
from tectum.events.training.detector import train_box_detector
from tectum.events.training.fpga_model import assemble
from tectum.events.training.histograms import FrontEnd, describe_within_memory
from tectum.events.training.hot_pixels import find_hot_pixels
from tectum.events.training.linear_svm import fit_svm
from tectum.events.training.refusal import least_share, with_margins
from tectum.events.training.search import Search
from tectum.events.training.settings import Settings, engine_examples
from tectum.events.training.variations import ERASE, VARIATIONS, VIEWS
from tectum.progress import say

# Hard clips are few, so boosted trees look through more than the search does.
_BOOSTING_EVENTS = 64_000_000
# A stream's clips overlap, and each has several views.
_STREAM_SEARCH_EVENTS = 5_000_000
_LEARNING = {"variations": VARIATIONS, "svm_cost": 6.0, "boosted": True}
SETTINGS = (
    engine_examples(
        *("crop", "downscale", "hot_pixel_mask", "refractory_us", "neighbour_us", "subsample"),
        *("count_window", "count_bits", "polarity", "trees", "depth", "cells", "class_window"),
        *("square_root", "weight_bits", "detect_window", "votes", "expiry_us", "radius"),
        *("floor_shift", "min_mass", "heat_cell", "min_margin", "even_margin"),
    )
    | _LEARNING
)


def train_default(
    corpus: Corpus, boards: Sequence[Board], pinned: Settings, seed: int
) -> EventModel:
    known = (*VARIATIONS, *VIEWS, ERASE)
    if unknown := set(pinned.get("variations", ())) - set(known):
        raise TectumError(f"{unknown.pop()!r} is no variation. Use {', '.join(known)}.")
    hot = find_hot_pixels(corpus)
    searched = corpus.held(_STREAM_SEARCH_EVENTS) if corpus.continuous else corpus.held()
    recipe, notes = _search(Bench(searched, hot, seed), boards, pinned)
    del searched
    trees, front, params, landmarks = _grow(corpus, hot, recipe, pinned, seed)
    rows = describe_within_memory(corpus, front, front.columns, recipe.copied, seed)
    weights = fit_svm(
        rows, params.classes, recipe.svm_cost, seed, whiten=recipe.whiten, task="Fitting the SVM"
    )
    model = assemble(params, corpus.classes, trees, front.fold(weights), landmarks, front.mask, {})
    share = 0 if "min_margin" in pinned else least_share(rows, recipe, seed)
    model = with_margins(model, corpus, share, pinned)
    params = model.params
    picked = {name: getattr(recipe if name in _LEARNING else params, name) for name in SETTINGS}
    notes |= {"hot_pixels": len(hot) if params.hot_pixel_mask else 0, "picked": picked}
    return replace(model, notes=notes)


def _search(
    bench: Bench, boards: Sequence[Board], pinned: Settings
) -> tuple[Recipe, dict[str, Any]]:
    if not bench.validated_folds:
        say("There is too little data to validate on, so the usual settings are taken untried.")
    search = Search(bench, boards, pinned)
    recipe = search.run()
    accuracy = search.tried[recipe].accuracy if recipe in search.tried else None
    if accuracy is not None and not bench.corpus.has_recordings_to_spare:
        say(
            "There is no validation accuracy: some class has one recording, whose windows are too "
            "alike to test each other. Record each class twice or more."
        )
        accuracy = None
    return recipe, {"trials": len(search.tried), "validation_accuracy": accuracy}


def _grow(
    corpus: Corpus, hot: np.ndarray, recipe: Recipe, pinned: Settings, seed: int
) -> tuple[Trees, FrontEnd, EventParams, np.ndarray]:
    """The trees and the detector. The clips held for them are let go before the SVM needs room."""
    say("Growing the trees and tuning the detector.")
    held = corpus.held(_BOOSTING_EVENTS) if recipe.boosted else corpus.held()
    trees, front = Bench(held, hot, seed).grow(recipe)
    return trees, front, *train_box_detector(held, front, recipe.variations, pinned, seed)
