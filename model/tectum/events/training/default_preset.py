"""Preset `default`: the most accurate model found that fits the board."""

from collections.abc import Sequence

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.events.model import EventModel
from tectum.events.training.corpus import Corpus
from tectum.events.training.detector import train_box_detector
from tectum.events.training.fpga_model import assemble
from tectum.events.training.histograms import describe_within_memory
from tectum.events.training.hot_pixels import find_hot_pixels
from tectum.events.training.linear_svm import fit_svm
from tectum.events.training.search import Bench, Search
from tectum.events.training.settings import Settings, engine_examples, engine_part
from tectum.events.training.variations import ERASE, VARIATIONS
from tectum.progress import say

SETTINGS = engine_examples(
    *("crop", "downscale", "hot_pixel_mask", "refractory_us", "neighbour_us", "subsample"),
    *("count_window", "count_bits", "polarity", "trees", "depth", "cells", "class_window"),
    *("square_root", "weight_bits", "detect_window", "votes", "expiry_us", "radius"),
    *("floor_shift", "min_mass", "heat_cell"),
) | {"variations": VARIATIONS, "svm_cost": 6.0}


def train_default(
    corpus: Corpus, boards: Sequence[Board], pinned: Settings, seed: int
) -> EventModel:
    known = (*VARIATIONS, ERASE)
    if unknown := set(pinned.get("variations", ())) - set(known):
        raise TectumError(f"{unknown.pop()!r} is no variation. Use {', '.join(known)}.")
    bench = Bench(corpus.held(), find_hot_pixels(corpus), seed)
    if not bench.validated_folds:
        say("There is too little data to validate on, so the usual settings are taken untried.")
    search = Search(bench, boards, pinned)
    recipe = search.run()

    trees, front = bench.grow(recipe.params, final=True)
    params, landmarks = train_box_detector(bench.corpus, front, recipe.variations, pinned, seed)
    rows = describe_within_memory(corpus, front, front.columns, recipe.variations, seed)
    weights = fit_svm(
        rows, params.classes, recipe.svm_cost, seed, whiten=recipe.whiten, task="Fitting the SVM"
    )
    validation = search.tried.get(recipe)
    learnt = {"variations": list(recipe.variations), "svm_cost": recipe.svm_cost}
    notes = {
        "picked": {name: getattr(params, name) for name in engine_part(SETTINGS)} | learnt,
        "hot_pixels": len(bench.hot) if params.hot_pixel_mask else 0,
        "trials": len(search.tried),
        "validation_accuracy": validation.accuracy if validation else None,
    }
    return assemble(params, corpus.classes, trees, weights, landmarks, front.mask, notes)
