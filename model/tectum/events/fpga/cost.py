"""What the event engine takes of an FPGA, estimated from its parameters alone."""

from tectum.boards.families import Fabric, Family
from tectum.events.fpga import memory_map
from tectum.events.fpga.ram_layout import ViewBanks, weight_tiles
from tectum.events.params import GAIN_BITS, EventParams
from tectum.hardware.ram_tiles import RamTiles, touched_rows
from tectum.hardware.resources import Cost
from tectum.integers import divide_up, index_bits

# The arg-max compares this many classes with each other at once.
ALL_PAIRS = 10
_TIME_BITS = 33  # With the bit that says that the pixel has fired.


def cost(params: EventParams, family: Family, filters: bool = True) -> Cost:
    fabric = family.fabric
    scale = 18 / fabric.block_ram_kbits
    memories = {name: n * scale for name, n in _block_rams(params, fabric, filters).items() if n}
    multipliers = 2 * params.trees * params.classes * params.square_root
    multipliers *= divide_up(params.weight_bits, fabric.multiplier_bits)
    luts, memory_luts = _luts(params, fabric, filters)
    dsps = multipliers + 2 * (params.detector == "box")
    return Cost(luts, memory_luts, _ffs(params, fabric, filters), dsps, memories)


def _block_rams(params: EventParams, fabric: Fabric, filters: bool) -> dict[str, int]:
    """In 18 Kb blocks."""

    def blocks(depth: int, width: int, two_reads: bool = False) -> int:
        in_luts = depth * width <= fabric.largest_lut_ram_bits
        return 0 if in_luts else RamTiles.of(depth, width, two_reads=two_reads).blocks

    def epoch_counter(counters: int, width: int, epoch: int) -> int:
        return blocks(counters, width) + 2 * blocks(*touched_rows(counters, epoch))

    (width, height), trees = params.field, params.trees
    cells, count_bits = ViewBanks.of(params).cells, params.count_window.bit_length()
    term_bits = index_bits(params.bins) + GAIN_BITS * params.square_root
    levels = (memory_map.tree_level(0, level) for level in range(params.depth + 1))
    landmarks, mask = memory_map.landmarks(params, 0), memory_map.hot_pixels(params)
    weights = blocks(params.bins, params.weight_bits, two_reads=True)
    if params.detector == "box":
        grid = params.heat_grid
        heat = 2 * blocks(grid.height << index_bits(grid.width), params.detect_window.bit_length())
    else:
        heat = epoch_counter(width * height, index_bits(params.detect_window), params.detect_window)
    return {
        "hot-pixel mask": (filters and params.hot_pixel_mask) * blocks(mask.depth, mask.width),
        "filters' map of times": (filters and params.filtered)
        * 16
        * blocks(_map_words(params), _TIME_BITS),
        "count matrix": 3 * blocks(cells, count_bits),
        "count window's FIFO": sum(
            blocks(params.count_window - 1, bits) for bits in (index_bits(cells), count_bits)
        ),
        "k-d tree": trees * sum(2 * blocks(level.depth // 2, level.width) for level in levels),
        "square root's histogram": params.square_root
        * trees
        * epoch_counter(params.bins, GAIN_BITS, params.class_window),
        "SVM's weight memory": trees * params.classes * weights,
        "class window's FIFO": blocks(params.class_window - 1, trees * term_bits),
        "landmark bitmap": trees * blocks(landmarks.depth, landmarks.width),
        "heat map": heat,
    }


def _map_words(params: EventParams) -> int:
    """Of each of the 16 banks of the filters' map."""
    return divide_up(params.field.width, 4) * divide_up(params.field.height, 4)


def _luts(params: EventParams, fabric: Fabric, filters: bool) -> tuple[int, int]:
    """All LUTs, and those used as memory. The constants are fitted to Yosys's counts."""
    view, bits = ViewBanks.of(params), params.count_bits
    banks, levels = 64 * view.planes, params.trees * params.depth
    (words, width, size), per_input = fabric.lut_ram_cell, fabric.multiplexer_luts
    rows = divide_up(view.depth, words)
    memory = banks * rows * divide_up(bits, width) * size + levels * fabric.tree_level_luts
    memory += 330 + 60 * params.trees * (1 + params.square_root) + 100 * (params.detector == "box")
    times = RamTiles.of(_map_words(params), _TIME_BITS)
    contenders = min(params.classes, ALL_PAIRS)
    terms = params.classes * params.trees * params.term_bits
    logic = (
        banks * (bits * (1 + rows * per_input) + index_bits(view.depth) + rows + 3)
        + levels * (banks * bits * per_input + 45)
        + params.classes * params.score_bits * (2.5 + (params.classes > ALL_PAIRS))
        + terms * (2 + weight_tiles(params).tiles * per_input / (1 + params.square_root))
        + contenders * (contenders - 1) * params.score_bits * fabric.comparator_luts
        + (filters and params.filtered) * 16 * _TIME_BITS * times.tiles * per_input
    )
    fixed = (
        1550
        + 120 * bool(params.crop)
        + 130 * (filters and params.hot_pixel_mask)
        + (60 + 40 * params.trees) * (params.slots > 1)
        + (50 + 45 * params.classes) * (params.detector == "box")
        + 330 * params.trees * params.square_root
        + 1550 * (filters and params.filtered)
    )
    return round(memory + logic + fixed * fabric.control_factor), memory


def _ffs(params: EventParams, fabric: Fabric, filters: bool) -> int:
    view = ViewBanks.of(params)
    banks = 64 * view.planes
    waiting = (20 + 2 * params.depth + 14 * params.square_root) * fabric.waiting_ffs
    return (
        2500
        + waiting
        + banks * (params.count_bits * (2 * params.depth - 1) + 2 * index_bits(view.depth) + 3)
        + params.trees * (params.depth * 70 + 250 * params.square_root)
        + params.classes * (2 * params.score_bits + 40 * (params.detector == "box"))
        + params.classes * params.trees * params.term_bits * (2 + params.square_root)
        + 2600 * (filters and params.filtered)
    )
