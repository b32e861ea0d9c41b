"""The steps of one round, which every tile takes from its own origin."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.video.convnet.grid import LANES
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.loop import Loop
from tectum_gateware.lib.delay import delay

# From the loops to a step: their offsets are added up in three rounds.
_LATENCY = 3


class WindowWalker(wiring.Component):
    """After `start`, walks each group's pool of windows, row by row, and is then `idle` again.

    While `running` an `instruction`, it gives a `step` for the tiles and a `weight_step` for their
    weights, one a clock.
    """

    def __init__(self, params: ConvnetParams) -> None:
        super().__init__(
            {
                "instruction": In(payloads.INSTRUCTION),
                "running": In(1),
                "start": In(1),
                "idle": Out(1, init=1),
                "step": Out(payloads.step(params)),
                "weight_step": Out(range(params.weight_steps)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        instruction, out, restart = self.instruction, self.step, ~self.running
        stepping = Signal()
        step = Loop(m, instruction.more_steps, stepping, restart)
        tap = Loop(m, instruction.more_taps, step.wraps, restart)
        row = Loop(m, instruction.more_kernel_rows, tap.wraps, restart)
        pool_column = Loop(m, instruction.more_pool_columns, row.wraps, restart)
        pool_row = Loop(m, instruction.more_pool_rows, pool_column.wraps, restart)
        group = Loop(m, instruction.more_groups, pool_row.wraps, restart)
        self._pace(m, stepping, pool_row, group)

        address, x, y = out.address.shape(), out.x.shape(), out.y.shape()
        in_window = delay(m, step.offset(x, LANES) + tap.offset(x, instruction.tap_x_step))
        of_group = group.offset(x, instruction.group_x_step, instruction.group_x_start)
        of_window = delay(m, of_group + pool_column.offset(x, instruction.pool_x_step))
        across = delay(m, (in_window + of_window)[: x.width])
        line = row.offset(address, instruction.row_line_step)
        line += pool_row.offset(address, instruction.pool_line_step, instruction.pool_line_start)
        down = row.offset(y, instruction.row_y_step) + pool_row.offset(y, instruction.pool_y_step)
        m.d.sync += [out.address.eq(delay(m, line, _LATENCY - 1) + across), out.x.eq(across)]
        m.d.sync += out.y.eq(delay(m, down, _LATENCY - 1))
        # It has to be ahead of the origins that the same `start` sends for the round after.
        m.d.sync += out.start.eq(delay(m, self.start | restart))

        opens_window = step.first & tap.first & row.first
        opens_pool = pool_column.first & pool_row.first
        control = {
            "clear": opens_window & (opens_pool | ~instruction.average),
            "close": row.wraps,
            "opens": opens_pool | instruction.average,
            "emit": pool_row.wraps,
        }
        m.d.sync += [
            out.control[name].eq(delay(m, value, _LATENCY - 1)) for name, value in control.items()
        ]
        self._follow_weights(m, stepping)
        return m

    def _follow_weights(self, m: Module, stepping: Signal) -> None:
        """Every window of a pool reads the group's weights anew; the next group's follow them."""
        first = Signal.like(self.weight_step)
        place = self.weight_step
        stepped = delay(m, stepping, _LATENCY)
        with m.If(self.step.start):
            m.d.sync += [signal.eq(self.instruction.weight_step) for signal in (first, place)]
        with m.Elif(self.step.control.emit):
            m.d.sync += [signal.eq(place + 1) for signal in (first, place)]
        with m.Elif(self.step.control.close):
            m.d.sync += place.eq(first)
        with m.Elif(stepped):
            m.d.sync += place.eq(place + 1)

    def _pace(self, m: Module, stepping: Signal, pool: Loop, group: Loop) -> None:
        """Step until a group ends, pause if need be, and go on to the next one or to rest."""
        pause_cycles = self.instruction.pause_cycles
        pausing = Signal()
        pause = Loop(m, delay(m, (pause_cycles - 1)[: len(pause_cycles)]), pausing, ~self.running)
        pauses = delay(m, pause_cycles.any())
        with m.If(~self.running):
            m.d.sync += [self.idle.eq(1), stepping.eq(0), pausing.eq(0)]
        with m.Elif(self.start):
            m.d.sync += [self.idle.eq(0), stepping.eq(1)]
        with m.Elif(pool.wraps):
            m.d.sync += [pausing.eq(pauses), stepping.eq(~pauses & ~group.last)]
            m.d.sync += self.idle.eq(~pauses & group.last)
        with m.Elif(pause.wraps):
            m.d.sync += [pausing.eq(0), stepping.eq(~group.first), self.idle.eq(group.first)]
