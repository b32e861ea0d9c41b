"""A Virtex-6 board: its Ethernet PHY."""

from amaranth import ClockDomain, Instance, Module, Signal

from tectum_gateware.boards.xilinx import XilinxTop
from tectum_gateware.lib.synchroniser import pad_register

# The PHY wants 10 ms of reset. This is 17 ms.
_PHY_RESET_BITS = 21


class Virtex6Top(XilinxTop):
    """A `UdpSystem`. GMII passes through one more register each way, which fits in the pads."""

    def _connect(self, m: Module, sync: ClockDomain) -> None:
        system = self.system
        self._make_clock(m, sync, "MMCM_BASE")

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
