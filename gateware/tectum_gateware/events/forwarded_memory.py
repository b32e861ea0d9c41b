"""Block RAM that takes a read-modify-write on every clock."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from tectum_gateware.delay import delay
from tectum_gateware.events.pipeline import bits_for, sweep
from tectum_gateware.ram import ram


class ForwardedMemory(wiring.Component):
    """`data[k]` is the word at the `address[k]` of two clocks ago, after every earlier write.

    So a word can be changed and written back on the clock that it appears. Recent writes are
    forwarded from registers, and what the RAM returns during a write is never used. If `zeroed`,
    a reset starts a sweep of `depth` clocks. Costs a copy of the RAM for each of `reads`.
    """

    def __init__(self, width: int, depth: int, *, reads: int = 1, zeroed: bool = True) -> None:
        self._width, self._depth, self._zeroed = width, depth, zeroed
        write = data.StructLayout({"en": 1, "address": bits_for(depth), "data": width})
        super().__init__(
            {
                "address": In(bits_for(depth)).array(reads),
                "data": Out(width).array(reads),
                "write": In(write),
                "swept": Out(1, init=1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        block = ram(m, self._width, self._depth)
        now, late = self.write, Signal.like(self.write, reset_less=True)
        m.d.sync += late.eq(now)
        if self._zeroed:
            address, done = sweep(m, self._depth)
            m.d.comb += self.swept.eq(done)
            with m.If(~done):
                m.d.sync += [late.en.eq(1), late.address.eq(address), late.data.eq(0)]
        port = block.write_port()
        m.d.comb += [port.en.eq(late.en), port.addr.eq(late.address), port.data.eq(late.data)]

        for address, word in zip(self.address, self.data, strict=True):
            port = block.read_port()
            m.d.comb += port.addr.eq(address)
            # The two older writes are merged a clock early, to keep the RAM's own path short.
            hits = [write.en & (write.address == address) for write in (now, late)]
            missed = delay(m, hits[0] | hits[1])
            missed_data = delay(m, Mux(hits[0], now.data, late.data))
            newest = now.en & (now.address == delay(m, address))
            forwarded = Mux(newest, now.data, missed_data)
            m.d.comb += word.eq(delay(m, Mux(newest | missed, forwarded, port.data)))
        return m
