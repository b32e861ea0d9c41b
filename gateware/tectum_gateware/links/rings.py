"""DMA between a stream and a ring of 64-bit words in the host's memory.

Each side of a ring counts the words that it has put in or taken out, and a word's place is its
count modulo the ring's size. Bursts end at multiples of 16 words, so none crosses a page.
"""

from amaranth import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.hardware.registers import RING_COUNT_BITS
from tectum_gateware.lib.axi import BEAT_BYTES, MAX_BURST_BEATS, Axi
from tectum_gateware.lib.delay import delay, taps
from tectum_gateware.lib.fifo import StreamFifo
from tectum_gateware.lib.offer import offer, offer_words

WordStream = stream.Signature(8 * BEAT_BYTES)
_BURST_BITS = exact_log2(MAX_BURST_BEATS)
_OPEN_WRITES = 8

Ring = wiring.Signature(
    {"base": Out(32), "mask": Out(RING_COUNT_BITS), "host": Out(RING_COUNT_BITS), "run": Out(1)}
    | {"device": In(RING_COUNT_BITS), "quiet": In(1)}
)


def _registered(m: Module, value: Value, bits: int | None = None) -> Signal:
    return taps(m, value[:bits], 1, reset=True)[-1]


def _issue_bursts(
    m: Module, ring: wiring.PureInterface, axi: wiring.PureInterface, channel: str, limit: Value
) -> tuple[Signal, Signal, Signal, Signal]:
    """Request the words up to the count `limit`, at most a burst in 5 clocks.

    Returns the count of the words requested; whether the next burst would reach its boundary; a
    pulse on a request's first clock; and `allowed`, which the caller drives.
    """
    valid, ready, address, length = (
        getattr(axi, channel + name) for name in ("valid", "ready", "addr", "len")
    )
    requested = Signal(RING_COUNT_BITS)
    allowed = Signal()
    issued = Signal()
    waiting = _registered(m, limit - requested, RING_COUNT_BITS)
    to_boundary = _registered(m, MAX_BURST_BEATS - requested[:_BURST_BITS], _BURST_BITS + 1)
    offset = _registered(m, requested & ring.mask)
    fills = waiting[_BURST_BITS + 1 :].any() | (waiting[: _BURST_BITS + 1] >= to_boundary)
    beats = _registered(m, Mux(fills, to_boundary, waiting[:_BURST_BITS]))
    wanted, whole = _registered(m, waiting.any()), _registered(m, fills)

    # The registers above, and the caller's, need 3 clocks to follow `requested`.
    settled = Signal(3)
    m.d.sync += [settled.eq(settled << 1 | 1), issued.eq(0)]
    m.d.comb += valid.eq(issued)
    with m.If(settled[-1] & wanted & allowed & ring.run & ready):
        m.d.sync += [issued.eq(1), settled.eq(0), requested.eq(requested + beats)]
        m.d.sync += [
            address.eq(ring.base + offset * BEAT_BYTES),
            length[:_BURST_BITS].eq(beats - 1),
        ]
    return requested, whole, issued, allowed


def _count_bursts(m: Module, ring: wiring.PureInterface, opened: Value, closed: Value) -> Signal:
    """The number of unfinished bursts. Drives `ring.quiet`."""
    count = Signal(8)
    m.d.sync += count.eq(count + opened - _registered(m, closed))
    m.d.comb += ring.quiet.eq((count == 0) & ~opened)
    return count


class RingReader(wiring.Component):
    """Streams the words that the host has put in. Hides a latency of nearly `depth` clocks.

    `ring` says where the words are and how far the host has come. They are read through `axi`, and
    leave at `o`, one a clock.
    """

    ring: In(Ring)
    axi: Out(Axi)
    o: Out(WordStream)

    def __init__(self, depth: int = 128) -> None:
        self.depth = depth
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ring, axi = self.ring, self.axi
        m.submodules.fifo = fifo = StreamFifo(axi.rdata.shape(), self.depth)
        requested, _, issued, allowed = _issue_bursts(m, ring, axi, "ar", ring.host)

        # A burst is requested only when the FIFO has room for it, so `r` never waits.
        owed = _registered(m, requested - ring.device, exact_log2(self.depth) + 1)
        m.d.sync += allowed.eq(owed < self.depth - MAX_BURST_BEATS)
        m.d.comb += [fifo.i.valid.eq(axi.rvalid), fifo.i.payload.eq(axi.rdata)]
        wiring.connect(m, fifo.o, wiring.flipped(self.o))
        with m.If(_registered(m, self.o.valid & self.o.ready)):
            m.d.sync += ring.device.eq(ring.device + 1)
        _count_bursts(m, ring, issued, axi.rvalid & axi.rlast)
        return m


class RingWriter(wiring.Component):
    """Stores a stream, and waits while the ring is full. A word counts once it is in memory.

    Words come at `i`, one a clock, and go through `axi` to the place that `ring` gives.

    A short burst goes out only while no other is open, so a busy stream moves in whole bursts
    and a lone word is not held back.
    """

    ring: In(Ring)
    axi: Out(Axi)
    i: In(WordStream)

    def __init__(self, depth: int = 64) -> None:
        self.depth = depth
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ring, axi = self.ring, self.axi
        m.submodules.fifo = fifo = StreamFifo(axi.wdata.shape(), self.depth)
        m.submodules.to_send = to_send = StreamFifo(_BURST_BITS, 2 * _OPEN_WRITES)
        m.submodules.to_confirm = to_confirm = StreamFifo(_BURST_BITS, 2 * _OPEN_WRITES)

        wiring.connect(m, wiring.flipped(self.i), fifo.i)
        taken = Signal(RING_COUNT_BITS)
        with m.If(_registered(m, self.i.valid & self.i.ready)):
            m.d.sync += taken.eq(taken + 1)

        requested, whole, issued, allowed = _issue_bursts(m, ring, axi, "aw", taken)
        unread = _registered(m, requested - ring.host, RING_COUNT_BITS)
        most_unread = _registered(m, ring.mask - (MAX_BURST_BEATS - 1), RING_COUNT_BITS)
        has_room = _registered(m, unread <= most_unread)
        open_writes = _count_bursts(m, ring, issued, axi.bvalid)
        may_open, none_open = (_registered(m, open_writes < most) for most in (_OPEN_WRITES, 1))
        m.d.comb += allowed.eq(has_room & may_open & (whole | none_open))
        for queue in (to_send, to_confirm):
            m.d.comb += [queue.i.valid.eq(issued), queue.i.payload.eq(axi.awlen)]

        beat = Signal(_BURST_BITS)
        last = beat == to_send.o.payload
        with m.If(axi.wready | ~axi.wvalid):
            sends = fifo.o.valid & to_send.o.valid
            m.d.sync += [axi.wvalid.eq(sends), axi.wdata.eq(fifo.o.payload), axi.wlast.eq(last)]
            m.d.comb += [fifo.o.ready.eq(to_send.o.valid), to_send.o.ready.eq(fifo.o.valid & last)]
            with m.If(sends):
                m.d.sync += beat.eq(Mux(last, 0, beat + 1))

        # A burst's length is through its FIFO before the burst has even been sent.
        m.d.comb += to_confirm.o.ready.eq(axi.bvalid)
        stored = _registered(m, Mux(axi.bvalid, to_confirm.o.payload + 1, 0))
        m.d.sync += ring.device.eq(ring.device + stored)
        return m


class RingDma(wiring.Component):
    """A ring in each direction on one AXI port, at a word a clock each.

    The words of the `in_` ring leave at `o`, and those of `i` go to the `out_` ring. Each ring has
    a base, a head that its writer moves, and a tail that its reader does. `mask` is their size less
    one.

    When `run` falls, the open bursts are finished. Then `stopped` rises, and everything stays
    in reset. `fault` says that the memory has answered with an error since.
    """

    run: In(1)
    stopped: Out(1, init=1)
    fault: Out(1)
    mask: In(RING_COUNT_BITS)
    in_base: In(32)
    in_head: In(RING_COUNT_BITS)
    in_tail: Out(RING_COUNT_BITS)
    out_base: In(32)
    out_head: Out(RING_COUNT_BITS)
    out_tail: In(RING_COUNT_BITS)
    axi: Out(Axi)
    o: Out(WordStream)
    i: In(WordStream)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        reader, writer = RingReader(), RingWriter()
        m.submodules.reader = ResetInserter(self.stopped)(reader)
        m.submodules.writer = ResetInserter(self.stopped)(writer)
        for ring, base, host, device in (
            (reader.ring, self.in_base, self.in_head, self.in_tail),
            (writer.ring, self.out_base, self.out_tail, self.out_head),
        ):
            m.d.comb += [ring.run.eq(self.run), ring.mask.eq(self.mask), ring.base.eq(base)]
            m.d.comb += [ring.host.eq(host), device.eq(ring.device)]
        _register_port(m, self.axi, reader.axi, writer.axi)
        wiring.connect(m, reader.o, wiring.flipped(self.o))
        wiring.connect(m, wiring.flipped(self.i), writer.i)

        m.d.sync += self.stopped.eq(~self.run & reader.ring.quiet & writer.ring.quiet)
        read, written = reader.axi, writer.axi
        failed = _registered(m, read.rvalid & read.rresp[1] | written.bvalid & written.bresp[1])
        m.d.sync += self.fault.eq((self.fault | failed) & ~self.stopped)
        return m


def _register_port(
    m: Module, bus: wiring.PureInterface, reads: wiring.PureInterface, writes: wiring.PureInterface
) -> None:
    """Join both halves to `bus`, with no logic between its pins and a flip-flop.

    A half makes a request only while it is `ready`, with a pulse, and holds it until the next.
    """
    for inner, channel in (reads, "ar"), (writes, "aw"):
        valid, ready = getattr(bus, f"{channel}valid"), getattr(bus, f"{channel}ready")
        offer(m, valid, ready, getattr(inner, f"{channel}valid"))
        m.d.comb += getattr(inner, f"{channel}ready").eq(~valid)
        for name in f"{channel}addr", f"{channel}len":
            m.d.comb += getattr(bus, name).eq(getattr(inner, name))
    outer, word = (Cat(each.wvalid, each.wlast, each.wdata) for each in (bus, writes))
    m.d.comb += writes.wready.eq(offer_words(m, outer, bus.wready, word))

    # Neither half ever makes an answer wait.
    m.d.comb += [bus.rready.eq(1), bus.bready.eq(1)]
    m.d.sync += [reads.rvalid.eq(bus.rvalid), writes.bvalid.eq(bus.bvalid)]
    for inner, name in (reads, "rdata"), (reads, "rlast"), (reads, "rresp"), (writes, "bresp"):
        m.d.comb += getattr(inner, name).eq(delay(m, getattr(bus, name), name=name))
