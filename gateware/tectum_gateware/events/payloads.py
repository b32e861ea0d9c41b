"""What travels between the engine's blocks.

Every input word makes the whole trip. One whose `fate` is not KEPT changes no state.
"""

from amaranth import signed
from amaranth.hdl import ShapeLike
from amaranth.lib.data import ArrayLayout, StructLayout

from tectum.events.fpga.layouts import INPUT, RESULT
from tectum.events.params import GAIN_BITS, EventParams
from tectum_gateware.lib.arithmetic import bits_for

# The count matrix's view has BANKS x BANKS banks, and so a patch has as many cells.
BANKS = 8


def _with(layout: StructLayout, **fields: ShapeLike) -> StructLayout:
    return StructLayout({**layout.members, **fields})


def _point(params: EventParams) -> StructLayout:
    return StructLayout({"x": bits_for(params.field.width), "y": bits_for(params.field.height)})


def raw(params: EventParams) -> StructLayout:
    return StructLayout(INPUT.widths)


def event(params: EventParams) -> StructLayout:
    return _with(_point(params), t_us=32, p=1, fate=2)


def windowed(params: EventParams) -> StructLayout:
    """A word that `ends` a window, or is the first to find it `expired`, causes a report."""
    return _with(event(params), ends=1, expired=1)


def patched(params: EventParams) -> StructLayout:
    """`patch[bit]` holds that bit of every count, at `(plane * 8 + row % 8) * 8 + column % 8`."""
    return _with(windowed(params), patch=ArrayLayout(params.planes * BANKS**2, params.count_bits))


def worded(params: EventParams) -> StructLayout:
    return _with(windowed(params), words=ArrayLayout(bits_for(params.words), params.trees))


def binned(params: EventParams) -> StructLayout:
    return _with(worded(params), bins=ArrayLayout(bits_for(params.bins), params.trees))


def gained(params: EventParams) -> StructLayout:
    if not params.square_root:
        return binned(params)
    return _with(binned(params), gains=ArrayLayout(GAIN_BITS, params.trees))


def scored(params: EventParams) -> StructLayout:
    return _with(worded(params), scores=ArrayLayout(signed(params.score_bits), params.classes))


def labelled(params: EventParams) -> StructLayout:
    return _with(worded(params), label=bits_for(params.classes), check=RESULT.widths["check"])


def led(params: EventParams) -> StructLayout:
    return StructLayout({"ends": 1, "margin": params.score_bits - params.margin_shift})


def marked(params: EventParams) -> StructLayout:
    return _with(labelled(params), landmark=1)


def heated(params: EventParams) -> StructLayout:
    """What a heat map needs of `marked`."""
    return _with(_point(params), landmark=1, ends=1)


def cause(params: EventParams) -> StructLayout:
    """What a report needs of `marked`."""
    return StructLayout({"t_us": 32, "label": bits_for(params.classes), "ends": 1, "expired": 1})


def moments(params: EventParams) -> StructLayout:
    """One window's chosen heat-map cells: their weight, and their coordinates' weighted sums.

    The box detector adds the outermost chosen cells.
    """
    count = params.detect_window.bit_length()
    column, row = map(bits_for, params.heat_grid)
    sums = StructLayout({"mass": count, "sum_x": count + column, "sum_y": count + row})
    if params.detector == "paper":
        return sums
    return _with(sums, first_x=column, first_y=row, last_x=column, last_y=row)


def evidence(params: EventParams) -> StructLayout:
    """A window's `moments` and, for the box detector, the margin at its last event."""
    if params.detector == "paper":
        return moments(params)
    return _with(moments(params), margin=led(params).members["margin"])
