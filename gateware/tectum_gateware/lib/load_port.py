"""The port through which a host rewrites an engine's memories at run time."""

from typing import NamedTuple

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import Out
from amaranth.utils import exact_log2

from tectum.hardware.rom import LOAD_WORD_BITS, Region

# Takes a write on every clock with `valid`. A host loads only while the engine is idle.
LoadPort = wiring.Signature({"valid": Out(1), "address": Out(32), "data": Out(LOAD_WORD_BITS)})


class RegionWrite(NamedTuple):
    en: Value
    index: Value
    word: Value


def decode_writes(m: Module, port: wiring.PureInterface, region: Region) -> RegionWrite:
    """The whole words that `port` writes to `region`, a clock later.

    Registers that come out equal for several regions are merged by synthesis.
    """
    part_bits, span_bits = exact_log2(region.stride), exact_log2(region.span)
    en = Signal(reset_less=True)
    index = Signal(span_bits - part_bits, reset_less=True)
    parts = Signal(region.parts * LOAD_WORD_BITS, reset_less=True)
    m.d.sync += en.eq(
        port.valid
        & (port.address[span_bits:] == region.base >> span_bits)
        & (port.address[:part_bits] == region.parts - 1)
    )
    m.d.sync += index.eq(port.address[part_bits:span_bits])
    with m.If(port.valid):
        m.d.sync += parts.eq(Cat(parts[LOAD_WORD_BITS:], port.data))
    return RegionWrite(en, index, parts[: region.width])
