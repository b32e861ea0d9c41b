"""Setting the margin under which a model says "nothing here", by leaving classes out."""

from dataclasses import replace

import numpy as np

from tectum.events.exact import ExactEngine
from tectum.events.model import EventModel
from tectum.events.params import MAX_MARGIN
from tectum.events.stages.svm import margins
from tectum.events.training import linear_svm
from tectum.events.training.bench import Recipe
from tectum.events.training.corpus import Corpus
from tectum.events.training.histograms import Histograms
from tectum.events.training.settings import Settings
from tectum.integers import divide_up

_ROWS = 4_000
_CLIPS = 200
_MOST_TURNS = 5
_STRANGERS_LET_IN = 0.2
# Classes that are much alike would otherwise set a margin that few true sightings reach.
_MOST_REFUSED, _MOST_COPIES_REFUSED = 0.05, 0.25
# The usual sighting has a confidence of 0.8.
_EVEN_SHARE = 0.25


def least_share(rows: Histograms, recipe: Recipe, seed: int) -> float:
    """The least margin, as a share of the usual one.

    In each turn an SVM is fitted without some classes and without the last fold. Those classes are
    strangers to it, and that fold shows what a threshold costs.
    """
    params, random = recipe.params, np.random.default_rng(seed)
    objects = [label for label in range(params.classes) if label != params.background]
    if len(objects) < 2:
        return 0  # Its margin over the background already is the whole question.
    rows = rows.take(np.sort(random.permutation(len(rows.labels))[:_ROWS]))
    is_held = (rows.folds == rows.folds.max()) & (rows.folds.min() < rows.folds.max())
    is_object = rows.labels != params.background
    turns = min(len(objects), _MOST_TURNS)
    groups = [objects[turn::turns] for turn in range(turns)] if params.classes > 2 else [[]]
    strangers, originals, copies = [], [], []
    for group in groups:
        is_strange = np.isin(rows.labels, group)
        known = np.unique(rows.labels[~is_strange & ~is_held])
        if len(known) < 2:
            continue
        own = rows._replace(labels=np.searchsorted(known, rows.labels), folds=is_strange | is_held)
        weights = linear_svm.fit_svm(
            own, len(known), recipe.svm_cost, seed, whiten=recipe.whiten, without_fold=1
        )
        scores = linear_svm.scores(rows, weights, np.arange(len(is_held)))
        answers, leads = known[scores.argmax(axis=1)], np.diff(np.sort(scores)[:, -2:])[:, 0]
        is_right = is_object & (answers == rows.labels)
        if not (is_usual := is_right & rows.original & ~is_held).any():
            continue
        leads *= (answers != params.background) / max(np.median(leads[is_usual]), 1e-12)
        strangers.append(leads[is_strange])
        originals.append(leads[is_right & is_held & rows.original])
        copies.append(leads[is_right & is_held])
    limits = (
        (strangers, 1 - _STRANGERS_LET_IN),
        (originals, _MOST_REFUSED),
        (copies, _MOST_COPIES_REFUSED),
    )
    shares = [np.quantile(np.hstack(leads), at) for leads, at in limits if any(map(len, leads))]
    return float(min(shares, default=0))


def with_margins(model: EventModel, corpus: Corpus, share: float, pinned: Settings) -> EventModel:
    """`model` with its two margins, in the units of its own integer scores."""
    params, leads = model.params, []
    for clip in corpus.thinned(_CLIPS / corpus.clips):
        if clip.label != params.background:
            # A short clip is reported on while it comes, when its scores are still growing.
            half = max(divide_up(len(clip.events), 2), params.detect_window)
            engine = ExactEngine(model)
            engine(clip.events if corpus.continuous else clip.events[:half])
            leads.append(margins(engine.scores, params))
    usual = float(np.median(leads)) if leads else 0.0
    params = replace(
        params,
        min_margin=pinned.get("min_margin", min(round(share * usual), MAX_MARGIN)),
        even_margin=pinned.get("even_margin", max(round(_EVEN_SHARE * usual), 1)),
    )
    return replace(model, params=params)
