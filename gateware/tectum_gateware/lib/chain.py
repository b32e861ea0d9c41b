"""Joins components by their streams."""

from amaranth import Module
from amaranth.lib import wiring


def chain(m: Module, source: wiring.PureInterface, *rest: wiring.Component) -> None:
    """Lead the stream `source` through stages with ports `i` and `o` to a stream, named last."""
    *stages, sink = rest
    for stage in stages:
        wiring.connect(m, source, stage.i)
        source = stage.o
    wiring.connect(m, source, sink)
