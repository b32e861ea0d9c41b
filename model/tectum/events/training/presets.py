"""From labelled recordings to a model file, by any preset."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tectum.boards import BOARDS, DEFAULT_BOARD, Board, find_board
from tectum.errors import TectumError, check_within
from tectum.events.data.boxes import EventBoxes
from tectum.events.data.in_memory import ClassLabels, Data, dataset_of
from tectum.events.evaluation import evaluate
from tectum.events.fpga.like import on_the_projects_sensor, preset_like, settings_like
from tectum.events.model import EventModel
from tectum.events.scene.model import SceneModel
from tectum.events.software import SoftwareModel
from tectum.events.trained import TrainedEventModel
from tectum.events.training import default_preset, paper_preset, software_presets
from tectum.events.training.corpus import Corpus
from tectum.events.training.scene import preset as scene_preset
from tectum.events.training.settings import Settings, check_settings
from tectum.exporting import board_in, read_manifest
from tectum.parallel import workers

_Preset = Callable[
    [Corpus, Sequence[Board], Settings, int], EventModel | SceneModel | SoftwareModel
]

# Each one's training, and an example of every setting that it has.
PRESETS: dict[str, tuple[_Preset, Settings]] = {
    "default": (default_preset.train_default, default_preset.SETTINGS),
    "scene": (scene_preset.train_scene, scene_preset.SETTINGS),
    "paper-fpga": (paper_preset.train_paper, paper_preset.SETTINGS),
    "pca-rect": (software_presets.train_pca, software_presets.PCA_SETTINGS),
    "vpca-rect": (software_presets.train_vpca, software_presets.VPCA_SETTINGS),
}
EVERY_BOARD = "all"
_SEEDS = 2**32


def train(
    data: Data,
    labels: ClassLabels | str | None = None,
    *,
    preset: str = "default",
    classes: Sequence[str] | None = None,
    boxes: Sequence[EventBoxes | None] | None = None,
    holdout: float | None = None,
    board: str = DEFAULT_BOARD,
    like: str | Path | None = None,
    seed: int = 0,
    settings: Settings | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    **reading: Any,
) -> TrainedEventModel:
    """Train on a folder of class folders, on recordings and their `labels`, or on a tonic data set.

    A folder needs no labels, so the preset may stand in their place. `classes` names labels that
    are numbers, and `boxes` has each recording's. `reading` is `sensor`, `columns`, `time_unit` and
    `rename`. `parameters["notes"]` says what training picked, and `settings` pins any of that. A
    seed gives the same model on any workers. `like` is a built project's folder, which then takes
    the place of `preset` and `board`: the model will load into its bitstream.
    """
    if isinstance(labels, str):
        preset, labels = labels, None
    if preset not in PRESETS:
        raise TectumError(f"There is no preset {preset!r}. Choose one of {', '.join(PRESETS)}.")
    manifest = None if like is None else read_manifest(like)
    preset = preset_like(manifest, preset) if manifest else preset
    check_within("--seed", seed, 0, _SEEDS - 1)
    boards = list(BOARDS.values()) if board == EVERY_BOARD else [find_board(board)]
    train_preset, examples = PRESETS[preset]
    pinned = check_settings(settings or {}, examples, preset)
    # A cluster's workers have folders of their own.
    data = Path(data).absolute() if isinstance(data, str | Path) else data
    dataset = dataset_of(data, labels, "train", classes, **reading)
    if boxes is not None:
        dataset.boxes = [own for own, _ in zip(boxes, dataset.recordings, strict=True)]
    if manifest:
        dataset = on_the_projects_sensor(dataset, manifest)
        pinned = settings_like(manifest, pinned, len(dataset.classes))
        # PCA-RECT's hardware is pinned whole, and was seen to fit when it was built.
        boards = [board_in(manifest)] if preset == "scene" else []
    with workers(jobs, cluster):
        corpus = Corpus.of_dataset(dataset, holdout, needs_two_classes=preset != "scene")
        model = train_preset(corpus, boards, pinned, seed)
    notes = {"preset": preset, "seed": seed, "holdout": holdout, **(model.notes or {})}
    model = replace(model, notes=notes, files_sensor=dataset.files_sensor)
    if dataset.validation:
        scored = evaluate(model.to_file(), dataset.validation, jobs=jobs)
        notes |= {"validation_accuracy": scored.accuracy, "validation_samples": len(scored.true)}
    return TrainedEventModel.from_file(replace(model, notes=notes).to_file())


def train_arrays(
    recordings: Sequence[np.ndarray],
    labels: ClassLabels,
    classes: Sequence[str],
    preset: str = "default",
    **options: Any,
) -> TrainedEventModel:
    """`train` on event arrays whose `labels` index `classes`."""
    return train(recordings, labels, classes=classes, preset=preset, **options)
