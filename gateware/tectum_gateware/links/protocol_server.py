"""The board's side of `tectum.hardware.protocol`."""

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from tectum.hardware.protocol import COMMAND, FRAME_WORDS, HEADER, Operation
from tectum_gateware.lib.axi import AxiLite
from tectum_gateware.lib.chain import chain
from tectum_gateware.lib.fifo import FrameFifo, frame_item
from tectum_gateware.lib.ram import ram
from tectum_gateware.links.axi_memory import WordPort
from tectum_gateware.links.frame_crc import CrcAppender, CrcChecker, ReceivedBytes, SentBytes

_Words = stream.Signature(frame_item(32))
_REPLY_DEPTH = 1 << FRAME_WORDS.bit_length()
CRC_BYTES = 4


class WordPacker(wiring.Component):
    """Joins a frame's bytes to words, without the last one, which is the CRC.

    `i` brings up to a byte a clock, and can't stall.

    A frame is damaged if it is not whole words, or if one of them found `o` full.
    """

    i: In(ReceivedBytes)
    o: Out(_Words)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        word = Signal(32)
        place = Signal(2)
        holds_word = Signal()
        lost = Signal()
        blocked = o.valid & ~o.ready
        with m.If(o.ready):
            m.d.sync += o.valid.eq(0)
        with m.If(i.valid & i.p.end):
            m.d.sync += [place.eq(0), holds_word.eq(0), lost.eq(0), o.valid.eq(1), o.p.end.eq(1)]
            m.d.sync += o.p.data.eq(i.p.data[0] | place.any() | lost | blocked)
        with m.Elif(i.valid):
            m.d.sync += [word.eq(Cat(word[8:], i.p.data)), place.eq(place + 1), holds_word.eq(1)]
            with m.If(holds_word & (place == 0)):
                with m.If(blocked):
                    m.d.sync += lost.eq(1)
                with m.Else():
                    m.d.sync += [o.valid.eq(1), o.p.data.eq(word), o.p.end.eq(0)]
        return m


class Executor(wiring.Component):
    """Carries out each request once, and keeps the reply. Writes a memory word a clock.

    `i` brings the requests' words, which reach `registers` or `memory`.

    `reply_bytes`, the CRC included, holds while `o` gives out a reply.
    """

    i: In(_Words)
    o: Out(SentBytes)
    reply_bytes: Out(16)
    registers: Out(AxiLite)
    memory: Out(WordPort)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, bus, memory = self.i, self.registers, self.memory
        reply = ram(m, 32, _REPLY_DEPTH)
        store = reply.write_port()
        stored = Signal(range(_REPLY_DEPTH))
        expected = Signal(HEADER.widths["sequence"], init=1)
        command = Signal(data.StructLayout(COMMAND.widths))
        in_turn = Signal()
        is_quiet = Signal()
        more = Signal()
        replying = Signal()
        replied = Signal()

        def add_to_reply(word: Value) -> None:
            m.d.sync += [store.en.eq(stored < FRAME_WORDS), store.addr.eq(stored)]
            m.d.sync += [store.data.eq(word), stored.eq(stored + (stored < FRAME_WORDS))]

        def count_word() -> None:
            m.d.sync += [command.count.eq(command.count - 1), more.eq(command.count != 1)]

        m.d.sync += [store.en.eq(0), memory.write.eq(0), memory.read.eq(0)]
        m.d.sync += [memory.address.eq(command.address), memory.data.eq(i.p.data)]
        m.d.sync += [bus.awaddr.eq(command.address << 2), bus.araddr.eq(command.address << 2)]
        m.d.sync += self.reply_bytes.eq(4 * stored + CRC_BYTES)
        m.d.comb += [bus.bready.eq(1), bus.rready.eq(1)]
        for channel in ("aw", "w", "ar"):
            with m.If(getattr(bus, f"{channel}ready")):
                m.d.sync += getattr(bus, f"{channel}valid").eq(0)

        with m.FSM():
            with m.State("start"):
                add_to_reply(Const(0))
                m.next = "wait"
            with m.State("wait"):
                m.d.sync += in_turn.eq(~i.p.end & (i.p.data[: len(expected)] == expected))
                with m.If(i.valid):
                    m.next = "choose"
            with m.State("choose"):
                m.next = "skip"
                with m.If(in_turn):
                    m.d.sync += [stored.eq(0), expected.eq(expected + 1)]
                    m.next = "header"
            with m.State("header"):
                m.d.comb += i.ready.eq(1)
                m.d.sync += is_quiet.eq(i.p.data[HEADER.offsets["quiet"]])
                add_to_reply(i.p.data)
                m.next = "command"
            with m.State("command"):
                m.d.comb += i.ready.eq(1)
                m.d.sync += command.eq(i.p.data)
                with m.If(i.valid):
                    m.next = "decode"
                    with m.If(i.p.end & is_quiet):
                        m.next = "wait"
                    with m.Elif(i.p.end):
                        m.next = "reply"
            with m.State("decode"):
                m.d.sync += more.eq(command.count.any())
                for operation in Operation:
                    with m.If(command.operation == operation):
                        m.next = operation.name
            with m.State(Operation.WRITE_MEMORY.name):
                m.d.comb += i.ready.eq(more & ~i.p.end)
                with m.If(~more | i.valid & i.p.end):
                    m.next = "command"
                with m.Elif(i.valid):
                    m.d.sync += [memory.write.eq(1), command.address.eq(command.address + 1)]
                    count_word()
            with m.State(Operation.WRITE_REGISTER.name):
                m.d.comb += i.ready.eq(more & ~i.p.end)
                with m.If(~more | i.valid & i.p.end):
                    m.next = "command"
                with m.Elif(i.valid):
                    m.d.sync += [bus.awvalid.eq(1), bus.wvalid.eq(1), bus.wdata.eq(i.p.data)]
                    count_word()
                    m.next = "writing register"
            with m.State("writing register"), m.If(bus.bvalid):
                m.next = Operation.WRITE_REGISTER.name
            for operation, strobe, done, word, step in (
                (Operation.READ_MEMORY, memory.read, memory.answered, memory.answer, 1),
                (Operation.READ_REGISTER, bus.arvalid, bus.rvalid, bus.rdata, 0),
            ):
                with m.State(operation.name):
                    m.next = "command"
                    with m.If(more):
                        m.d.sync += strobe.eq(1)
                        count_word()
                        m.next = f"in {operation.name}"
                with m.State(f"in {operation.name}"), m.If(done):
                    add_to_reply(word)
                    m.d.sync += command.address.eq(command.address + step)
                    m.next = operation.name
            with m.State("skip"):
                m.d.comb += i.ready.eq(1)
                with m.If(i.valid & i.p.end):
                    m.next = "reply"
            with m.State("reply"):
                m.d.comb += replying.eq(1)
                with m.If(replied):
                    m.next = "wait"

        self._send(m, reply.read_port(), stored, replying, replied)
        return m

    def _send(
        self, m: Module, port: wiring.PureInterface, words: Signal, start: Signal, done: Signal
    ) -> None:
        o = self.o
        word = Signal(32)
        place = Signal(2)
        m.d.comb += o.p.data.eq(word)
        with m.FSM():
            with m.State("idle"), m.If(start):
                m.next = "load"
            with m.State("load"):
                m.d.sync += [word.eq(port.data), o.valid.eq(1), o.p.end.eq(port.addr == words)]
                m.d.sync += port.addr.eq(port.addr + 1)
                m.next = "shift"
            with m.State("shift"), m.If(o.ready):
                m.d.sync += [word.eq(word >> 8), place.eq(place + 1)]
                with m.If(o.p.end):
                    m.d.sync += [o.valid.eq(0), place.eq(0), port.addr.eq(0)]
                    m.next = "done"
                with m.Elif(place == 3):
                    m.d.sync += o.valid.eq(0)
                    m.next = "load"
            with m.State("done"):
                m.d.comb += done.eq(1)
                m.next = "idle"


class ProtocolServer(wiring.Component):
    """Requests in and replies out, as bytes. Queues up to `queue_words` of intact requests.

    `i` can't stall, and `o` can. `reply_bytes` is the length of the reply at `o`. Requests reach
    the core through `registers` and `memory`.
    """

    i: In(ReceivedBytes)
    o: Out(SentBytes)
    reply_bytes: Out(16)
    registers: Out(AxiLite)
    memory: Out(WordPort)

    def __init__(self, queue_words: int) -> None:
        self.queue_words = queue_words
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.checker = checker = CrcChecker()
        m.submodules.packer = packer = WordPacker()
        m.submodules.queue = queue = FrameFifo(32, self.queue_words)
        m.submodules.executor = executor = Executor()
        m.submodules.appender = appender = CrcAppender()
        chain(
            m,
            wiring.flipped(self.i),
            checker,
            packer,
            queue,
            executor,
            appender,
            wiring.flipped(self.o),
        )
        wiring.connect(m, executor.registers, wiring.flipped(self.registers))
        wiring.connect(m, executor.memory, wiring.flipped(self.memory))
        m.d.comb += self.reply_bytes.eq(executor.reply_bytes)
        return m
