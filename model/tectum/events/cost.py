"""What the event engine takes of an FPGA, estimated from its parameters alone."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.events import memory_map
from tectum.events.params import GAIN_BITS, EventParams
from tectum.link_cost import link_cost
from tectum.resources import Cost, Resources

# The arg-max compares this many classes with each other at once.
ALL_PAIRS = 10

# The shapes of an 18 Kb block RAM, as depth and width. With two read ports the last is lost.
_SHAPES = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))
_MOST_TILES = 12
# The share of a device's logic that training fills. A judgement: no fuller ECP5 system was routed.
_ROOMY = {"xc7": 0.7, "xc6v": 0.5, "ecp5": 0.28}


class ViewBanks(NamedTuple):
    """How the count matrix's cells lie in its 8x8 banks: one in each block of 8x8 cells.

    An address is a block's column and row side by side, so that it needs no arithmetic.
    """

    columns: int
    rows: int
    planes: int

    @classmethod
    def of(cls, params: EventParams) -> "ViewBanks":
        return cls(-(-params.matrix.width // 8), -(-params.matrix.height // 8), params.planes)

    @property
    def by_column(self) -> bool:
        """Whether less is wasted with the row in the low bits."""
        return self.columns << _bits(self.rows) < self.rows << _bits(self.columns)

    @property
    def low_bits(self) -> int:
        return _bits(self.rows if self.by_column else self.columns)

    @property
    def depth(self) -> int:
        return max((self.columns if self.by_column else self.rows) << self.low_bits, 2)

    @property
    def cells(self) -> int:
        return self.depth * 64 * self.planes


class RamTiles(NamedTuple):
    """A memory as so many `tiles` of `depth` words, which take `blocks` of 18 Kb in all."""

    blocks: int
    tiles: int
    depth: int

    @classmethod
    def of(cls, words: int, width: int, *, two_reads: bool = False) -> "RamTiles":
        """The fewest blocks, and then the fewest tiles."""
        choices: list[RamTiles] = []
        for depth, bits in _SHAPES[:-1] if two_reads else _SHAPES:
            count = -(-words // depth)
            if count <= _MOST_TILES or not choices:
                choices.append(cls(count * -(-width // bits), count, depth))
        return min(choices)


def touched_rows(counters: int, epoch: int) -> tuple[int, int]:
    """The rows and row width of a bitmap of `counters` that is swept within `epoch` clocks."""
    width = max(1 << _bits(-(-counters // epoch)), 2)
    return max(-(-counters // width), 2), width


def cost(params: EventParams, family: str, filters: bool = True) -> Cost:
    scale = 1 if family == "ecp5" else 0.5
    memories = {name: n * scale for name, n in _block_rams(params, family, filters).items() if n}
    multipliers = 2 * params.trees * params.classes * params.square_root
    multipliers *= -(-params.weight_bits // (18 if family == "ecp5" else 25))
    luts, memory_luts = _luts(params, family, filters)
    dsps = multipliers + 2 * (params.detector == "box")
    return Cost(luts, memory_luts, _ffs(params, family, filters), dsps, memories)


def latency_cycles(params: EventParams) -> int:
    """From filtered event to class."""
    summing = 1 + _bits(params.trees) if params.trees > 1 or params.square_root else 0
    extensions = 3 * (params.slots > 1) + 9 * params.square_root + summing
    extensions += _weight_tiles(params).tiles > 1
    return 12 + 2 * params.depth + extensions + _bits(-(-params.classes // ALL_PAIRS))


def is_roomy(params: EventParams, board: Board) -> bool:
    """Whether the whole system fits `board`, with the room that routing it at full speed needs."""
    return _lacking(params, board, True, _ROOMY[board.family]) is None


def shortfall(params: EventParams, board: Board, filters: bool = True) -> str | None:
    """Why the design does not fit `board`, and what would. None if it fits.

    Without `filters` there is no host link either.
    """
    reason = _lacking(params, board, filters)
    if reason is None:
        return None
    for change in _smaller(params):
        with suppress(TectumError):
            if _lacking(replace(params, **change), board, filters) is None:
                settings = " and ".join(f"{name} = {value}" for name, value in change.items())
                return f"{reason} It would fit with {settings}."
    return f"{reason} `tectum events train --board {board.name}` picks settings that fit."


def _lacking(params: EventParams, board: Board, filters: bool, share: float = 1) -> str | None:
    needs = cost(params, board.family, filters)
    link = link_cost(board.family, "events") if filters else Resources(0, 0, 0, 0, 0)
    if (brams := needs.brams + link.brams) > board.brams:
        name, size = max(needs.memories.items(), key=lambda memory: memory[1])
        return (
            f"The design needs {brams:g} block RAMs and {board.name} has {board.brams:g}; "
            f"the {name} takes {size:g}."
        )
    memory_luts = needs.memory_luts + link.memory_luts
    for name, needed, available in (
        ("LUTs as memory, most for the count matrix,", memory_luts, board.memory_luts * share**0.5),
        ("LUTs", needs.luts + link.luts, board.luts * share),
        ("flip-flops", needs.ffs + link.ffs, board.ffs * share),
        ("multipliers", needs.dsps, board.dsps),
    ):
        if needed > available:
            return f"The design needs {needed} {name} and {board.name} has {available:.0f}."
    return None


def _smaller(params: EventParams) -> list[dict]:
    """Changes that save room, the mildest first."""
    return [
        *({"trees": trees, "votes": 1} for trees in range(params.trees - 1, 0, -1)),
        {"subsample": 2 * params.subsample},
        *({"downscale": factor * params.downscale} for factor in (2, 4, 8)),
        {"square_root": False},
        {"cells": (1, 1)},
    ]


def _bits(count: int) -> int:
    return (count - 1).bit_length()


def _block_rams(params: EventParams, family: str, filters: bool) -> dict[str, int]:
    """In 18 Kb blocks."""

    def blocks(depth: int, width: int) -> int:
        in_luts = depth * width <= (1100 if family == "ecp5" else 2200)
        return 0 if in_luts else RamTiles.of(depth, width).blocks

    def epoch_counter(counters: int, width: int, epoch: int) -> int:
        return blocks(counters, width) + 2 * blocks(*touched_rows(counters, epoch))

    (width, height), trees = params.field, params.trees
    cells, count_bits = ViewBanks.of(params).cells, params.count_window.bit_length()
    term_bits = _bits(params.bins) + GAIN_BITS * params.square_root
    levels = (memory_map.tree_level(0, level) for level in range(params.depth + 1))
    landmarks, mask = memory_map.landmarks(params, 0), memory_map.hot_pixels(params)
    if params.detector == "box":
        grid = params.heat_grid
        heat = 2 * blocks(grid.height << _bits(grid.width), params.detect_window.bit_length())
    else:
        heat = epoch_counter(width * height, _bits(params.detect_window), params.detect_window)
    return {
        "hot-pixel mask": (filters and params.hot_pixel_mask) * blocks(mask.depth, mask.width),
        "filters' map of times": (filters and params.filtered)
        * 16
        * blocks(-(-width // 4) * -(-height // 4), 33),
        "count matrix": 3 * blocks(cells, count_bits),
        "count window's FIFO": sum(
            blocks(params.count_window - 1, bits) for bits in (_bits(cells), count_bits)
        ),
        "k-d tree": trees * sum(2 * blocks(level.depth // 2, level.width) for level in levels),
        "square root's histogram": params.square_root
        * trees
        * epoch_counter(params.bins, GAIN_BITS, params.class_window),
        "SVM's weight memory": trees * params.classes * _weight_tiles(params).blocks,
        "class window's FIFO": blocks(params.class_window - 1, trees * term_bits),
        "landmark bitmap": trees * blocks(landmarks.depth, landmarks.width),
        "heat map": heat,
    }


def _luts(params: EventParams, family: str, filters: bool) -> tuple[int, int]:
    """All LUTs, and those used as memory. The constants are fitted to Yosys's counts."""
    ecp5, view, bits = family == "ecp5", ViewBanks.of(params), params.count_bits
    banks, levels = 64 * view.planes, params.trees * params.depth
    # The words, the width and the LUTs of one cell of LUT RAM, and a multiplexer's LUTs an input.
    words, width, size, per_input = (16, 4, 6, 0.85) if ecp5 else (64, 3, 4, 0.42)
    rows = -(-view.depth // words)
    memory = banks * rows * -(-bits // width) * size + 520 + levels * (45 if ecp5 else 30)
    contenders = min(params.classes, ALL_PAIRS)
    terms = params.classes * params.trees * params.term_bits
    logic = (
        banks * (bits * (1 + rows * per_input) + _bits(view.depth) + rows + 3)
        + levels * (banks * bits * per_input + 45)
        + params.classes * params.score_bits * (2.5 + (params.classes > ALL_PAIRS))
        + terms * (2 + _weight_tiles(params).tiles * per_input / (1 + params.square_root))
        + contenders * (contenders - 1) * params.score_bits * (0.5 if ecp5 else 0.25)
    )
    fixed = (
        1450
        + 450 * (params.detector == "box")
        + 420 * params.trees * params.square_root
        + 1700 * (filters and params.filtered)
    )
    return round(memory + logic + fixed * (2 if ecp5 else 1)), memory


def _ffs(params: EventParams, family: str, filters: bool) -> int:
    view, ecp5 = ViewBanks.of(params), family == "ecp5"
    banks = 64 * view.planes
    # Xilinx keeps what only waits, such as the time, in shift registers.
    waiting = (latency_cycles(params) + 8) * (55 if ecp5 else 10)
    return (
        2500
        + waiting
        + banks * (params.count_bits * (2 * params.depth - 1) + 2 * _bits(view.depth) + 3)
        + params.trees * (params.depth * 70 + 250 * params.square_root)
        + params.classes * 2 * params.score_bits
        + params.classes * params.trees * params.term_bits * (2 + params.square_root)
        + 2600 * (filters and params.filtered)
    )


def _weight_tiles(params: EventParams) -> RamTiles:
    return RamTiles.of(params.bins, params.weight_bits, two_reads=True)
