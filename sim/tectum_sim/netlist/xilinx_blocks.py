"""A model of the 7 series' block RAMs, for which Yosys has none.

It covers what Yosys maps Tectum's memories to, with or without the output registers: ports of one
width, that read first, and are reset to 0.
"""

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import data, memory
from amaranth.utils import exact_log2

from tectum_sim.netlist.hard_block import HardBlock, registered

# For each port, its pins: address, enable, write enables, reset, and the output register's two.
_PINS = {
    "A": ("ADDRARDADDR", "ENARDEN", "WEA", "RSTRAMARSTRAM", "REGCEAREGCE", "RSTREGARSTREG"),
    "B": ("ADDRBWRADDR", "ENBWREN", "WEBWE", "RSTRAMB", "REGCEB", "RSTREGB"),
}


def _pin_layouts(lanes: int) -> tuple[data.StructLayout, data.StructLayout]:
    """A lane is a byte and its parity bit."""
    controls = {
        pin: bits
        for pins in _PINS.values()
        for pin, bits in zip(pins, (13 + lanes // 2, 1, 2 * lanes, 1, 1, 1), strict=True)
    }
    words = {"D{0}AD{0}": 8 * lanes, "D{0}BD{0}": 8 * lanes}
    words |= {"D{0}PAD{0}P": lanes, "D{0}PBD{0}P": lanes}
    given, read = ({name.format(way): bits for name, bits in words.items()} for way in "IO")
    return data.StructLayout(controls | given), data.StructLayout(read)


class SmallRam(HardBlock):
    """RAMB18E1. In its simple mode, B writes and A reads, each through the data pins of both."""

    LANES = 2
    INPUTS, OUTPUTS = _pin_layouts(LANES)
    CLOCKS = ("CLKARDCLK", "CLKBWRCLK")

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ports = [(way, port) for way in ("READ", "WRITE") for port in "AB"]
        widths = {each: self._number("{}_WIDTH_{}".format(*each)) for each in ports}
        (width,) = set(widths.values()) - {0}
        lanes = width // 9
        bits, is_wide = width - lanes, lanes > self.LANES
        depth = (self.LANES << 13) // bits
        contents = self._contents(bits, lanes, depth)
        m.submodules.words = words = memory.Memory(shape=width, depth=depth, init=contents)

        def word_at(pins: data.View, way: str, port: str) -> Value:
            sides = "AB" if is_wide else port
            plain = Cat(pins[f"D{way}{side}D{way}"] for side in sides)
            return Cat(plain[:bits], Cat(pins[f"D{way}P{x}D{way}P"] for x in sides)[:lanes])

        for port, names in _PINS.items():
            address, enable, writes, reset, moves, clear = (self.i[name] for name in names)
            address = address[exact_log2(bits) :]  # It counts bits, but for the parity bits.
            if widths["WRITE", port]:
                write = words.write_port(granularity=1)
                mask = Cat(*(writes[bit // 8] for bit in range(bits)), writes[:lanes])
                m.d.comb += [write.addr.eq(address), write.en.eq(Mux(enable, mask, 0))]
                m.d.comb += write.data.eq(word_at(self.i, "I", port))
            if widths["READ", port]:
                assert self._parameters[f"WRITE_MODE_{port}"] == "READ_FIRST"
                read = words.read_port(domain="comb")
                m.d.comb += read.addr.eq(address)
                word = registered(m, read.data, enable, reset)
                if self._number(f"DO{port}_REG"):
                    word = registered(m, word, moves | clear, clear)
                m.d.comb += word_at(self.o, "O", port).eq(word)
        return m

    def _number(self, name: str) -> int:
        return int(self._parameters.get(name, "0").replace("x", "0"), 2)

    def _contents(self, bits: int, lanes: int, depth: int) -> list[int]:
        plain, parity = (
            sum(self._number(f"{kind}_{line:02X}") << 256 * line for line in range(128))
            for kind in ("INIT", "INITP")
        )
        return [
            plain >> at * bits & (1 << bits) - 1 | (parity >> at * lanes & (1 << lanes) - 1) << bits
            for at in range(depth if plain or parity else 0)
        ]


class LargeRam(SmallRam):
    """RAMB36E1."""

    LANES = 4
    INPUTS, OUTPUTS = _pin_layouts(LANES)


BLOCKS: dict[str, type[HardBlock]] = {"RAMB18E1": SmallRam, "RAMB36E1": LargeRam}
