"""Memories with one write port and one read port."""

from collections.abc import Sequence

from amaranth import Module, Value
from amaranth.lib import memory

from tectum_gateware.lib.load_port import RegionWrite
from tectum_gateware.lib.naming import add_named, name_in_source


def ram(
    m: Module,
    width: int,
    depth: int,
    init: Sequence[int] = (),
    name: str | None = None,
    *,
    in_luts: bool = False,
) -> memory.Memory:
    """A memory whose user never relies on what a read returns while that word is written."""
    attributes = {"no_rw_check": 1} | ({"ram_style": "distributed"} if in_luts else {})
    block = memory.Memory(shape=width, depth=depth, init=init, attrs=attributes)
    add_named(m, name or name_in_source(), block)
    return block


def read_word(
    m: Module,
    depth: int,
    write: RegionWrite,
    index: Value,
    init: Sequence[int] = (),
    enable: Value | int = 1,
    *,
    in_luts: bool = False,
) -> Value:
    """The word at `index`, a clock later, of a new memory that `write` fills."""
    block = ram(m, len(write.word), depth, init, in_luts=in_luts)
    write_port, read_port = block.write_port(), block.read_port()
    m.d.comb += [
        write_port.en.eq(write.en),
        write_port.addr.eq(write.index),
        write_port.data.eq(write.word),
        read_port.addr.eq(index),
        read_port.en.eq(enable),
    ]
    return read_port.data
