import pytest

from tectum.events.params import EventParams
from tectum.events.stream import Sensor
from tectum_sim.cases.random_model import random_model


@pytest.fixture(scope="session")
def tiny_model():
    windows = {"count_window": 128, "class_window": 128, "detect_window": 128}
    sizes = {"depth": 2, "words": 4, "count_bits": 2, "weight_bits": 6}
    return random_model(EventParams(Sensor(32, 32), 2, **windows, **sizes)).to_file()
