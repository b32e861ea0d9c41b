"""Block RAM as the AXI memory of boards on which Tectum uses no DRAM."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.hardware.protocol import COMMAND
from tectum_gateware.lib.axi import BEAT_BYTES, MAX_BURST_BEATS, PAGE_BYTES, Axi
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.fifo import StreamFifo
from tectum_gateware.lib.tiled_ram import TiledRam

# Reaches a 32-bit word on every clock. Reads are answered in order.
WordPort = wiring.Signature(
    {"write": Out(1), "read": Out(1), "address": Out(COMMAND.widths["address"])}
    | {"data": Out(32), "answered": In(1), "answer": In(32)}
)
_DEEPEST_BLOCK = 16_384
_BEAT_BITS = exact_log2(BEAT_BYTES)
_READ_BEAT = data.StructLayout({"data": 8 * BEAT_BYTES, "last": 1})


class AxiMemory(wiring.Component):
    """Reads a beat a clock, 8 clocks after the request, and writes a beat a clock within a burst.

    A clock on which `host` reads or writes is taken from the same direction of `axi`.
    """

    axi: In(Axi)
    host: In(WordPort)

    def __init__(self, size_bytes: int) -> None:
        most = 4 << COMMAND.widths["address"]
        if size_bytes % PAGE_BYTES or not 0 < size_bytes <= most:
            raise ValueError(f"size_bytes must be a multiple of {PAGE_BYTES}, up to {most}")
        self.depth = size_bytes // BEAT_BYTES
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # The memory spreads over the whole chip, so its tiles are as deep as a block RAM goes.
        depths: list[int] = []
        while left := self.depth - sum(depths):
            depths.append(1 << min(left, _DEEPEST_BLOCK).bit_length() - 1)
        banks = TiledRam(m, 8 * BEAT_BYTES, self.depth, tile_depths=depths)
        self._write(m, banks)
        self._read(m, banks)
        return m

    def _write(self, m: Module, banks: TiledRam) -> None:
        axi, host = self.axi, self.host
        address = Signal(range(self.depth))
        bursting = Signal()
        opens, beat = axi.awvalid & axi.awready, axi.wvalid & axi.wready
        closes = beat & axi.wlast
        m.d.comb += axi.awready.eq(~bursting & ~axi.bvalid)
        m.d.sync += [
            bursting.eq(opens | bursting & ~closes),
            axi.wready.eq((opens | bursting & ~closes) & ~host.write),
            axi.bvalid.eq(closes | axi.bvalid & ~axi.bready),
        ]
        with m.If(axi.awready):
            m.d.sync += address.eq(axi.awaddr[_BEAT_BITS:])
        with m.Elif(beat):
            m.d.sync += address.eq(address + 1)

        hosts, host_address, host_data = (
            delay(m, value) for value in (host.write, host.address, host.data)
        )
        host_lanes = Mux(host_address[0], 0xF0, 0x0F)
        lanes = Signal(BEAT_BYTES)
        m.d.sync += lanes.eq(Mux(hosts, host_lanes, Mux(beat, axi.wstrb, 0)))
        write_address = delay(m, Mux(hosts, host_address[1:], address)[: len(address)])
        write_data = delay(m, Mux(hosts, host_data.replicate(2), axi.wdata))
        banks.write(lanes, write_address, write_data, late=True)

    def _read(self, m: Module, banks: TiledRam) -> None:
        axi, host = self.axi, self.host
        m.submodules.beats = beats = StreamFifo(_READ_BEAT, 16)
        address = Signal(range(self.depth))
        left = Signal(range(MAX_BURST_BEATS))
        bursting = Signal()
        has_room = Signal()
        owed = Signal(range(beats.depth))
        beat, last = bursting & has_room & ~host.read, left == 0
        m.d.comb += axi.arready.eq(~bursting | beat & last)
        with m.If(axi.arready):
            m.d.sync += [bursting.eq(axi.arvalid), left.eq(axi.arlen)]
            m.d.sync += address.eq(axi.araddr[_BEAT_BITS:])
        with m.Elif(beat):
            m.d.sync += [left.eq(left - 1), address.eq(address + 1)]
        m.d.sync += owed.eq(owed + beat - (axi.rvalid & axi.rready))
        m.d.sync += has_room.eq(owed < beats.depth - 4)

        read_address = delay(m, Mux(host.read, host.address[1:], address)[: len(address)])
        read_data = delay(m, banks.read(read_address))
        tags = Signal(data.ArrayLayout(4, 4))
        m.d.sync += tags.eq(Cat(beat, last, host.read, host.address[0], tags))
        is_beat, is_last, is_hosts, upper = tags[3]
        m.d.comb += [beats.i.valid.eq(is_beat), beats.i.p.eq(Cat(read_data, is_last))]
        m.d.sync += host.answered.eq(is_hosts)
        m.d.comb += host.answer.eq(delay(m, read_data.word_select(upper, 32)))
        m.d.comb += [axi.rvalid.eq(beats.o.valid), beats.o.ready.eq(axi.rready)]
        m.d.comb += [axi.rdata.eq(beats.o.p.data), axi.rlast.eq(beats.o.p.last)]
