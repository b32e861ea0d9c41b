"""Takes each closed frame through the accelerator, with no host in that loop."""

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.events.scene.layouts import FRAME_REPORT
from tectum.events.scene.params import RESULT_SLOTS
from tectum.hardware.registers import FRAME_CLOCK_BITS, FRAMES_READ_BITS
from tectum_gateware.lib.delay import delay, flags
from tectum_gateware.lib.queue import Queue

CLOSED = data.StructLayout({"t_us": 32, "events": FRAME_REPORT.widths["events"]})
# The last event of a frame is in the store by then, and whatever is started shows that it is busy.
_SETTLE_CYCLES = 8


class FrameDispatcher(wiring.Component):
    """For each frame that is `closed`: pulses `drain`, then `start`, and then gives its `report`.

    Each step ends when nothing is `busy`. Results go round `RESULT_SLOTS` places, which lie
    `slot_bytes` apart from `first_slot`. A frame waits until the host has `read` its place's last.
    `frame_clocks` is the last frame's time, from its end to its report.
    """

    closed: In(stream.Signature(CLOSED, always_ready=True))
    report: Out(stream.Signature(FRAME_REPORT.width))
    drain: Out(1)
    start: Out(1)
    busy: In(1)
    first_slot: In(32)
    slot_bytes: In(32)
    slot: Out(32)
    read: In(FRAMES_READ_BITS)
    frame_clocks: Out(FRAME_CLOCK_BITS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        now = Signal(FRAME_CLOCK_BITS)
        done = Signal(FRAMES_READ_BITS)
        m.d.sync += now.eq(now + 1)
        frame = Signal(data.StructLayout({"closed": CLOSED, "clock": len(now)}))
        stamped = Signal.like(frame)
        # One frame is in the accelerator, and one waits in each bank.
        m.submodules.frames = frames = Queue(frame.shape().size, 3)
        m.d.comb += [stamped.closed.eq(self.closed.payload), stamped.clock.eq(now)]
        m.d.comb += [frames.i.valid.eq(self.closed.valid), frames.i.payload.eq(stamped)]
        m.d.comb += frame.eq(frames.o.payload)

        report = data.StructLayout(FRAME_REPORT.widths)(self.report.payload)
        m.d.comb += [report.t_us.eq(frame.closed.t_us), report.events.eq(frame.closed.events)]
        m.d.comb += report.is_report.eq(1)

        slots = exact_log2(RESULT_SLOTS)
        has_slot = delay(m, delay(m, done - self.read)[slots : len(done)] == 0)
        recent = Signal(_SETTLE_CYCLES)
        m.d.sync += recent.eq(recent << 1 | self.drain | self.start | frames.o.ready)
        is_idle = flags(m, ~self.busy & ~recent.any() & ~self.drain & ~self.start, 1)[-1]
        settled = flags(m, frames.o.valid, _SETTLE_CYCLES)[-1] & frames.o.valid
        m.d.sync += [self.drain.eq(0), self.start.eq(0), frames.o.ready.eq(0)]
        with m.FSM():
            with m.State("waiting"), m.If(settled & has_slot & is_idle):
                m.d.sync += self.drain.eq(1)
                m.next = "draining"
            with m.State("draining"), m.If(~is_idle):
                m.next = "storing"
            with m.State("storing"), m.If(is_idle):
                m.d.sync += self.start.eq(1)
                m.next = "starting"
            with m.State("starting"), m.If(~is_idle):
                m.next = "running"
            with m.State("running"), m.If(is_idle):
                m.d.sync += [self.report.valid.eq(1), self.frame_clocks.eq(now - frame.clock)]
                m.next = "reporting"
            with m.State("reporting"), m.If(self.report.ready):
                m.d.sync += [self.report.valid.eq(0), frames.o.ready.eq(1), done.eq(done + 1)]
                m.next = "reported"
            with m.State("reported"), m.If(~is_idle):
                m.next = "waiting"
        following = delay(m, self.slot + self.slot_bytes)
        with m.If(self.drain):
            m.d.sync += self.slot.eq(following)
            with m.If(done[:slots] == 0):
                m.d.sync += self.slot.eq(self.first_slot)
        return m
