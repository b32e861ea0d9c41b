"""An ECP5 board: its oscillator and its serial port."""

from fractions import Fraction

from amaranth import ClockDomain, Instance, Module, Signal

from tectum_gateware.boards.top import BoardTop, reset_until

_VCO_MHZ = 600


class Ecp5Top(BoardTop):
    """A `SerialSystem`, on a PLL that feeds back its own output."""

    def _connect(self, m: Module, sync: ClockDomain) -> None:
        system = self.system
        locked = Signal()
        mhz = system.core.clock_hz // 10**6
        divider, ratio = _VCO_MHZ // mhz, Fraction(mhz, self.oscillator_mhz)
        # The loop's settings are those that Project Trellis's `ecppll` gives.
        m.submodules.pll = Instance(
            "EHXPLLL",
            a_FREQUENCY_PIN_CLKI=str(self.oscillator_mhz),
            a_FREQUENCY_PIN_CLKOP=str(mhz),
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_CLKI_DIV=ratio.denominator,
            p_CLKFB_DIV=ratio.numerator,
            p_CLKOP_DIV=divider,
            p_CLKOP_CPHASE=divider // 2 - 1,
            p_CLKOP_ENABLE="ENABLED",
            p_FEEDBK_PATH="CLKOP",
            i_CLKI=self.oscillator,
            i_CLKFB=sync.clk,
            i_RST=0,
            i_STDBY=0,
            o_CLKOP=sync.clk,
            o_LOCK=locked,
        )
        reset_until(m, sync, locked)
        m.d.comb += [system.rx.eq(self.uart_rx), self.uart_tx.eq(system.tx)]
