"""The subsampler (equation 7). It is only wiring, so it takes no clock."""

from amaranth import Cat, Const, Value
from amaranth.lib import data
from amaranth.utils import exact_log2

from tectum.events.params import EventParams


def subsample(event: data.View, params: EventParams) -> tuple[Value, Value]:
    """The column and row of the event's cell, each with at least the 3 bits of a bank."""
    shift = exact_log2(params.subsample)
    column, row = (
        Cat(at[shift:], Const(0, max(3 + min(shift, len(at)) - len(at), 0)))
        for at in (event.x, event.y)
    )
    return column, row
