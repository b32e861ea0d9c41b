"""A Zynq board: the processing system's clock and its two AXI ports."""

from collections.abc import Iterator

from amaranth import ClockDomain, Const, Instance, Module, Signal, Value
from amaranth.lib import wiring

from tectum_gateware.boards.top import BoardTop

# The PS7's widths, where they differ from ours.
_GP_WIDTHS = {"awsize": 2, "arsize": 2}
_HP_WIDTHS = _GP_WIDTHS | {"awlen": 4, "arlen": 4, "awid": 6, "arid": 6, "bid": 6, "rid": 6}
# Inputs of the HP port that we have no use for, and their widths.
_HP_ZEROS = {"RDISSUECAP1EN": 1, "WRISSUECAP1EN": 1, "WID": 6}
_HP_ZEROS |= {"AWLOCK": 2, "ARLOCK": 2, "AWQOS": 4, "ARQOS": 4}


class ZynqTop(BoardTop):
    """A `ZynqSystem` on FCLK0, with its registers on `M_AXI_GP0` and its DMA on `S_AXI_HP0`.

    Configuration is the only hard reset. The PS7 pulses its own reset just while the fabric is
    programmed, and nextpnr can neither replicate nor relax a net that reaches every register.
    """

    def _connect(self, m: Module, sync: ClockDomain) -> None:
        fabric_clocks = Signal(4)
        m.submodules.clock_buffer = Instance("BUFG", i_I=fabric_clocks[0], o_O=sync.clk)
        m.submodules.ps7 = Instance(
            "PS7",
            *_port(m, "MAXIGP0", self.system.gp, _GP_WIDTHS),
            *_port(m, "SAXIHP0", self.system.hp, _HP_WIDTHS),
            *(("i", f"SAXIHP0{name}", Const(0, width)) for name, width in _HP_ZEROS.items()),
            i_MAXIGP0ACLK=sync.clk,
            i_SAXIHP0ACLK=sync.clk,
            i_DDRARB=Const(0, 4),
            i_FCLKCLKTRIGN=Const(0, 4),
            o_FCLKCLK=fabric_clocks,
        )


def _port(
    m: Module, prefix: str, bus: wiring.PureInterface, widths: dict[str, int]
) -> Iterator[tuple[str, str, Value]]:
    """The PS7's end of `bus`. Its pins have the AXI names, in capitals."""
    for name, member in bus.signature.members.items():
        value = getattr(bus, name)
        pin = Signal(widths.get(name, len(value)), name=prefix.lower() + name)
        is_ours = member.flow == wiring.Out
        m.d.comb += pin.eq(value) if is_ours else value.eq(pin)
        yield "i" if is_ours else "o", prefix + name.upper(), pin
