import os
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from tectum.events.answers import Fate
from tectum.events.exact import ExactEngine
from tectum.events.fpga.patterns import busy_stream
from tectum.events.model import EventModel
from tectum.events.params import EventParams
from tectum.events.recording import open_recording
from tectum.events.stream import Sensor
from tectum.files.model_file import ModelFile
from tectum_gateware.events.arg_max import ArgMax, Margin
from tectum_gateware.events.box_finder import BoxFinder
from tectum_gateware.events.count_matrix import CountMatrix
from tectum_gateware.events.field_of_view import FieldOfView
from tectum_gateware.events.filters import NoiseFilters
from tectum_gateware.events.heat_map import HeatMap
from tectum_gateware.events.histogram import Gains, SpatialCells
from tectum_gateware.events.hot_pixel_mask import HotPixelMask
from tectum_gateware.events.kd_tree import KdTrees
from tectum_gateware.events.landmarks import Landmarks
from tectum_gateware.events.mean import Mean
from tectum_gateware.events.svm import FreeRunningSvm
from tectum_gateware.events.windows import Windows
from tectum_sim.benches.event_benches import bench_block, bench_engine
from tectum_sim.cases.random_model import random_model

pytestmark = pytest.mark.cocotb
EVENTS = 5000
TINY = {"sensor": Sensor(3, 2), "subsample": 4}


def case(block, shape, slow=True, **changes):
    name = "-".join([block.__name__, shape, *changes])
    return pytest.param(block, shape, changes, id=name, marks=[pytest.mark.slow] * slow)


@pytest.mark.parametrize(
    ("block", "shape", "changes"),
    [
        case(FieldOfView, "paper"),
        case(FieldOfView, "extended"),
        case(HotPixelMask, "extended"),
        case(NoiseFilters, "paper", slow=False),
        case(NoiseFilters, "extended", refractory_us=0),
        case(NoiseFilters, "extended", neighbour_us=0),
        case(NoiseFilters, "paper", **TINY),
        case(CountMatrix, "paper", slow=False, sensor=Sensor(64, 31)),
        case(CountMatrix, "extended"),
        case(CountMatrix, "paper", **TINY),
        case(KdTrees, "paper"),
        case(KdTrees, "extended", depth=8, words=200),
        case(SpatialCells, "extended"),
        case(Gains, "extended"),
        case(Gains, "extended", cells=(1, 1), words=2, class_window=1000),
        case(FreeRunningSvm, "paper"),
        case(FreeRunningSvm, "paper", trees=2, weight_bits=40),
        case(FreeRunningSvm, "extended"),
        case(FreeRunningSvm, "extended", depth=8, words=200, trees=1, votes=1, class_window=1100),
        case(ArgMax, "paper", classes=10),
        case(ArgMax, "paper", slow=False, classes=23, weight_bits=2),
        case(Margin, "extended", classes=2),
        case(Margin, "extended", classes=5, square_root=False),
        case(Margin, "extended", classes=23, weight_bits=16),
        case(Landmarks, "paper"),
        case(Landmarks, "extended"),
        case(Windows, "extended", slow=False),
        case(Windows, "extended", expiry_us=300),
        case(Windows, "paper"),
        case(HeatMap, "paper"),
        case(BoxFinder, "extended"),
        case(Mean, "paper"),
        case(Mean, "extended"),
    ],
)
def test_block(shapes, block, shape, changes):
    params = replace(shapes[shape], **changes)
    assert bench_block(block, random_model(params), busy_stream(params, EVENTS)) == 2


@pytest.mark.parametrize("shape", ["paper", "extended"])
def test_the_stream_reaches_every_case(shapes, shape):
    params = shapes[shape]
    answers = ExactEngine(random_model(params))(busy_stream(params, EVENTS))
    assert set(answers.fates) == set(Fate)
    assert len(answers.labels) > 3 * params.class_window
    assert len(set(answers.labels)) > 1
    assert answers.reports["found"].sum() > 1
    if params.expiry_us:
        assert answers.reports["expired"].any()
        assert not answers.reports["found"][~answers.reports["expired"]].all()


@pytest.mark.parametrize("shape", ["paper", "extended"])
def test_engine(shapes, shape):
    params = shapes[shape]
    smaller = replace(params, classes=2, words=params.words - 2, refractory_us=50, votes=1)
    models = random_model(params), random_model(smaller, seed=1)
    assert bench_engine(*models, busy_stream(params, EVENTS)) == 3


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("MODEL"), reason="`make sim MODEL=...` names one")
def test_the_users_own_model():
    """The first 40,000 events. `tectum verify` runs whole recordings."""
    model_file = ModelFile.load(os.environ["MODEL"])
    if model_file.engine != "events":
        pytest.skip("MODEL is for video")
    model = EventModel.from_file(model_file)
    events = busy_stream(model.params, 40_000)
    if path := os.environ.get("INPUT"):
        recording = open_recording(path).for_model(model.params.sensor, model.files_sensor)
        events = np.array(next(recording.chunks())[:40_000])
    tests = ["on_the_predicted_clock", "under_stalls_and_a_clear"]
    assert bench_engine(model, model, events, tests) == 2


def random_shape(seed):
    random = Random(seed)
    pick = random.choice
    sensor = Sensor(*pick([(34, 34), (64, 32), (1280, 720), (304, 240), (7, 90), (128, 9)]))
    downscale = 16 if sensor.width > 1000 else 4 if sensor.width > 300 else pick([1, 1, 2])
    depth, trees = pick([1, 2, 5, 7]), pick([1, 2, 4])
    params = EventParams(
        sensor,
        classes=pick([2, 4, 11]),
        crop=pick([None, (1, 2, sensor.width - 2, sensor.height - 2)]),
        downscale=downscale,
        hot_pixel_mask=pick([False, True]),
        refractory_us=pick([0, 300]),
        neighbour_us=pick([0, 20_000]),
        subsample=pick([1, 2, 4]),
        count_window=pick([128, 256, 260, 700]),
        count_bits=pick([2, 4, 7]),
        polarity=pick([False, True]),
        trees=trees,
        depth=depth,
        words=random.randint(2, 1 << depth),
        cells=pick([(1, 1), (1, 2), (4, 4), (3, 1)]),
        class_window=pick([128, 512, 516, 1100]),
        square_root=pick([False, True]),
        weight_bits=pick([3, 16, 33]),
        detector=pick(["paper", "box"]),
        heat_cell=pick([4, 8, 32]),
        votes=random.randint(1, trees),
        expiry_us=pick([0, 2_000_000]),
        min_margin=pick([0, 300]),
        even_margin=pick([1, 500]),
    )
    return replace(params, detect_window=max(params.min_detect_window, pick([128, 256, 257])))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_engine_of_a_random_shape(seed):
    params = random_shape(seed)
    model = random_model(params, seed)
    events = busy_stream(params, EVENTS, seed)
    assert bench_engine(model, model, events, ["on_the_predicted_clock"]) == 1
