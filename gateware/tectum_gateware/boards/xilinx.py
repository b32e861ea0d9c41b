"""A Xilinx board with no processor: the clock from its oscillator, and a serial port."""

from amaranth import ClockDomain, Instance, Module, Signal

from tectum.boards.pll import mmcm_dividers
from tectum_gateware.boards.top import BoardTop, reset_until


class XilinxTop(BoardTop):
    """Its oscillator has one pin, or a pair."""

    def _make_clock(self, m: Module, sync: ClockDomain, primitive: str) -> None:
        oscillator = Signal()
        feedback = Signal()
        unbuffered = Signal()
        locked = Signal()
        if "oscillator" in self.pinout:
            m.d.comb += oscillator.eq(self.oscillator)
        else:
            m.submodules.oscillator_buffer = Instance(
                "IBUFDS", i_I=self.oscillator_p, i_IB=self.oscillator_n, o_O=oscillator
            )
        dividers = mmcm_dividers(self.oscillator_mhz, self.system.core.clock_hz // 10**6)
        assert dividers, "a board's clock is checked as its file is read"
        m.submodules.mmcm = Instance(
            primitive,
            p_CLKIN1_PERIOD=1000 / self.oscillator_mhz,
            p_DIVCLK_DIVIDE=dividers[0],
            p_CLKFBOUT_MULT_F=float(dividers[1]),
            p_CLKOUT0_DIVIDE_F=float(dividers[2]),
            i_CLKIN1=oscillator,
            i_CLKFBIN=feedback,
            i_RST=0,
            i_PWRDWN=0,
            o_CLKFBOUT=feedback,
            o_CLKOUT0=unbuffered,
            o_LOCKED=locked,
        )
        m.submodules.clock_buffer = Instance("BUFG", i_I=unbuffered, o_O=sync.clk)
        reset_until(m, sync, locked)


class Xc7SerialTop(XilinxTop):
    """A `SerialSystem` on an Artix, a Kintex or a Spartan of the 7 series."""

    def _connect(self, m: Module, sync: ClockDomain) -> None:
        self._make_clock(m, sync, "MMCME2_BASE")
        m.d.comb += [self.system.rx.eq(self.uart_rx), self.uart_tx.eq(self.system.tx)]
