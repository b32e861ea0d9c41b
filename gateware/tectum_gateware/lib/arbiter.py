"""Two masters on one AXI port."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from tectum_gateware.lib.axi import Axi
from tectum_gateware.lib.delay import delay, flags, wire
from tectum_gateware.lib.naming import add_named
from tectum_gateware.lib.offer import offer
from tectum_gateware.lib.queue import Queue

_OPEN_BURSTS = 16


class AxiArbiter(wiring.Component):
    """Gives `bus` to both `masters`, and to the first when both ask. They never stall an answer.

    All bursts have one ID, so they are answered in order, and a queue remembers whose each is.
    There is no logic between `bus` and a flip-flop. Reads come at a word a clock, 4 clocks later
    than they would, and writes go at a word every second clock.
    """

    masters: In(Axi).array(2)
    bus: Out(Axi)

    def elaborate(self, platform: object) -> Module:
        m, bus = Module(), self.bus
        (readers,), (senders, writers) = self._ask(m, "ar", 1), self._ask(m, "aw", 2)
        self._answer(m, "r", readers, ("rdata", "rlast", "rresp"))
        self._answer(m, "b", writers, ("bresp",))

        first, second = (Cat(each.wvalid, each.wlast, each.wdata) for each in self.masters)
        word, is_free = wire(m, Mux(senders.payload, second, first)), senders.valid & ~bus.wvalid
        for number, master in enumerate(self.masters):
            m.d.comb += master.wready.eq(is_free & (senders.payload == number))
        offer(m, bus.wvalid, bus.wready, is_free & word[0])
        with m.If(~bus.wvalid):
            m.d.sync += Cat(bus.wlast, bus.wdata).eq(word[1:])
        # The bus rests for a clock after each word, and in that clock the next burst comes up.
        m.d.sync += senders.ready.eq(is_free & word[0] & word[1])
        return m

    def _ask(self, m: Module, channel: str, count: int) -> list[stream.Interface]:
        """Pass requests on. Gives `count` streams of the master of each."""

        def both(name: str) -> list[Signal]:
            return [getattr(each, channel + name) for each in self.masters]

        queues = [Queue(1, _OPEN_BURSTS + 4) for _ in range(count)]
        valid, (wants, other_wants) = getattr(self.bus, f"{channel}valid"), both("valid")
        granted = Signal()
        chosen = Signal()
        has_room = delay(m, queues[-1].level < _OPEN_BURSTS)
        m.d.sync += granted.eq((wants | other_wants) & has_room & ~granted & ~valid)
        m.d.sync += chosen.eq(~wants)
        m.d.comb += Cat(both("ready")).eq(Cat(granted & ~chosen, granted & chosen))
        offer(m, valid, getattr(self.bus, f"{channel}ready"), granted)
        with m.If(granted):
            for name in "addr", "len":
                m.d.sync += getattr(self.bus, channel + name).eq(Mux(chosen, *both(name)[::-1]))
        for queue in queues:
            add_named(m, f"{channel}_masters", queue)
            m.d.comb += [queue.i.valid.eq(granted), queue.i.payload.eq(chosen)]
        return [queue.o for queue in queues]

    def _answer(
        self, m: Module, channel: str, owners: stream.Interface, fields: Sequence[str]
    ) -> None:
        valid = flags(m, getattr(self.bus, f"{channel}valid"), 1)[-1]
        near = {name: delay(m, getattr(self.bus, name), name=name) for name in fields}
        m.d.comb += getattr(self.bus, f"{channel}ready").eq(1)
        m.d.comb += owners.ready.eq(valid & near.get("rlast", 1))
        far = {name: delay(m, value, name=name) for name, value in near.items()}
        for number, master in enumerate(self.masters):
            m.d.sync += getattr(master, f"{channel}valid").eq(valid & (owners.payload == number))
            m.d.comb += [getattr(master, name).eq(value) for name, value in far.items()]
