"""From the Zynq's AXI3 general-purpose port to AXI4-Lite."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum_gateware.lib.axi import AxiLite, ZynqGp
from tectum_gateware.lib.delay import delay, flags
from tectum_gateware.lib.offer import offer


class GpBridge(wiring.Component):
    """Passes on one word at a time, through registers.

    `gp` is the Zynq's AXI3 port, and `lite` the AXI4-Lite bus to the registers. What the Zynq
    offers goes straight into registers, and is taken with a pulse of `ready` once it is seen there.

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
        wants_data = Signal()
        last = Signal()
        m.d.comb += lite.bready.eq(1)
        m.d.sync += gp.awready.eq(idle & _seen(m, gp.awvalid) & ~gp.awready)
        m.d.sync += gp.wready.eq(wants_data & _seen(m, gp.wvalid) & ~gp.wready)
        number, address, data, is_last = (
            delay(m, x) for x in (gp.awid, gp.awaddr, gp.wdata, gp.wlast)
        )
        with m.If(gp.awready):
            m.d.sync += [idle.eq(0), gp.bid.eq(number), lite.awaddr.eq(address), wants_data.eq(1)]
        offer(m, lite.awvalid, lite.awready, gp.wready)
        offer(m, lite.wvalid, lite.wready, gp.wready)
        with m.If(gp.wready):
            m.d.sync += [wants_data.eq(0), last.eq(is_last), lite.wdata.eq(data)]
        with m.If(lite.bvalid):
            m.d.sync += [lite.awaddr.eq(lite.awaddr + 4), wants_data.eq(~last)]
        offer(m, gp.bvalid, gp.bready, lite.bvalid & last)
        with m.If(_seen(m, gp.bvalid) & ~gp.bvalid):
            m.d.sync += idle.eq(1)

    def _read(self, m: Module) -> None:
        gp, lite = self.gp, self.lite
        idle = Signal(init=1)
        left = Signal.like(gp.arlen)
        m.d.comb += lite.rready.eq(1)
        m.d.sync += gp.arready.eq(idle & _seen(m, gp.arvalid) & ~gp.arready)
        number, address, more = (delay(m, x) for x in (gp.arid, gp.araddr, gp.arlen))
        with m.If(gp.arready):
            m.d.sync += [idle.eq(0), gp.rid.eq(number), left.eq(more), lite.araddr.eq(address)]
        with m.If(lite.rvalid):
            m.d.sync += [gp.rdata.eq(lite.rdata), gp.rlast.eq(left == 0)]
            m.d.sync += [left.eq(left - 1), lite.araddr.eq(lite.araddr + 4)]
        offer(m, gp.rvalid, gp.rready, lite.rvalid)
        has_left = _seen(m, gp.rvalid) & ~gp.rvalid
        offer(m, lite.arvalid, lite.arready, gp.arready | has_left & ~gp.rlast)
        with m.If(has_left):
            m.d.sync += idle.eq(gp.rlast)


def _seen(m: Module, valid: Signal) -> Signal:
    return flags(m, valid, 1)[-1]
