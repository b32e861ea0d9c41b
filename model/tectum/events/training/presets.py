"""From labelled recordings to a model file, by any preset."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tectum.boards import BOARDS, DEFAULT_BOARD, Board, find_board
from tectum.errors import TectumError
from tectum.events.data.boxes import EventBoxes
from tectum.events.data.dataset import open_dataset
from tectum.events.data.samples import InMemory
from tectum.events.model import EventModel
from tectum.events.recording import as_events
from tectum.events.software import SoftwareModel
from tectum.events.stream import Sensor
from tectum.events.training import default_preset, paper_preset, software_presets
from tectum.events.training.corpus import Corpus, Take
from tectum.events.training.settings import Settings, check_settings
from tectum.files.model_file import ModelFile
from tectum.parallel import workers

_Preset = Callable[[Corpus, Sequence[Board], Settings, int], EventModel | SoftwareModel]

# Each one's training, and an example of every setting that it has.
PRESETS: dict[str, tuple[_Preset, Settings]] = {
    "default": (default_preset.train_default, default_preset.SETTINGS),
    "paper-fpga": (paper_preset.train_paper, paper_preset.SETTINGS),
    "pca-rect": (software_presets.train_pca, software_presets.PCA_SETTINGS),
    "vpca-rect": (software_presets.train_vpca, software_presets.VPCA_SETTINGS),
}
EVERY_BOARD = "all"
_SEEDS = 2**32


def train(
    data: str | Path,
    preset: str = "default",
    *,
    holdout: float | None = None,
    board: str = DEFAULT_BOARD,
    seed: int = 0,
    settings: Settings | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    sensor: Sensor | str | None = None,
    columns: str | None = None,
    time_unit: str | None = None,
) -> ModelFile:
    """Train on a folder with a folder per class. A seed gives the same model on any workers.

    `parameters["notes"]` says what training picked. `settings` pins any of that.
    """
    trainer = _trainer(preset, board, settings, seed)
    dataset = open_dataset(
        Path(data).absolute(), "train", sensor=sensor, columns=columns, time_unit=time_unit
    )
    with workers(jobs, cluster):
        return trainer(Corpus.of_dataset(dataset, holdout), holdout, dataset.files_sensor)


def train_arrays(
    recordings: Sequence[np.ndarray],
    labels: Sequence[int] | np.ndarray,
    classes: Sequence[str],
    preset: str = "default",
    *,
    sensor: Sensor | None = None,
    boxes: Sequence[EventBoxes | None] | None = None,
    board: str = DEFAULT_BOARD,
    seed: int = 0,
    settings: Settings | None = None,
    jobs: int | None = None,
) -> ModelFile:
    """As `train`, on event arrays whose `labels` index `classes`. `sensor` is else their extent."""
    trainer = _trainer(preset, board, settings, seed)
    arrays = [as_events(recording, sensor) for recording in recordings]
    width, height = sensor or (
        1 + max(int(a[axis].max(initial=0)) for a in arrays) for axis in "xy"
    )
    takes = [
        Take(InMemory(events), int(label), own)
        for events, label, own in zip(arrays, labels, boxes or [None] * len(arrays), strict=True)
    ]
    with workers(jobs):
        return trainer(Corpus.of(classes, Sensor(width, height), takes), None, None)


def _trainer(
    preset: str, board: str, settings: Settings | None, seed: int
) -> Callable[[Corpus, float | None, Sensor | None], ModelFile]:
    """Checks the request before any recording is read."""
    if preset not in PRESETS:
        raise TectumError(f"There is no preset {preset!r}. Choose one of {', '.join(PRESETS)}.")
    if not 0 <= seed < _SEEDS:
        raise TectumError(f"--seed is {seed}, and must be from 0 to {_SEEDS - 1}.")
    boards = list(BOARDS.values()) if board == EVERY_BOARD else [find_board(board)]
    train_preset, examples = PRESETS[preset]
    pinned = check_settings(settings or {}, examples, preset)

    def trainer(corpus: Corpus, holdout: float | None, files_sensor: Sensor | None) -> ModelFile:
        model = train_preset(corpus, boards, pinned, seed)
        notes = {"preset": preset, "seed": seed, "holdout": holdout, **(model.notes or {})}
        return replace(model, notes=notes, files_sensor=files_sensor).to_file()

    return trainer
