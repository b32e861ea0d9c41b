"""The mean: from one window's sums to its report."""

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.events.fpga.layouts import REPORT_PARTS
from tectum.events.params import EventParams
from tectum_gateware.events import payloads
from tectum_gateware.events.loaded import loaded_settings
from tectum_gateware.lib.arithmetic import bits_for
from tectum_gateware.lib.delay import delay, flags
from tectum_gateware.lib.divider import Divider
from tectum_gateware.lib.load_port import LoadPort
from tectum_gateware.lib.naming import add_named

_CONFIDENCE_BITS = REPORT_PARTS[0].widths["confidence"]
_SCALING_CLOCKS = 4


class Mean(wiring.Component):
    """Gives a report's three words for each `cause`, the first after `latency` clocks.

    `o` is the stream of report words. `load` sets the thresholds.

    A cause that ends a window waits for that window's `moments`, which bring its margin too.
    Both stay on their streams until the report is out.
    Matches `tectum.events.stages.detector.Detector`.
    """

    def __init__(self, params: EventParams, writes: np.ndarray | None = None) -> None:
        self._params, self._writes = params, writes
        longest = max(*map(bits_for, params.field), _CONFIDENCE_BITS)
        self.latency = 2 + longest + _SCALING_CLOCKS
        super().__init__(
            {
                "cause": In(stream.Signature(payloads.cause(params))),
                "moments": In(stream.Signature(payloads.evidence(params))),
                "o": Out(stream.Signature(64)),
                "load": In(LoadPort),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        cause = self.cause.payload
        busy = Signal()
        part = Signal(2)
        begins = ~busy & self.cause.valid & (self.moments.valid | ~cause.ends)
        progress = flags(m, begins, self.latency - 1)
        finishes = self.o.valid & self.o.ready & (part == len(REPORT_PARTS) - 1)
        # A clock late, so that no path leads from the reader of `o` to the queues before.
        m.d.sync += [self.cause.ready.eq(finishes), self.moments.ready.eq(finishes & cause.ends)]
        with m.If(begins):
            m.d.sync += busy.eq(1)
        with m.Elif(self.cause.ready):
            m.d.sync += busy.eq(0)
        with m.If(progress[-1]):
            m.d.sync += self.o.valid.eq(1)
        with m.If(finishes):
            m.d.sync += [self.o.valid.eq(0), part.eq(0)]
        with m.Elif(self.o.valid & self.o.ready):
            m.d.sync += part.eq(part + 1)

        fields = self._fields(m, progress[1])
        with m.Switch(part):
            for index, layout in enumerate(REPORT_PARTS):
                with m.Case(index):
                    word = data.StructLayout(layout.widths)(self.o.payload)
                    m.d.comb += [word.part.eq(index), word.is_report.eq(1)]
                    m.d.comb += [word[k].eq(v) for k, v in fields.items() if k in layout.widths]
        return m

    def _fields(self, m: Module, start: Value) -> dict[str, Value]:
        cause, sums, params = self.cause.payload, self.moments.payload, self._params
        settings = loaded_settings(m, self.load, self._writes)
        is_box = params.detector == "box"
        heavy = sums.mass >= settings.min_mass if is_box else sums.mass != 0
        is_object = cause.label != settings.background
        is_known = delay(m, sums.margin >= settings.min_margin) if is_box else 1
        found = delay(m, delay(m, heavy) & is_known & is_object & cause.ends)

        place = self._axis(m, start, 0) | self._axis(m, start, 1)
        if is_box:
            scaled = sums.margin.shift_left(_CONFIDENCE_BITS)
            others = delay(m, sums.margin + settings.even_margin)
            place["confidence"] = _divide(m, start, scaled, others, _CONFIDENCE_BITS)
        return {
            "t_us": cause.t_us,
            "label": Mux(cause.ends, cause.label, 0),
            "found": found,
            "expired": cause.expired,
            **{name: delay(m, Mux(found, value, 0)) for name, value in place.items()},
        }

    def _axis(self, m: Module, start: Value, axis: int) -> dict[str, Value]:
        """The point's and the box's fields along x or y, in the sensor's pixels."""
        sums, params, name = self.moments.payload, self._params, "xy"[axis]
        pixels, origin, extent = params.field[axis], params.view[axis], params.view[2 + axis]
        cell, scale = params.heat_cell if params.detector == "box" else 1, params.downscale

        dividend = sums[f"sum_{name}"].shift_left(exact_log2(cell))
        at = _divide(m, start, dividend, sums.mass, bits_for(pixels))
        if cell > 1:
            at = _at_most(m, delay(m, at + cell // 2), pixels - 1)
        if scale > 1:
            at = _at_most(m, Cat(Const(scale // 2, exact_log2(scale)), at), extent - 1)
        fields = {name: at + origin}
        if params.detector == "box":
            shift = exact_log2(cell * scale)
            near = sums[f"first_{name}"].shift_left(shift)
            far = _at_most(m, delay(m, sums[f"last_{name}"] + 1).shift_left(shift), extent)
            fields |= {f"box_{name}": near + origin, f"box_{'wh'[axis]}": far - near}
        return fields


def _divide(m: Module, start: Value, dividend: Value, divisor: Value, bits: int) -> Signal:
    divider = Divider(len(divisor), bits)
    add_named(m, "divider", divider)
    m.d.comb += [
        divider.start.eq(start),
        divider.dividend.eq(dividend),
        divider.divisor.eq(divisor),
    ]
    return divider.quotient


def _at_most(m: Module, value: Value, limit: int) -> Signal:
    return delay(m, Mux(value > limit, limit, value))
