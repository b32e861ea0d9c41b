"""Where the event engine's memories lie on its load port.

No address depends on the number of classes or words, so a model loads into larger hardware.
"""

from tectum.events.params import MARGIN_BITS, EventParams
from tectum.hardware.layout import Layout
from tectum.hardware.rom import Region
from tectum.integers import divide_up

BITMAP_ROW = 32

# The parameters that need no new hardware. `background` is all ones if there is none.
SETTINGS = Layout(
    refractory_us=20,
    neighbour_us=20,
    classes=9,
    background=9,
    votes=3,
    expiry_us=31,
    radius=8,
    floor_shift=4,
    min_mass=16,
    min_margin=MARGIN_BITS,
    even_margin=MARGIN_BITS,
)
SETTINGS_REGION = Region(0, 1, SETTINGS.width)

# An inner node, once its place in its level has made the pointers needless.
TEST = Layout(dx=3, dy=3, other_plane=1, threshold=6)


def bias(params: EventParams, label: int) -> Region:
    return Region(0x1000 + 2 * label, 1, params.score_bits)


def tree_level(tree: int, level: int) -> Region:
    """Both children of each node above: two `TEST`s, or two words below the last level.

    Level 0 holds the root as a left child.
    """
    return Region(0x10_0000 + (tree << 16) + (level << 12), 1 << max(level - 1, 0), 2 * TEST.width)


def landmark_bits(params: EventParams) -> int:
    """The length of one class's bitmap, which is indexed by `word * planes + p`."""
    return max(params.planes << params.depth, BITMAP_ROW)


def landmarks(params: EventParams, tree: int) -> Region:
    rows = params.classes * landmark_bits(params) // BITMAP_ROW
    return Region(0x20_0000 + (tree << 16), rows, BITMAP_ROW)


def hot_pixels(params: EventParams) -> Region:
    """Indexed by `y * width + x` in the field."""
    return Region(
        0x40_0000, divide_up(params.field.width * params.field.height, BITMAP_ROW), BITMAP_ROW
    )


def weights(params: EventParams, tree: int, label: int) -> Region:
    return Region(0x8000_0000 + (tree << 28) + (label << 20), params.bins, params.weight_bits)
