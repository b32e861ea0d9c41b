"""Preset `scene`: its settings, and a way in that loads PyTorch only when it is used."""

from collections.abc import Sequence

from tectum.boards import Board
from tectum.errors import TectumError, needing_extra
from tectum.events.scene.model import SceneModel
from tectum.events.scene.params import FRONT_SETTINGS
from tectum.events.training.corpus import Corpus
from tectum.events.training.settings import Settings, engine_examples

SETTINGS = engine_examples(*FRONT_SETTINGS) | {
    "frame_events": 3000,
    "frame_us": 100_000,
    "slices": 1,
    "steps": 5000,
    "threshold": 0.5,
    "symmetric": True,
    "any_way_up": False,
}


def train_scene(corpus: Corpus, boards: Sequence[Board], pinned: Settings, seed: int) -> SceneModel:
    if pinned.get("steps", 1) < 1 or pinned.get("threshold", 0) >= 1:
        raise TectumError("steps must be 1 or more, and threshold must lie between 0 and 1.")
    with needing_extra("video", "Preset scene"):
        from tectum.events.training.scene.trainer import train
    return train(corpus, boards, pinned, seed)
