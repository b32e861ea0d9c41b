"""Presets `pca-rect` and `vpca-rect`: the paper's software methods (sections 2.1 to 2.3)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from tectum.boards import Board
from tectum.errors import TectumError, check_within
from tectum.events.params import MAX_WINDOW, EventParams
from tectum.events.software.descriptor import Descriptor, project
from tectum.events.software.model import SoftwareModel
from tectum.events.software.pyramid import KERNELS, SpatialPyramid
from tectum.events.stages.count_matrix import CountMatrix
from tectum.events.stages.filters import Filters
from tectum.events.training import landmarks
from tectum.events.training.codebook import build_kd_tree, learn_codebook, used_dimensions
from tectum.events.training.corpus import Corpus, EventClip
from tectum.events.training.histograms import describe_clips, describe_within_memory, pack
from tectum.events.training.linear_svm import Validation, cross_validate, fit_svm
from tectum.events.training.patches import draw_patches
from tectum.events.training.settings import Settings, engine_examples

_FRONT_END = engine_examples(
    *("crop", "downscale", "refractory_us", "neighbour_us", "subsample", "count_window"),
    *("class_window", "detect_window"),
)
_COST = 16.0
_SHARED = {"grid": 9, "words": 3000, "checks": 16, "pyramid": 3, "kernel": "hellinger"}
_SHARED |= {"svm_cost": _COST}
# With 0 components, PCA keeps 95% of the energy.
PCA_SETTINGS = _FRONT_END | _SHARED | {"components": 0}
VPCA_SETTINGS = _FRONT_END | _SHARED | {"first_words": 150}

_ENERGY = 0.95
_PATCHES_A_WORD = 40
_LANDMARK_EVENTS = 2_000_000


def train_pca(corpus: Corpus, _: Sequence[Board], pinned: Settings, seed: int) -> SoftwareModel:
    return _train(corpus, False, pinned, seed)


def train_vpca(corpus: Corpus, _: Sequence[Board], pinned: Settings, seed: int) -> SoftwareModel:
    return _train(corpus, True, pinned, seed)


def learn_pyramid(held: Corpus, virtual: bool, pinned: Settings, seed: int) -> SpatialPyramid:
    """All of a model that comes before its SVM."""
    settings = {**(VPCA_SETTINGS if virtual else PCA_SETTINGS), **pinned}
    _check(settings)
    params = EventParams(held.sensor, len(held.classes), background=held.background)
    if not held.continuous:
        params = replace(params, class_window=MAX_WINDOW)
    params = replace(params, **{name: pinned[name] for name in _FRONT_END if name in pinned})
    descriptor = _descriptor(held, params, virtual, settings, seed)
    return SpatialPyramid(params, descriptor, settings["pyramid"], settings["kernel"])


def validate(held: Corpus, pyramid: SpatialPyramid, seed: int) -> Validation:
    rows = describe_clips(held, partial(_entries, pyramid), pyramid.columns)
    whiten = KERNELS[pyramid.kernel]
    return cross_validate(rows, len(held.classes), _COST, seed, held.folds, whiten)


def _train(corpus: Corpus, virtual: bool, pinned: Settings, seed: int) -> SoftwareModel:
    pyramid = learn_pyramid(corpus.held(), virtual, pinned, seed)
    params, descriptor = pyramid.params, pyramid.descriptor
    rows = describe_within_memory(corpus, partial(_entries, pyramid), pyramid.columns)
    cost, whiten = pinned.get("svm_cost", _COST), KERNELS[pyramid.kernel]
    weights = fit_svm(rows, params.classes, cost, seed, whiten=whiten, task="Fitting the SVM")
    seen = (_seen(clip, pyramid) for clip in corpus.thinned(_LANDMARK_EVENTS / corpus.events))
    matches = landmarks.count_matches(seen, 1, params.classes, pyramid.words)
    notes = {"picked": {"dimensions": descriptor.centres.shape[1], "words": pyramid.words}}
    marked = landmarks.paper_landmarks(matches)[0]
    return SoftwareModel(corpus.classes, pyramid, weights, marked, notes)


def _check(settings: Settings) -> None:
    if settings["grid"] not in (3, 5, 7, 9, 11):
        raise TectumError(f"grid is {settings['grid']}, and must be 3, 5, 7, 9 or 11.")
    if settings["kernel"] not in KERNELS:
        raise TectumError(f"kernel is {settings['kernel']}, and must be {' or '.join(KERNELS)}.")
    limits = {
        "words": (2, 10_000),
        "first_words": (2, 10_000),
        "checks": (1, 10_000),
        "pyramid": (1, 4),
        "components": (0, settings["grid"] ** 2),
    }
    for name, (lowest, highest) in limits.items():
        check_within(name, settings.get(name, lowest), lowest, highest)


def _descriptor(
    held: Corpus, params: EventParams, virtual: bool, settings: Settings, seed: int
) -> Descriptor:
    grid, size = settings["grid"], _PATCHES_A_WORD * max(settings["words"], 500)
    patches = draw_patches(list(held), params, None, grid, size, seed).counts.reshape(
        -1, grid * grid
    )
    cells = np.eye(grid * grid, dtype=np.float32)
    normalised = project(patches, cells)
    if virtual:
        projection = cells[:, used_dimensions(normalised, settings["first_words"], seed)]
    else:
        components = min(settings["components"], len(patches)) or _ENERGY
        with threadpool_limits(1), np.errstate(invalid="ignore"):
            pca = PCA(components, svd_solver="covariance_eigh").fit(normalised)
        projection = pca.components_.T
    projection = np.ascontiguousarray(projection, np.float32)
    centres = learn_codebook(project(patches, projection), settings["words"], seed)
    return Descriptor(grid, projection, centres, build_kd_tree(centres), settings["checks"])


def _entries(pyramid: SpatialPyramid, events: np.ndarray) -> np.ndarray:
    return pack(pyramid.histogram(events))


def _seen(clip: EventClip, pyramid: SpatialPyramid) -> landmarks.Seen:
    fates, kept = Filters(pyramid.params)(clip.events)
    words = pyramid.descriptor.words(kept, CountMatrix(pyramid.params))
    return landmarks.Seen.of(fates, words[:, None], clip.label, clip.inside)
