"""Training preset `scene` on video: its sizes, its schedule, and its mining on whole frames."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
from torch import nn

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.integers import divide_up
from tectum.progress import track
from tectum.video.convnet.from_torch import graph_from_torch
from tectum.video.convnet.geometry import Shape
from tectum.video.convnet.params import preset
from tectum.video.convnet.plan import plan_graph
from tectum.video.convnet.quantiser import calibration_count, quantise
from tectum.video.descent import Descent, descending
from tectum.video.model import AnyVideoModel
from tectum.video.scene.losses import detection_loss
from tectum.video.scene.model import FrameSettings, WholeFrameModel
from tectum.video.scene.picture import planes_of
from tectum.video.training.examples import Example
from tectum.video.training.fine_tuning import restore
from tectum.video.training.mining import ALARM, note_mistakes
from tectum.video.training.mosaics import CANVAS, Mosaics
from tectum_firmware.overlap import sizes
from tectum_firmware.scene.decoding import CLASSES, candidates
from tectum_firmware.video.scene_finder import CHANNELS, COARSEST, STRIDE, packed

INPUT_SCALE = 1 / 64
_THRESHOLD = 0.55
_CANVASES = 4
# Objects are far rarer in a frame than on a canvas, so that a false alarm costs more than a miss.
_ALARM_COST = 4.0
# Frames are shrunk to the area of 640x480, unless their small objects would then be too small.
# Large objects must fit a canvas. The sides are square roots of areas.
_USUAL_SIDE, _SMALL_PX, _LARGE_PX = 554.3, 20, 240
_LARGEST_TILE, _SMALLEST_TILE = 640 * 512, 2 * COARSEST
_MINE_AT, _MINED_FRAMES = (0.2, 0.4, 0.6, 0.8), 0.06  # Of the steps.


def choose_sides(examples: Sequence[Example]) -> tuple[float, float]:
    """The least and the greatest side at which the frames are looked at. None is enlarged."""
    relative = np.concatenate([sizes(example.boxes) / example.side for example in examples])
    small, large = np.percentile(relative, [5, 95])
    wanted = max(min(_USUAL_SIDE, _LARGE_PX / large), _SMALL_PX / small)
    sides = [min(example.side * example.shrink, wanted) for example in examples]
    return float(min(sides)), float(max(sides))


def choose_input(module: nn.Module, frames: np.ndarray, board: Board) -> Shape:
    """A tile that holds most `frames`, as rows of width and height, or the largest that fits."""
    wanted = np.percentile(frames, 90, axis=0, method="higher")
    tile = np.maximum(np.ceil((wanted - 1) / COARSEST).astype(int) * COARSEST, _SMALLEST_TILE)
    while tile.prod() > _LARGEST_TILE:
        tile[np.argmax(tile / (4, 3))] -= COARSEST
    while True:
        shape = int(tile[1]) // 2, int(tile[0]) // 2, CHANNELS
        try:
            plan_graph(graph_from_torch(module, shape), preset(board))
            return shape
        except TectumError as error:
            if tile.max() <= 2 * CANVAS // 4:
                raise TectumError(
                    f"Preset scene does not fit {board.name}. {error} Use --preset compact."
                ) from error
            tile[tile.argmax()] = divide_up(int(tile.max()), 2 * COARSEST) * COARSEST


def train_scene(
    module: nn.Module,
    examples: Sequence[Example],
    classes: tuple[str, ...],
    board: Board,
    steps: int,
    seed: int,
    earlier: AnyVideoModel | None,
) -> WholeFrameModel:
    least, most = choose_sides(examples)
    scales = [min(each.side * each.shrink, most) / each.side for each in examples]
    some = slice(None, None, divide_up(len(examples), 50))
    frames = [
        np.multiply(example.image().shape[1::-1], scale)
        for example, scale in zip(examples[some], scales[some], strict=True)
    ]
    shape = choose_input(module, np.array(frames), board)
    mosaics, rng = Mosaics(examples, scales, seed), np.random.default_rng(seed)
    if earlier:
        inputs = mosaics.batch(4 * _CANVASES)[0] * np.float32(INPUT_SCALE)
        restore(module, earlier.network.graph, inputs, CLASSES.start + len(earlier.classes))
    mining = {round(share * steps) for share in _MINE_AT}
    # One core cuts the next batch.
    with (
        descending(module, steps, INPUT_SCALE, spare_cores=1, is_trained=bool(earlier)) as descent,
        ThreadPoolExecutor(1) as cutter,
    ):
        coming = cutter.submit(mosaics.batch, _CANVASES)
        for step in track(range(steps), "Training", steps):
            inputs, objects = coming.result()
            if step in mining:
                module.eval()
                for number in rng.permutation(len(examples))[: int(_MINED_FRAMES * steps)]:
                    _mine(descent, examples[number], scales[number])
                module.train()
                mosaics.favour_mistakes()
            coming = cutter.submit(mosaics.batch, _CANVASES)
            maps = descent.forward(inputs)
            descent.step(detection_loss(maps, descent.tensor(objects), STRIDE, _ALARM_COST))
    graph = graph_from_torch(module, shape)
    samples = [_tile(mosaics, shape) for _ in range(min(calibration_count(graph), 16))]
    is_stills = all(example.still for example in examples)
    settings = FrameSettings(_THRESHOLD, least, most, has_motion=not is_stills)
    return WholeFrameModel(
        classes, settings, quantise(graph, np.array(samples), INPUT_SCALE), is_stills
    )


@torch.no_grad()
def _mine(descent: Descent, example: Example, scale: float) -> None:
    image = example.image()
    own = np.array(image.shape[1::-1])
    # PyTorch prepares its kernels anew for each size, so there are few.
    size = np.maximum(np.rint(own * scale / (2 * COARSEST)).astype(int), 1) * 2 * COARSEST
    motions = cv2.split(cv2.resize(example.motions(), (size // 2).tolist()) ^ 128)
    inputs = packed(planes_of(cv2.resize(image, size.tolist())), motions, motions[0].shape)
    cells = descent.forward(inputs[None])[0].permute(1, 2, 0).cpu().numpy()
    found = candidates(cells, STRIDE).within(own[0], own[1], own / size)
    scores = found.scores.sum(axis=1)
    note_mistakes(example, found.boxes[scores > ALARM], scores[scores > ALARM])


def _tile(mosaics: Mosaics, shape: Shape) -> np.ndarray:
    """An input of `shape`, put together from canvases."""
    rows, columns = (divide_up(side, CANVAS // 2) for side in shape[:2])
    bands = [np.hstack(list(mosaics.batch(columns)[0])) for _ in range(rows)]
    return np.vstack(bands)[: shape[0], : shape[1]]
