"""From boxed clips and stills to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from tectum.boards import DEFAULT_BOARD, Board, find_board
from tectum.errors import TectumError
from tectum.exporting import board_in, read_manifest
from tectum.files.model_file import ModelFile
from tectum.progress import say
from tectum.video.classify import network as neovus
from tectum.video.classify.chips import CHIP_SCALE, Framing
from tectum.video.classify.head import Head
from tectum.video.convnet.from_torch import graph_from_torch
from tectum.video.convnet.quantiser import quantise
from tectum.video.data.clip import Clip
from tectum.video.data.dataset import Clips, Data, open_clips
from tectum.video.descent import is_quick
from tectum.video.model import AnyVideoModel, VideoModel
from tectum.video.scene.networks import video_detector
from tectum.video.trained import TrainedVideoModel
from tectum.video.training.examples import Example, add_candidates, class_names, collect_examples
from tectum.video.training.fine_tuning import is_built_like, restore
from tectum.video.training.fit import fit
from tectum.video.training.priors import choose_settings, motion_weight, widened
from tectum.video.training.sampler import Sampler
from tectum.video.training.scene_preset import train_scene
from tectum.video.training.validation import validated

PRESETS = (*neovus.PRESETS, "scene")


class _Schedule(NamedTuple):
    most_frames: int  # That are held.
    steps_a_frame: float
    steps_an_object: float
    limits: tuple[int, int]


_NEOVUS, _SCENE = _Schedule(1500, 10, 1, (1500, 8000)), _Schedule(4000, 5, 0.5, (4000, 20_000))
_FINE_TUNING_SHARE = 0.5
# So that a slow processor ends in about 20 minutes too.
_MOST_SLOW_STEPS = 11_000
_CALIBRATION_CHIPS = 400


def train(
    data: Data | Clips,
    preset: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    *,
    rename: Mapping[str, str] | None = None,
    fps: float | None = None,
    start: str | Path | ModelFile | None = None,
    board: str | Board | None = None,
    like: str | Path | None = None,
) -> TrainedVideoModel:
    """Train on folders of boxed clips or stills. By default `steps` grows with the data.

    `start` is a model to fine-tune, whose preset and classes stay. A `scene` model's tiles fit
    `board`, or the board of the built project `like`.
    """
    clips, validation = open_clips(data, "train", rename, fps)
    if steps is not None and steps < 1:
        raise TectumError(f"Training can't take {steps} steps. Choose 1 or more.")
    if not 0 <= seed < 2**63:
        raise TectumError(f"The seed is {seed}. Choose one from 0 to 2**63 - 1.")
    if preset not in (None, *PRESETS):
        raise TectumError(f"There is no preset {preset!r}. Choose one of {', '.join(PRESETS)}.")
    board, classes = _board_of(board, like), class_names(clips)
    earlier = None if start is None else VideoModel.load(start)
    if earlier:
        preset = _preset_of(earlier, preset)
        if absent := [name for name in earlier.classes if name not in classes]:
            say(f"The data has no {', '.join(absent)}, so the model will forget those. Add some.")
        classes = (*earlier.classes, *(name for name in classes if name not in earlier.classes))
    preset = preset or _default_preset(clips, board)
    torch.manual_seed(seed)
    module, is_scene = _network(preset, len(classes)), preset == "scene"
    schedule = _SCENE if is_scene else _NEOVUS
    examples = collect_examples(clips, classes, schedule.most_frames, with_motion=is_scene)
    objects = sum(len(example.boxes) for example in examples)
    if steps is None:
        wanted = schedule.steps_a_frame * len(examples) + schedule.steps_an_object * objects
        wanted = wanted if is_quick() else min(wanted, _MOST_SLOW_STEPS)
        steps = int(np.clip(wanted, *schedule.limits) * (_FINE_TUNING_SHARE if earlier else 1))
    say(f"Training {preset} on {objects} boxes in {len(examples)} frames, for {steps} steps.")
    model: AnyVideoModel
    if is_scene:
        model = train_scene(module, examples, classes, board, steps, seed, earlier)
    else:
        model = _train_neovus(module, examples, clips, classes, steps, seed, earlier)
    return TrainedVideoModel.from_file(validated(model, validation, {"preset": preset}))


def _train_neovus(
    module: nn.Module,
    examples: Sequence[Example],
    clips: Sequence[Clip],
    classes: tuple[str, ...],
    steps: int,
    seed: int,
    earlier: AnyVideoModel | None,
) -> VideoModel:
    settings, framing, head = choose_settings(examples), Framing(), Head(1 + len(classes))
    if isinstance(earlier, VideoModel):
        settings = widened(settings, earlier.settings)
    add_candidates(examples, clips, settings)
    settings = replace(settings, motion_weight=motion_weight(examples))
    sampler = Sampler(examples, settings, framing, seed)
    if earlier:
        inputs = sampler.lesson(_CALIBRATION_CHIPS).chips * np.float32(CHIP_SCALE)
        restore(module, earlier.network.graph, inputs, new_at=1 + len(earlier.classes))
    fit(module, head, examples, sampler, steps, seed, is_trained=bool(earlier))
    calibration = sampler.lesson(_CALIBRATION_CHIPS).chips
    network = quantise(graph_from_torch(module), calibration, CHIP_SCALE)
    return VideoModel(classes, settings, framing, head, network, all(c.stills for c in clips))


def _default_preset(clips: Sequence[Clip], board: Board) -> str:
    """`scene` is best on new scenes, but needs memory, and video in which every object is boxed."""
    has_dram = not board.family.link.ram_block_bytes
    return "scene" if has_dram and any(not (x.stills or x.partial) for x in clips) else "compact"


def _network(preset: str, classes: int) -> nn.Module:
    if preset == "scene":
        return video_detector(classes)
    return neovus.build_network(preset, Head(1 + classes).outputs)


def _preset_of(model: AnyVideoModel, asked: str | None) -> str:
    if isinstance(model, VideoModel):
        kinds = list(neovus.PRESETS) * (model.framing == Framing() and model.head.refines)
    else:
        kinds = ["scene"] * (model.interface is None)
    graph = model.network.graph
    preset = next((each for each in kinds if is_built_like(_network(each, 1), graph)), None)
    if not preset:
        raise TectumError(
            "--from takes a model of `video train`. This one is imported: tune its own source."
        )
    if asked not in (None, preset):
        raise TectumError(f"The model of --from has preset {preset}. Leave out --preset {asked}.")
    return preset


def _board_of(board: str | Board | None, like: str | Path | None) -> Board:
    """A board's accelerator is the same for every network, so that only its memory limits one."""
    if like is None:
        return find_board(board or DEFAULT_BOARD)
    manifest = read_manifest(like)
    if manifest["engine"] != "video":
        raise TectumError("The project of --like is for events. Name one built for a video model.")
    return board_in(manifest)
