"""The ULX3S: its 25 MHz oscillator and its USB serial port."""

from amaranth import ClockDomain, Instance, Module, Signal

from tectum_gateware.boards.top import BoardTop, reset_until

OSCILLATOR_MHZ = 25
_VCO_MHZ = 600


class Ulx3sTop(BoardTop):
    """A `SerialSystem`, at a multiple of 25 MHz."""

    def _connect(self, m: Module, sync: ClockDomain) -> None:
        system, locked = self.system, Signal()
        mhz = system.core.clock_hz // 10**6
        divider = _VCO_MHZ // mhz
        # The loop's settings are those that Project Trellis's `ecppll` gives.
        m.submodules.pll = Instance(
            "EHXPLLL",
            a_FREQUENCY_PIN_CLKI=str(OSCILLATOR_MHZ),
            a_FREQUENCY_PIN_CLKOP=str(mhz),
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_CLKI_DIV=1,
            p_CLKFB_DIV=mhz // OSCILLATOR_MHZ,
            p_CLKOP_DIV=divider,
            p_CLKOP_CPHASE=divider // 2 - 1,
            p_CLKOP_ENABLE="ENABLED",
            p_FEEDBK_PATH="CLKOP",
            i_CLKI=self.clk25,
            i_CLKFB=sync.clk,
            i_RST=0,
            i_STDBY=0,
            o_CLKOP=sync.clk,
            o_LOCK=locked,
        )
        reset_until(m, sync, locked)
        m.d.comb += [
            system.rx.eq(self.uart_rx),
            self.uart_tx.eq(system.tx),
            # Left floating, this lets the ESP32 beside the FPGA restart the board.
            self.esp32_gpio0.eq(1),
        ]
