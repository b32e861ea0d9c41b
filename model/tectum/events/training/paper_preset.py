"""Preset `paper-fpga`: what the paper put in its FPGA (section 2.4)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tectum.boards import Board
from tectum.events.fpga.fit import shortfall
from tectum.events.model import EventModel
from tectum.events.params import EventParams
from tectum.events.stages.count_matrix import Forest
from tectum.events.stages.kd_tree import pack_nodes
from tectum.events.training.codebook import build_kd_tree, learn_codebook, used_dimensions
from tectum.events.training.corpus import Corpus
from tectum.events.training.detector import train_paper_detector
from tectum.events.training.fpga_model import assemble
from tectum.events.training.histograms import FrontEnd, describe_clips, describe_within_memory
from tectum.events.training.linear_svm import cross_validate, fit_svm
from tectum.events.training.patches import draw_patches
from tectum.events.training.settings import Settings, engine_examples, engine_part
from tectum.events.training.variations import distinct_copies
from tectum.progress import say

SETTINGS = engine_examples(
    *("crop", "downscale", "refractory_us", "neighbour_us", "subsample", "count_window"),
    *("words", "class_window", "weight_bits", "detect_window", "expiry_us"),
) | {"svm_cost": 16.0}

_SIDE = 7
_COUNT_BITS = 6
_CEILING = (1 << _COUNT_BITS) - 1
_PATCHES = 100_000
_FIRST_WORDS = 150
_WHITEN = 0.5
_VARIATIONS = ((), ("jitter",), ("mirror", "reverse"), ("jitter", "mirror", "reverse"))


def train_paper(corpus: Corpus, boards: Sequence[Board], pinned: Settings, seed: int) -> EventModel:
    params, held = _params(corpus, boards, pinned), corpus.held()
    counts = draw_patches(list(held), params, None, _SIDE, _PATCHES, seed).counts
    features = np.minimum(counts, _CEILING).reshape(len(counts), -1).astype(np.float32)
    used = used_dimensions(features, _FIRST_WORDS, seed)
    tree = build_kd_tree(learn_codebook(features[:, used], params.words, seed))
    leaf = tree.word >= 0
    dy, dx = (~leaf * (index - _SIDE // 2) for index in np.divmod(used[tree.dimension], _SIDE))
    nodes = pack_nodes(
        leaf=leaf,
        word=tree.word.clip(0),
        left=~leaf * (tree.left + 1),
        right=~leaf * (tree.right + 1),
        threshold=np.floor(tree.threshold).clip(0, _CEILING - 1),
        dx=dx,
        dy=dy,
    )

    front = FrontEnd(params, None, Forest.of([nodes], params))
    cost = pinned.get("svm_cost", SETTINGS["svm_cost"])
    variations = _best_variations(held, front, cost, seed)
    rows = describe_within_memory(corpus, front, front.columns, variations, seed)
    weights = fit_svm(rows, params.classes, cost, seed, whiten=_WHITEN, task="Fitting the SVM")
    notes = {
        "picked": {"downscale": params.downscale, "variations": list(variations)},
        "dimensions": len(used),
    }
    landmarks = train_paper_detector(held, front)
    return assemble(params, corpus.classes, [nodes], weights, landmarks, None, notes)


def _best_variations(held: Corpus, front: FrontEnd, cost: float, seed: int) -> tuple[str, ...]:
    def loss(variations: tuple[str, ...]) -> float:
        copies = min(distinct_copies(variations), 2)
        rows = describe_clips(held, front, front.columns, variations, copies, seed)
        return cross_validate(rows, len(held.classes), cost, seed, held.folds, _WHITEN).loss

    return min(_VARIATIONS, key=loss) if len(held.folds) > 1 else ()


def _params(corpus: Corpus, boards: Sequence[Board], pinned: Settings) -> EventParams:
    """The paper's, downscaled if the sensor is too large for the board."""
    depth = min(max(pinned.get("words", SETTINGS["words"]) - 1, 1).bit_length(), 11)
    settings: dict[str, Any] = {"depth": depth, "count_bits": _COUNT_BITS} | engine_part(pinned)
    paper = EventParams(
        corpus.sensor, len(corpus.classes), background=corpus.background, **settings
    )
    for downscale in [paper.downscale] if "downscale" in pinned else (1, 2, 4, 8, 16):
        params = replace(paper, downscale=downscale)
        if not any(shortfall(params, board) for board in boards):
            return params
    reason = next(filter(None, (shortfall(paper, board) for board in boards)))
    say(f"This model will run on the CPU and in simulation, but not on the board. {reason}")
    return paper
