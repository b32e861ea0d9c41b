"""Small `scene` models with seeded weights, to exercise the engine. They recognise nothing."""

from dataclasses import replace

import numpy as np

from tectum.boards import Board, find_board
from tectum.events.fpga.patterns import busy_stream
from tectum.events.params import EventParams
from tectum.events.scene.model import SceneModel
from tectum.events.scene.params import MOST_COUNT, FrameParams
from tectum.events.stream import TICK, Sensor
from tectum.video.convnet.quantiser import quantise
from tectum_firmware.scene.decoding import CLASSES
from tectum_sim.cases.graphs import GraphWriter
from tectum_sim.cases.networks import graph_of

_STRIDE = 4


def small_board() -> Board:
    """A Zynq with room for one tile."""
    return find_board({"name": "small", "part": "xc7z020clg400-1", "budget": {"dsps": 40}})


def random_scene(slices: int, seed: int = 0, **front: object) -> SceneModel:
    """A DAVIS240 at an eighth of its size, whose frames end now by count and now by time."""
    usual = EventParams(
        Sensor(240, 180), 2, downscale=8, refractory_us=40, neighbour_us=0, detect_window=200
    )
    frames = FrameParams(replace(usual, **{"expiry_us": 9000, **front}), slices)  # type: ignore[arg-type]
    height, width, channels = frames.frame_shape
    net, random = GraphWriter((channels, height, width), seed), np.random.default_rng(seed)
    x = net.convolve(net.input, 8, (4, 4), strides=(_STRIDE, _STRIDE), pads=(0, 0, 3, 3))
    graph = graph_of(net.model(net.convolve(net.node("Tanh", x), CLASSES.start + 2, (1, 1))))
    counts = random.integers(-9, MOST_COUNT + 1, (8, *frames.frame_shape), np.int8).clip(0)
    mask = random.random((height, width)) < 0.05 if frames.front.hot_pixel_mask else None
    return SceneModel(frames, ("a", "b"), quantise(graph, counts, 0.25), _STRIDE, 0.3, mask)


def recorded(model: SceneModel, count: int, seed: int = 0) -> np.ndarray:
    """A busy stream as a file could hold it: with no tick, and nothing off the sensor."""
    events, (width, height) = busy_stream(model.params, count, seed), model.params.sensor
    return events[(events["p"] != TICK) & (events["x"] < width) & (events["y"] < height)]
