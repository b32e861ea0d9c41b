"""Models of the ECP5's block RAM and multiplier, for which Yosys has none.

They cover the modes that Yosys maps to, with or without the output registers.
"""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, memory

from tectum_sim.netlist.hard_block import HardBlock, registered

_ROW_BITS, _BYTE_BITS = 36, 9


class Multiplier(HardBlock):
    """MULT18X18D."""

    INPUTS = data.StructLayout({"A": 18, "B": 18, "SIGNEDA": 1, "SIGNEDB": 1, "CE": 1, "RST": 1})
    OUTPUTS = data.StructLayout({"P": 36})
    CLOCKS = ("CLK0",)

    def elaborate(self, platform: object) -> Module:
        m, pins = Module(), self.i
        a, b = (Cat(pins[k], pins[k][-1] & pins[f"SIGNED{k}"]).as_signed() for k in "AB")
        product = (a * b)[:36]
        if self._parameters.get("REG_OUTPUT_CLK") == "CLK0":
            product = registered(m, product, pins.CE, pins.RST)
        m.d.comb += self.o.P.eq(product)
        return m


class BlockRam(HardBlock):
    """DP16KD: 512 rows of four 9-bit bytes, of which a port under 9 bits wide uses 8 bits each.

    A port of 36 bits takes the data pins of both: A then writes, and B reads.
    """

    INPUTS = data.StructLayout(
        {
            pin + port: bits
            for port in "AB"
            for pin, bits in {"AD": 14, "DI": 18, "WE": 1, "CE": 1, "OCE": 1, "RST": 1}.items()
        }
    )
    OUTPUTS = data.StructLayout({"DOA": 18, "DOB": 18})
    CLOCKS = ("CLKA", "CLKB")

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.rows = rows = memory.Memory(shape=_ROW_BITS, depth=512, init=self._contents())
        words = {port: self._port(m, rows, port) for port in "AB"}
        is_wide = len(words["B"]) == _ROW_BITS
        for half, side in enumerate("AB"):
            port = "B" if is_wide else side
            word = words[port].word_select(half, 18) if is_wide else words[port]
            if self._parameters[f"REGMODE_{side}"] == "OUTREG":
                word = registered(m, word, self.i[f"OCE{port}"], self.i[f"RST{port}"])
            m.d.comb += self.o[f"DO{side}"].eq(word)
        return m

    def _contents(self) -> list[int]:
        """Each parameter has sixteen words of 18 bits, 20 bits apart."""
        lines = (self._parameters.get(f"INITVAL_{line:02X}", "0") for line in range(64))
        values = (int(line.replace("x", "0"), 2) for line in lines)
        words = [value >> 20 * k & (1 << 18) - 1 for value in values for k in range(16)]
        return [low | high << 18 for low, high in zip(words[::2], words[1::2], strict=True)]

    def _port(self, m: Module, rows: memory.Memory, port: str) -> Signal:
        """What it last read, a clock later."""
        address, writes, enable = (self.i[pin + port] for pin in ("AD", "WE", "CE"))
        width = int(self._parameters[f"DATA_WIDTH_{port}"], 2)
        # The address counts bits, of which the parity bits take no part.
        place = address[:5] & -(width * 8 // _BYTE_BITS if width >= _BYTE_BITS else width)
        shift = place[3:5] * _BYTE_BITS + place[:3]
        # The address pins that a wide port does not need enable its bytes.
        lanes = Cat(bit.replicate(_BYTE_BITS) for bit in address[: width // _BYTE_BITS])
        mask = lanes if width > _BYTE_BITS else Const((1 << width) - 1, width)
        given = Cat(self.i.DIA, self.i.DIB) if width == _ROW_BITS else self.i[f"DI{port}"][:width]

        write, read = rows.write_port(granularity=1), rows.read_port(domain="comb")
        m.d.comb += [
            write.addr.eq(address[5:]),
            write.data.eq(given << shift),
            write.en.eq(Mux(enable & writes, mask << shift, 0)),
            read.addr.eq(address[5:]),
        ]
        old = (read.data >> shift)[:width]
        mode = self._parameters.get(f"WRITEMODE_{port}", "NORMAL")
        word = Mux(writes, given & mask | old & ~mask, old) if mode == "WRITETHROUGH" else old
        reset = self.i[f"RST{port}"]
        return registered(m, word, reset | enable & ~(writes & (mode == "NORMAL")), reset)


BLOCKS: dict[str, type[HardBlock]] = {"DP16KD": BlockRam, "MULT18X18D": Multiplier}
