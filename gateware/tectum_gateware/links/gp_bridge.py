"""From the Zynq's AXI3 general-purpose port to AXI4-Lite."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum_gateware.lib.axi import AxiLite, ZynqGp


class GpBridge(wiring.Component):
    """Passes on one word at a time, through registers.

    `gp` is the Zynq's AXI3 port, and `lite` the AXI4-Lite bus to the registers.

    The driver sends no bursts, but `memcpy` may, and an unanswered one hangs the processor.
    """

    gp: In(ZynqGp)
    lite: Out(AxiLite)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._write(m)
        self._read(m)
        return m

    def _write(self, m: Module) -> None:
        gp, lite = self.gp, self.lite
        idle = Signal(init=1)
        last = Signal()
        m.d.comb += [gp.awready.eq(idle), lite.bready.eq(1)]
        with m.If(gp.awvalid & gp.awready):
            m.d.sync += [idle.eq(0), gp.bid.eq(gp.awid), lite.awaddr.eq(gp.awaddr), gp.wready.eq(1)]
        with m.If(lite.awready):
            m.d.sync += lite.awvalid.eq(0)
        with m.If(lite.wready):
            m.d.sync += lite.wvalid.eq(0)
        with m.If(gp.wvalid & gp.wready):
            m.d.sync += [gp.wready.eq(0), last.eq(gp.wlast), lite.wdata.eq(gp.wdata)]
            m.d.sync += [lite.awvalid.eq(1), lite.wvalid.eq(1)]
        with m.If(lite.bvalid):
            m.d.sync += [lite.awaddr.eq(lite.awaddr + 4), gp.bvalid.eq(last), gp.wready.eq(~last)]
        with m.If(gp.bvalid & gp.bready):
            m.d.sync += [gp.bvalid.eq(0), idle.eq(1)]

    def _read(self, m: Module) -> None:
        gp, lite = self.gp, self.lite
        idle = Signal(init=1)
        left = Signal.like(gp.arlen)
        m.d.comb += [gp.arready.eq(idle), lite.rready.eq(1)]
        with m.If(lite.arready):
            m.d.sync += lite.arvalid.eq(0)
        with m.If(gp.arvalid & gp.arready):
            m.d.sync += [idle.eq(0), gp.rid.eq(gp.arid), left.eq(gp.arlen)]
            m.d.sync += [lite.araddr.eq(gp.araddr), lite.arvalid.eq(1)]
        with m.If(lite.rvalid):
            m.d.sync += [gp.rvalid.eq(1), gp.rdata.eq(lite.rdata), gp.rlast.eq(left == 0)]
            m.d.sync += [left.eq(left - 1), lite.araddr.eq(lite.araddr + 4)]
        with m.If(gp.rvalid & gp.rready):
            m.d.sync += [gp.rvalid.eq(0), idle.eq(gp.rlast), lite.arvalid.eq(~gp.rlast)]
