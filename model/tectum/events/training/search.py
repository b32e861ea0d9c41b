"""Preset `default`'s search: what validates best among the designs that fit the board."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from tectum.boards import DEFAULT_BOARD, Board, find_board
from tectum.errors import TectumError
from tectum.events.fpga.cost import cost
from tectum.events.fpga.fit import is_roomy, shortfall
from tectum.events.params import MAX_TREES, MAX_WINDOW, EventParams
from tectum.events.training.bench import Bench, Recipe
from tectum.events.training.detector import LONGEST_WINDOW, heat_cell_for
from tectum.events.training.linear_svm import Validation
from tectum.events.training.settings import Settings, engine_part
from tectum.events.training.variations import ERASE, VARIATIONS, VIEWS
from tectum.parallel import spread

_SHALLOWEST = 6
_CELLS = (1, 2, 3, 4, 6)
_WIDEST_FIELD = 352
# A change must lower the loss by this much, as a share and outright, for less is noise.
_GAIN_SHARE, _GAIN = 0.03, 0.0003
_HARM_SHARE = 0.015
# For streams, what a LUT of a Zynq must save in loss: a point for 3,000.
_LOSS_A_LUT = 0.01 / 3000


class Search:
    """Starts from what suits most data, and changes a few settings in each of four stages.

    Every alternative of a stage is tried alone, then the winners together. Until the last stage
    there is one tree, which is quick. Short clips then get as many as fit. Streams are judged on
    other views of the last fold, and get only the logic that pays there.
    """

    def __init__(self, bench: Bench, boards: Sequence[Board], pinned: Settings) -> None:
        self._bench, self._boards, self._pinned = bench, boards, pinned
        self.tried: dict[Recipe, Validation] = {}

    def run(self) -> Recipe:
        wish = self._first_wish()
        stages = (
            ("filters and scale", self._front_end),
            ("windows and cells", self._histogram),
            ("variations", self._variations),
            ("trees", self._forest),
        )
        for name, axes in stages:
            if name == "trees" and not self._bench.corpus.continuous:
                forests = (wish | {"trees": trees} for trees in range(MAX_TREES, 0, -1))
                wish = next(filter(self._recipe, forests))
            if self._bench.validated_folds:
                wish = self._improve(wish, list(axes(wish)), f"Choosing the {name}")
        return self._recipe(wish) or self._refuse(wish)

    def _first_wish(self) -> dict[str, Any]:
        corpus = self._bench.corpus
        side = max(self._pinned.get("crop", corpus.sensor)[-2:])
        downscale = next((scale for scale in (1, 2, 4, 8) if side <= _WIDEST_FIELD * scale), 16)
        wish = {
            "hot_pixel_mask": bool(len(self._bench.hot)),
            "refractory_us": 0,
            "neighbour_us": 0,
            "downscale": downscale,
            "subsample": 2 if side > 120 * downscale else 1,
            "count_window": 5_000 if corpus.boxed else 2_000,
            "polarity": True,
            "square_root": True,
            "trees": 1,
            "depth": 10,
            "cells": (1, 1) if corpus.continuous else (4, 4),
            "class_window": 10_000,
            "weight_bits": 4 if len(corpus.classes) == 2 else 6,
            "variations": VIEWS if corpus.continuous else (),
            "boosted": False,
            "svm_cost": 6.0,
        }
        if corpus.continuous:
            wish["count_bits"] = 3
        for saving in ({}, {"cells": (1, 1)}, {"square_root": False}, {"polarity": False}):
            wish |= saving
            for scale in (1, 2, 4):
                if self._recipe(smaller := wish | {"downscale": min(downscale * scale, 32)}):
                    return smaller
        return self._refuse(wish)

    def _front_end(self, wish: Settings) -> Iterator[list[Settings]]:
        times_us = [(1000, 0), (1000, 5000), (1000, 30_000)]
        # A view may fire an event twice. The refractory filter alone would win by undoing that.
        times_us = times_us[self._bench.corpus.continuous :]
        yield [{"refractory_us": own, "neighbour_us": near} for own, near in times_us]
        yield [{"subsample": subsample} for subsample in (1, 2, 4)]
        yield [{"polarity": False}]
        if self._bench.corpus.continuous:
            yield [{"count_bits": bits} for bits in (2, 4)]

    def _histogram(self, wish: Settings) -> Iterator[list[Settings]]:
        corpus = self._bench.corpus
        usual = np.quantile([len(clip.events) for clip in corpus], 0.75)
        yield [{"count_window": n} for n in (600, 2000, 5000, 10_000) if min(n, 5000) < usual]
        # A stream's answer must follow the scene, so its window does not grow.
        longer = [] if corpus.continuous else [n for n in (30_000, MAX_WINDOW) if n < 3 * usual]
        yield [{"class_window": n} for n in (*longer, 4_000) if min(n, 10_000) < usual]
        # On one recording a class, cells would only learn where its object happened to be.
        if corpus.has_recordings_to_spare:
            yield [{"cells": (side, side)} for side in _CELLS]
        yield [{"square_root": False}]

    def _variations(self, wish: Settings) -> Iterator[list[Settings]]:
        corpus = self._bench.corpus
        names: tuple[str, ...] = (
            (*VARIATIONS, ERASE) if corpus.boxed and corpus.background is not None else VARIATIONS
        )
        if corpus.continuous:  # Views shift and stretch already.
            names = tuple(name for name in names if name != "jitter")
        for chosen in *zip(names), names:
            yield [{"variations": (*wish["variations"], *chosen)}]

    def _forest(self, wish: Settings) -> Iterator[list[Settings]]:
        if self._bench.corpus.continuous:
            yield [{"trees": 2}, {"trees": MAX_TREES}, {"depth": 11}, {"depth": 8}]
            yield [{"svm_cost": wish["svm_cost"] / 6}]
            return
        # Fewer cells, or a shorter window, leave room for deeper trees.
        shorter = min(wish["class_window"], 10_000)
        coarser = [{"cells": (side, side)} for side in _CELLS if side < wish["cells"][0]][-2:]
        yield [{"trees": 2, "depth": 11}, {"depth": 8}, *coarser, {"class_window": shorter}]
        yield [{"svm_cost": wish["svm_cost"] / 6}]
        yield [{"boosted": True}]

    def _improve(
        self, wish: dict[str, Any], axes: list[list[Settings]], task: str
    ) -> dict[str, Any]:
        self._try([wish, *(wish | dict(change) for axis in axes for change in axis)], task)
        # More copies follow the search, so a variation need only do no harm.
        varying = any("variations" in change for axis in axes for change in axis)
        bar = self._loss(wish) * (1 + _HARM_SHARE if varying else 1 - _GAIN_SHARE) - _GAIN

        def loss(change: Settings) -> float:
            return self._loss(wish | dict(change))

        winners = sorted((min(axis, key=loss) for axis in axes if axis), key=loss)
        wishes = [wish]
        for change in (change for change in winners if loss(change) < bar):
            variations = tuple(sorted({*wishes[-1]["variations"], *change.get("variations", ())}))
            wishes.append(wishes[-1] | dict(change) | {"variations": variations})
        self._try(wishes, task)
        enough = min(map(self._loss, wishes)) * (1 + _HARM_SHARE)
        return next(each for each in reversed(wishes) if self._loss(each) <= enough)

    def _try(self, wishes: Sequence[Settings], task: str) -> None:
        recipes = dict.fromkeys(map(self._recipe, wishes))
        new = [recipe for recipe in recipes if recipe and recipe not in self.tried]
        results = spread(Bench.trial, [(self._bench, recipe) for recipe in new], task)
        self.tried |= zip(new, results, strict=True)

    def _loss(self, wish: Settings) -> float:
        recipe = self._recipe(wish)
        if recipe is None:
            return np.inf
        luts = cost(recipe.params, find_board(DEFAULT_BOARD).family).resources.luts
        return self.tried[recipe].loss + _LOSS_A_LUT * luts * self._bench.corpus.continuous

    def _recipe(self, wish: Settings) -> Recipe | None:
        """The nearest design that fits, if any: downscaled rather than subsampled, or shallower."""
        settings = {**wish, **self._pinned}
        variations = tuple(sorted(settings["variations"]))
        depths = range(wish["depth"], _SHALLOWEST - 1, -1)
        trades = [n for n in (1, 2, 4) if n <= wish["subsample"]]
        for depth, trade in ((depth, trade) for depth in depths for trade in trades):
            scales = {
                "subsample": wish["subsample"] // trade,
                "downscale": wish["downscale"] * trade,
            }
            with suppress(TectumError):
                params = self._params({**wish, **scales, "depth": depth})
                if all(is_roomy(params, board) for board in self._boards):
                    boosted = settings["boosted"] and params.trees > 1
                    return Recipe(params, variations, settings["svm_cost"], boosted)
        return None

    def _params(self, wish: Settings) -> EventParams:
        corpus, settings = self._bench.corpus, engine_part({**wish, **self._pinned})
        cell_pixels = settings["subsample"] * settings["downscale"]
        settings = {"count_bits": 4 if cell_pixels == 1 else 5, **settings}
        window = max(settings.pop("detect_window", 0), LONGEST_WINDOW)
        params = EventParams(
            corpus.sensor,
            len(corpus.classes),
            words=1 << min(max(settings["depth"], 0), 16),
            background=corpus.background,
            **settings,
        )
        return heat_cell_for(params, window, self._pinned)

    def _refuse(self, wish: Settings) -> NoReturn:
        params = self._params(wish)
        tight = "It leaves too little room to route. Pin fewer settings, or use a larger board."
        reason = next(filter(None, (shortfall(params, board) for board in self._boards)), tight)
        raise TectumError(f"No design with these classes and settings fits. {reason}")
