"""Memories that start from the ROM files, and that the load port can rewrite."""

import numpy as np
from amaranth import Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.utils import exact_log2

from tectum.events.fpga.memory_map import BITMAP_ROW, SETTINGS, SETTINGS_REGION
from tectum.hardware.rom import Region
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.load_port import decode_writes
from tectum_gateware.lib.tiled_ram import TiledRam

BITMAP_LATENCY = 4


def loaded_register(
    m: Module, load: wiring.PureInterface, region: Region, writes: np.ndarray | None
) -> Signal:
    register = Signal(region.width, init=region.contents(writes)[0], reset_less=True)
    write = decode_writes(m, load, region)
    with m.If(write.en):
        m.d.sync += register.eq(write.word)
    return register


def loaded_settings(m: Module, load: wiring.PureInterface, writes: np.ndarray | None) -> data.View:
    return data.StructLayout(SETTINGS.widths)(loaded_register(m, load, SETTINGS_REGION, writes))


def loaded_bit(
    m: Module, load: wiring.PureInterface, region: Region, writes: np.ndarray | None, index: Value
) -> Signal:
    """The bit at `index` of a bitmap, `BITMAP_LATENCY` clocks later."""
    low = exact_log2(BITMAP_ROW)
    rows = TiledRam(m, region.width, region.depth, region.contents(writes))
    rows.write(*decode_writes(m, load, region))
    row = delay(m, rows.read(index[low:]))
    return delay(m, row.bit_select(delay(m, index[:low], BITMAP_LATENCY - 1), 1))
