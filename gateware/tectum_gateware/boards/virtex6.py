"""A Virtex-6 board: its differential oscillator and its Ethernet PHY."""

from amaranth import ClockDomain, Instance, Module, Signal

from tectum_gateware.boards.top import BoardTop, reset_until
from tectum_gateware.lib.synchroniser import pad_register

_VCO_MHZ = 1000
# The PHY wants 10 ms of reset. This is 17 ms.
_PHY_RESET_BITS = 21


class Virtex6Top(BoardTop):
    """A `UdpSystem`. GMII passes through one more register each way, which fits in the pads."""

    def _connect(self, m: Module, sync: ClockDomain) -> None:
        system = self.system
        oscillator = Signal()
        feedback = Signal()
        unbuffered = Signal()
        locked = Signal()
        m.submodules.oscillator_buffer = Instance(
            "IBUFGDS", i_I=self.oscillator_p, i_IB=self.oscillator_n, o_O=oscillator
        )
        m.submodules.mmcm = Instance(
            "MMCM_BASE",
            p_CLKIN1_PERIOD=1000 / self.oscillator_mhz,
            p_CLKFBOUT_MULT_F=_VCO_MHZ / self.oscillator_mhz,
            p_CLKOUT0_DIVIDE_F=_VCO_MHZ * 1e6 / system.core.clock_hz,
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

        phy_reset = Signal(_PHY_RESET_BITS + 1)
        with m.If(~phy_reset[-1]):
            m.d.sync += phy_reset.eq(phy_reset + 1)
        m.d.comb += self.phy_rst_n.eq(phy_reset[-1])

        m.domains.eth_rx = eth_rx = ClockDomain(reset_less=True)
        m.submodules.rx_clock_buffer = Instance("BUFG", i_I=self.phy_rx_clk, o_O=eth_rx.clk)
        for name in "rx_data", "rx_dv", "rx_er":
            pins, inner = getattr(self, f"phy_{name}"), getattr(system, f"gmii_{name}")
            m.d.comb += inner.eq(pad_register(m, "eth_rx", pins, name))
        for name in "tx_data", "tx_en":
            pins, inner = getattr(self, f"phy_{name}"), getattr(system, f"gmii_{name}")
            m.d.comb += pins.eq(pad_register(m, "sync", inner, name))
        # Inverted, so that the PHY samples in the middle of each byte.
        m.submodules.tx_clock = Instance(
            "ODDR", i_C=sync.clk, i_CE=1, i_D1=0, i_D2=1, i_R=0, i_S=0, o_Q=self.phy_gtx_clk
        )
