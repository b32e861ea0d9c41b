"""The accelerator's size, and its preset for a board."""

from dataclasses import dataclass

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.video.convnet.arithmetic import MAX_PRODUCT
from tectum.video.convnet.grid import GROUP_CHANNELS, LANES, MAX_MEMORY_BYTES, MAX_TILES
from tectum.video.convnet.sizing import largest_within
from tectum.video.convnet.words import INSTRUCTION

_POWERS_OF_TWO = {
    "line_bytes": (256, 2**15),
    "weight_steps": (32, 2**12),
    "output_words": (32, 2**10),
    "channels": (16, 2**10),
}


@dataclass(frozen=True)
class ConvnetParams:
    """Sizes the gateware, and tells the compiler what it may use."""

    tiles: int
    # Whether a multiplier is 25 bits wide, as a DSP48E1's, and so takes two weights at once.
    packed: bool
    # Each tile's copy of the input rows.
    line_bytes: int
    # Weights on chip, in clocks' worth: LANES * GROUP_CHANNELS bytes each.
    weight_steps: int
    output_words: int
    # Output channels of one pass.
    channels: int
    # The AXI memory: the most that it can have, and the clocks from a request to its answer.
    memory_bytes: int
    memory_latency_cycles: int

    def __post_init__(self) -> None:
        for name, (least, most) in _POWERS_OF_TWO.items():
            value = getattr(self, name)
            if value.bit_count() != 1 or not least <= value <= most:
                raise TectumError(f"{name} is {value}. Use a power of two from {least} to {most}.")
        for name, most in ("tiles", MAX_TILES), ("memory_bytes", MAX_MEMORY_BYTES):
            if not 1 <= getattr(self, name) <= most:
                raise TectumError(f"{name} is {getattr(self, name)}. Use 1 to {most}.")

    @property
    def peak_macs(self) -> int:
        return self.tiles * LANES * GROUP_CHANNELS

    @property
    def accumulator_bits(self) -> int:
        """Enough for the longest dot product whose weights fit on chip, at its extreme."""
        return (self.weight_steps * LANES * MAX_PRODUCT).bit_length() + 1

    def shape(self) -> dict[str, int]:
        return {"lanes": LANES, "instruction_bits": INSTRUCTION.width}

    def capacity(self) -> dict[str, int]:
        """A program runs on any accelerator that has at least these."""
        return {name: getattr(self, name) for name in ("tiles", *_POWERS_OF_TWO)}


def preset(board: Board) -> ConvnetParams:
    usual = ConvnetParams(**board.family.convnet)
    return largest_within(board, usual) if board.table else usual
