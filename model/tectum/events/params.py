"""The one parameter object that sizes both the exact model and the hardware."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from tectum.errors import TectumError, check_within
from tectum.events.stream import MAX_SIDE, Sensor
from tectum.files.model_file import with_tuples
from tectum.integers import divide_up, index_bits

MAX_CLASSES = 256
MAX_TREES = 4
MAX_DEPTH = 11
MIN_WINDOW, MAX_WINDOW = 128, 65_535
MAX_FILTER_US = (1 << 20) - 1
MAX_EXPIRY_US = 1 << 30
GAIN_BITS = 8
CHECK_BITS = 7  # Of the fold of all scores, by which `verify` sees one wrong weight.
MARGIN_BITS = 20  # The scores' highest bits, which are all that a margin takes.
MAX_MARGIN = (1 << MARGIN_BITS) - 1
# Clocks that a window's report needs besides the scans of the heat map.
_REPORT_CYCLES = 64


@dataclass(frozen=True)
class EventParams:
    """The defaults are the paper's FPGA. docs/event-engine.md gives the arithmetic.

    `shape` and `capacity` size the hardware. The rest is loaded with the ROMs.
    """

    # With the sensor, the crop, the cells and the heat map's cell, these make the `shape`.
    WIRED: ClassVar = (
        *("downscale", "hot_pixel_mask", "filtered", "subsample", "count_window", "count_bits"),
        *("polarity", "trees", "depth", "class_window", "square_root", "weight_bits"),
        "detect_window",
    )

    sensor: Sensor
    classes: int
    crop: tuple[int, int, int, int] | None = None  # x, y, width, height
    downscale: int = 1
    hot_pixel_mask: bool = False
    refractory_us: int = 1000  # 0 turns the filter off
    neighbour_us: int = 5000  # 0 turns the filter off
    subsample: int = 2
    count_window: int = 5000
    count_bits: int = 7
    polarity: bool = False
    trees: int = 1
    depth: int = 10
    words: int = 950
    cells: tuple[int, int] = (1, 1)  # columns, rows
    class_window: int = 10_000
    square_root: bool = False
    weight_bits: int = 16
    background: int | None = None  # the class that means "nothing here"
    detector: str = "paper"
    detect_window: int = 10_000
    votes: int = 1
    expiry_us: int = 0  # 0 holds an answer for ever
    # The `box` detector alone uses these.
    heat_cell: int = 8
    radius: int = 4
    floor_shift: int = 4
    min_mass: int = 1
    min_margin: int = 0  # under this lead over the second class, nothing is found
    even_margin: int = 1  # the lead that gives a confidence of one half

    def __post_init__(self) -> None:
        for name, side in zip(("width", "height"), self.sensor, strict=True):
            check_within(f"the sensor's {name}", side, 1, MAX_SIDE)
        x, y, width, height = self.view
        check_within("the crop's x", x, 0, self.sensor.width - 1)
        check_within("the crop's y", y, 0, self.sensor.height - 1)
        check_within("the crop's width", width, 1, self.sensor.width - x)
        check_within("the crop's height", height, 1, self.sensor.height - y)
        for name in ("downscale", "subsample", "heat_cell"):
            _one_of(name, getattr(self, name), (1, 2, 4, 8, 16, 32))
        _one_of("detector", self.detector, ("paper", "box"))
        check_within("classes", self.classes, 2, MAX_CLASSES)
        check_within("background", self.background or 0, 0, self.classes - 1)
        check_within("refractory_us", self.refractory_us, 0, MAX_FILTER_US)
        check_within("neighbour_us", self.neighbour_us, 0, MAX_FILTER_US)
        check_within("count_window", self.count_window, MIN_WINDOW, MAX_WINDOW)
        check_within("count_bits", self.count_bits, 2, 7)
        check_within("trees", self.trees, 1, MAX_TREES)
        check_within("depth", self.depth, 1, MAX_DEPTH)
        check_within("words", self.words, 2, 1 << self.depth)
        for count in self.cells:
            check_within("cells", count, 1, 8)
        check_within("class_window", self.class_window, MIN_WINDOW, MAX_WINDOW)
        check_within("weight_bits", self.weight_bits, 2, 63 - (self.score_bits - self.weight_bits))
        check_within("detect_window", self.detect_window, self.min_detect_window, MAX_WINDOW)
        check_within("votes", self.votes, 1, self.trees)
        check_within("expiry_us", self.expiry_us, 0, MAX_EXPIRY_US)
        check_within("radius", self.radius, 1, 255)
        check_within("floor_shift", self.floor_shift, 0, 15)
        check_within("min_mass", self.min_mass, 1, self.detect_window)
        check_within("min_margin", self.min_margin, 0, MAX_MARGIN)
        check_within("even_margin", self.even_margin, 1, MAX_MARGIN)

    @property
    def view(self) -> tuple[int, int, int, int]:
        """The part of the sensor that is used."""
        return self.crop or (0, 0, self.sensor.width, self.sensor.height)

    @property
    def field(self) -> Sensor:
        """The pixels that the engine sees, after the crop and the downscale."""
        return _shrink(Sensor(*self.view[2:]), self.downscale)

    @property
    def matrix(self) -> Sensor:
        """The count matrix's cells."""
        return _shrink(self.field, self.subsample)

    @property
    def heat_grid(self) -> Sensor:
        return _shrink(self.field, self.heat_cell if self.detector == "box" else 1)

    @property
    def filtered(self) -> bool:
        return bool(self.refractory_us or self.neighbour_us)

    @property
    def planes(self) -> int:
        return 2 if self.polarity else 1

    @property
    def slots(self) -> int:
        """The bins of one word: one for each spatial cell and polarity."""
        return self.cells[0] * self.cells[1] * self.planes

    @property
    def bins(self) -> int:
        return self.words * self.slots

    @property
    def term_bits(self) -> int:
        """The width of what one tree adds to a score for one event."""
        return self.weight_bits + (GAIN_BITS if self.square_root else 0)

    @property
    def score_bits(self) -> int:
        """Enough for a full window of the largest weight, on top of the largest bias."""
        return self.term_bits + index_bits(self.class_window * self.trees) + 1

    @property
    def margin_shift(self) -> int:
        """The low bits of the scores that a margin leaves out."""
        return max(self.score_bits - MARGIN_BITS, 0)

    @property
    def min_detect_window(self) -> int:
        """One window's heat map is scanned twice while the next window fills."""
        scan = (self.heat_grid.width + 1) * (self.heat_grid.height + 1)
        return max(MIN_WINDOW, 2 * scan + _REPORT_CYCLES if self.detector == "box" else 0)

    def shape(self) -> dict[str, int]:
        """What hardware must equal to run this model."""
        return {
            "sensor_width": self.sensor.width,
            "sensor_height": self.sensor.height,
            **dict(zip(("crop_x", "crop_y", "crop_width", "crop_height"), self.view, strict=True)),
            **{name: int(getattr(self, name)) for name in self.WIRED},
            "cell_columns": self.cells[0],
            "cell_rows": self.cells[1],
            "heat_cell": self.heat_cell if self.detector == "box" else 0,
        }

    def capacity(self) -> dict[str, int]:
        """What hardware must reach to run this model."""
        return {"classes": self.classes, "words": self.words}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> EventParams:
        return cls(**with_tuples(stored) | {"sensor": Sensor(*stored["sensor"])})


def _shrink(size: Sensor, factor: int) -> Sensor:
    return Sensor(divide_up(size.width, factor), divide_up(size.height, factor))


def _one_of(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        listed = ", ".join(map(str, choices))
        raise TectumError(f"{name} is {value}, and must be one of {listed}.")
