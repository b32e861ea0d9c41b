"""What the event engine takes of an FPGA, estimated from its parameters alone."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.events import memory_map
from tectum.events.params import GAIN_BITS, EventParams

# The arg-max compares this many classes with each other at once.
ALL_PAIRS = 10

# The shapes of an 18 Kb block RAM, as depth and width. With two read ports the last is lost.
_SHAPES = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))
_MOST_TILES = 12
# The share of a device's logic that still routes, and the RAM left for a host link.
_USABLE = 0.7
_LINK_BRAMS = {"xc7": 4, "xc6v": 24, "ecp5": 24}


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
    """A memory as `count` tiles of `depth` words, which take `blocks` of 18 Kb in all."""

    blocks: int
    count: int
    depth: int

    @classmethod
    def of(cls, words: int, width: int, *, two_reads: bool = False) -> "RamTiles":
        """The fewest blocks, and then the fewest tiles."""
        choices = []
        for depth, bits in _SHAPES[:-1] if two_reads else _SHAPES:
            count = -(-words // depth)
            if count <= _MOST_TILES or not choices:
                choices.append(cls(count * -(-width // bits), count, depth))
        return min(choices)


def touched_rows(counters: int, epoch: int) -> tuple[int, int]:
    """The rows and row width of a bitmap of `counters` that is swept within `epoch` clocks."""
    width = max(1 << _bits(-(-counters // epoch)), 2)
    return max(-(-counters // width), 2), width


@dataclass(frozen=True)
class Cost:
    """`luts` includes `memory_luts`. `memories` gives the block RAMs of each by name."""

    luts: int
    memory_luts: int
    ffs: int
    dsps: int
    memories: dict[str, float]

    @property
    def brams(self) -> float:
        return sum(self.memories.values())


def cost(params: EventParams, family: str, filters: bool = True) -> Cost:
    scale = 1 if family == "ecp5" else 0.5
    memories = {name: n * scale for name, n in _block_rams(params, filters).items() if n}
    multipliers = 2 * params.trees * params.classes * params.square_root
    multipliers *= -(-params.weight_bits // (18 if family == "ecp5" else 25))
    luts, memory_luts = _luts(params, family, filters)
    dsps = multipliers + 2 * (params.detector == "box")
    return Cost(luts, memory_luts, _ffs(params, family, filters), dsps, memories)


def latency_cycles(params: EventParams) -> int:
    """From filtered event to class."""
    summing = 1 + _bits(params.trees) if params.trees > 1 or params.square_root else 0
    extensions = 3 * (params.slots > 1) + 9 * params.square_root + summing
    extensions += RamTiles.of(params.bins, params.weight_bits, two_reads=True).count > 1
    return 12 + 2 * params.depth + extensions + _bits(-(-params.classes // ALL_PAIRS))


def shortfall(params: EventParams, board: Board, filters: bool = True) -> str | None:
    """Why the engine does not fit `board` beside a host link, and what would. None if it fits."""
    reason = _lacking(params, board, filters)
    if reason is None:
        return None
    for change in _smaller(params):
        try:
            if _lacking(replace(params, **change), board, filters) is None:
                settings = " and ".join(f"{name} = {value}" for name, value in change.items())
                return f"{reason} It would fit with {settings}."
        except TectumError:
            continue
    return f"{reason} `tectum events train --board {board.name}` picks settings that fit."


def _lacking(params: EventParams, board: Board, filters: bool) -> str | None:
    needs = cost(params, board.family, filters)
    brams = needs.brams + _LINK_BRAMS[board.family]
    if brams > board.brams:
        name, size = max(needs.memories.items(), key=lambda memory: memory[1])
        return (
            f"The design needs {brams:g} block RAMs and {board.name} has {board.brams:g}; "
            f"the {name} takes {size:g}."
        )
    for name, needed, available in (
        ("LUTs as memory, for the count matrix,", needs.memory_luts, board.memory_luts * 0.85),
        ("LUTs", needs.luts, board.luts * _USABLE),
        ("flip-flops", needs.ffs, board.ffs * _USABLE),
        ("multipliers", needs.dsps, board.dsps),
    ):
        if needed > available:
            return f"The design needs {needed} {name} and {board.name} can route {available:.0f}."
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


def _blocks(depth: int, width: int, *, two_reads: bool = False) -> int:
    """18 Kb blocks. Synthesis puts a small memory in LUTs instead."""
    if depth <= 128 and not two_reads:
        return 0
    return RamTiles.of(depth, width, two_reads=two_reads).blocks


def _epoch_counter(counters: int, width: int, epoch: int) -> int:
    return _blocks(counters, width) + 2 * _blocks(*touched_rows(counters, epoch))


def _block_rams(params: EventParams, filters: bool) -> dict[str, int]:
    (width, height), trees = params.field, params.trees
    cells, count_bits = ViewBanks.of(params).cells, params.count_window.bit_length()
    term_bits = _bits(params.bins) + GAIN_BITS * params.square_root
    levels = (memory_map.tree_level(0, level) for level in range(params.depth + 1))
    landmarks, mask = memory_map.landmarks(params, 0), memory_map.hot_pixels(params)
    if params.detector == "box":
        grid = params.heat_grid
        heat = 2 * _blocks(grid.height << _bits(grid.width), params.detect_window.bit_length())
    else:
        heat = _epoch_counter(width * height, _bits(params.detect_window), params.detect_window)
    return {
        "hot-pixel mask": (filters and params.hot_pixel_mask) * _blocks(mask.depth, mask.width),
        "filters' map of times": (filters and params.filtered)
        * 16
        * _blocks(-(-width // 4) * -(-height // 4), 33),
        "count matrix": 3 * _blocks(cells, count_bits),
        "count window's FIFO": sum(
            _blocks(params.count_window - 1, bits) for bits in (_bits(cells), count_bits)
        ),
        "k-d tree": trees * sum(_blocks(level.depth, level.width) for level in levels),
        "square root's histogram": params.square_root
        * trees
        * _epoch_counter(params.bins, GAIN_BITS, params.class_window),
        "SVM's weight memory": trees
        * params.classes
        * _blocks(params.bins, params.weight_bits, two_reads=True),
        "class window's FIFO": _blocks(params.class_window - 1, trees * term_bits),
        "landmark bitmap": trees * _blocks(landmarks.depth, landmarks.width),
        "heat map": heat,
    }


def _luts(params: EventParams, family: str, filters: bool) -> tuple[int, int]:
    banks, bits = ViewBanks.of(params), params.count_bits
    count = 64 * banks.planes
    view = count * -(-banks.depth // 64) * -(-bits // 3) * 4
    contenders = min(params.classes, ALL_PAIRS)
    logic = (
        1500
        + count * (2 * bits + 14)
        + params.trees * params.depth * (count * bits // 3 + 50)
        + params.classes * (3 * params.score_bits + params.trees * 4 * params.term_bits)
        + contenders * contenders * params.score_bits // 3
        + params.square_root * params.trees * 300
        + (filters and params.filtered) * 2500
    )
    if family == "ecp5":
        view = count * -(-banks.depth // 16) * -(-bits // 4) * 6
        logic = 2 * logic + count * bits * banks.depth // 32
    return view + logic, view + 500


def _ffs(params: EventParams, family: str, filters: bool) -> int:
    patch = 64 * params.planes * params.count_bits
    return (
        2000
        + patch * (2 * params.depth - 1)
        + params.classes * (2 * params.score_bits + params.trees * 4 * params.term_bits)
        + (filters and params.filtered) * 2000
    )
