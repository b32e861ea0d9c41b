"""The families of FPGAs, a file each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from tectum.hardware.resources import Resources
from tectum.integers import divide_up


class Fabric(NamedTuple):
    """What the event engine's parts take. The numbers are fitted to Yosys's counts."""

    block_ram_kbits: int  # Of the blocks in which the family's block RAMs are counted.
    multiplier_bits: int  # Of the wider operand.
    largest_lut_ram_bits: int  # Synthesis puts a larger memory in block RAM.
    lut_ram_cell: tuple[int, int, int]  # Its words, their width, and its LUTs.
    multiplexer_luts: float  # For each input bit.
    comparator_luts: float  # For each bit.
    tree_level_luts: int
    control_factor: int  # LUTs of plain logic, for each that a Xilinx part needs.
    waiting_ffs: int  # For each clock that an event's fields only wait. Shift registers spare them.


class Link(NamedTuple):
    """The host link, with the registers, the AER receiver and the clocks that go with it."""

    kind: str  # `zynq`, `udp` or `serial`; or `core`, where the user's own design is the host.
    logic: Mapping[str, Resources]  # By engine: Yosys's counts, without the link's AXI memory.
    ram_block_bytes: int | None = None  # Of that memory, where it is block RAM.
    bytes_per_s: float | None = None  # The line's rate, where it is not a 64-bit word a clock.

    def cost(self, engine: str, memory_bytes: int) -> Resources:
        blocks = divide_up(memory_bytes, self.ram_block_bytes) if self.ram_block_bytes else 0
        return self.logic[engine].plus(Resources(0, 0, blocks, 0, 0))


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    clock_mhz: Mapping[str, int]  # By engine.
    link: Link
    fabric: Fabric
    roomy_share: float  # Of the logic: what training may fill, so that routing meets the clock.
    convnet: Mapping[str, Any]  # The fields of `ConvnetParams`.
    convnet_logic: tuple[Resources, Resources]  # Of its shared blocks, and of each tile.
    synthesis: str  # Yosys's command.
    toolchains: tuple[str, ...]  # In order of preference.
    # Whether a router takes Yosys's netlist, which Tectum then tunes, and not only the Verilog.
    routes_netlist: bool = True
