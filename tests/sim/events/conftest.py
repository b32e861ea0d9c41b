import pytest

from tectum.events.params import EventParams
from tectum.events.stream import Sensor

# Small engines that between them have every block. Their odd sizes are on purpose.
SHAPES = {
    "paper": EventParams(
        Sensor(45, 34),
        classes=3,
        count_window=150,
        depth=4,
        words=13,
        class_window=200,
        detect_window=250,
    ),
    "extended": EventParams(
        Sensor(70, 50),
        classes=3,
        crop=(5, 3, 53, 39),
        downscale=2,
        hot_pixel_mask=True,
        refractory_us=200,
        neighbour_us=3000,
        subsample=1,
        count_window=128,
        count_bits=3,
        polarity=True,
        trees=3,
        depth=3,
        words=7,
        cells=(3, 2),
        class_window=270,
        square_root=True,
        weight_bits=7,
        background=1,
        detector="box",
        detect_window=160,
        votes=2,
        expiry_us=400_000,
        heat_cell=4,
        radius=2,
        floor_shift=3,
        min_mass=36,
        min_margin=800,
        even_margin=1500,
    ),
}


@pytest.fixture(scope="session")
def shapes():
    return SHAPES
