"""A module of Yosys's JSON, with each net's driver and loads."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

Cell = dict[str, Any]
# A net's number, or a constant such as "0".
Bit = int | str

LUTS = {"INV", *(f"LUT{inputs}" for inputs in range(1, 7))}
FLIP_FLOPS = {"FDRE", "FDSE", "FDCE", "FDPE"}
SHIFT_REGISTERS = {"SRL16E", "SRLC16E", "SRLC32E"}
BLOCK_RAMS = {"RAMB18E1", "RAMB36E1"}
_LOGIC = LUTS | {"MUXF7", "MUXF8", "CARRY4", "IBUF", "OBUF"}


class Pin(NamedTuple):
    """A bit of a cell's port. The module's own outputs are pins of the cell ""."""

    cell: str
    port: str
    place: int


def pins_of(cell: Cell, *, outputs: bool) -> Iterator[tuple[str, int, int]]:
    """The port, the place in it and the net of each input or output that is no constant."""
    for port, bits in cell["connections"].items():
        if (cell["port_directions"][port] == "output") == outputs:
            yield from ((port, at, bit) for at, bit in enumerate(bits) if isinstance(bit, int))


def _is_lut_memory(kind: str) -> bool:
    return kind in SHIFT_REGISTERS or (kind.startswith("RAM") and kind not in BLOCK_RAMS)


def takes_a_lut(kind: str) -> bool:
    return kind in LUTS or _is_lut_memory(kind)


def is_through(kind: str, port: str) -> bool:
    """Whether an input reaches the cell's outputs within the clock."""
    return port.startswith(("A", "DPRA")) if _is_lut_memory(kind) else kind in _LOGIC


class Netlist:
    """Changes go to `module` itself. `drivers` and `loads` are as of the start."""

    def __init__(self, module: dict[str, Any]) -> None:
        self.module, self.cells = module, module["cells"]
        self.drivers: dict[Bit, Pin] = {}
        self.loads: dict[Bit, list[Pin]] = defaultdict(list)
        for name, cell in self.cells.items():
            for port, at, bit in pins_of(cell, outputs=True):
                self.drivers[bit] = Pin(name, port, at)
            for port, at, bit in pins_of(cell, outputs=False):
                self.loads[bit].append(Pin(name, port, at))
        for name, port in module["ports"].items():
            for at, bit in enumerate(port["bits"] if port["direction"] != "input" else ()):
                self.loads[bit].append(Pin("", name, at))
        # Of a net's names, one from the source that is deep in the hierarchy tells most.
        self.names: dict[Bit, str] = {}
        for name in sorted(module["netnames"], key=lambda x: ("$" not in x, x.count("."), -len(x))):
            self.names |= dict.fromkeys(module["netnames"][name]["bits"], name)
        self._last_net = max(x for x in (*self.names, *self.drivers, 1) if isinstance(x, int))

    def of_types(self, types: set[str]) -> list[tuple[str, Cell]]:
        return [(name, cell) for name, cell in self.cells.items() if cell["type"] in types]

    def type_of(self, pin: Pin | None) -> str:
        return self.cells[pin.cell]["type"] if pin and pin.cell else ""

    def sources(self, bit: Bit) -> list[Bit]:
        """The nets that reach `bit` through its driver, within the clock."""
        if not (driver := self.drivers.get(bit)):
            return []
        cell = self.cells[driver.cell]
        return [x for port, _, x in pins_of(cell, outputs=False) if is_through(cell["type"], port)]

    def new_net(self, like: Bit) -> int:
        self._last_net = net = self._last_net + 1
        self.names[net] = f"{self.names.get(like, 'net')}_{net}"
        self.module["netnames"][self.names[net]] = {"hide_name": 0, "bits": [net], "attributes": {}}
        return net

    @property
    def clocks(self) -> set[Bit]:
        return {cell["connections"]["C"][0] for _, cell in self.of_types(FLIP_FLOPS)}
