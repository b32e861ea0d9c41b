"""Xilinx's Virtex-6, behind gigabit Ethernet. Its fabric costs what the Zynq's does."""

from dataclasses import replace

from tectum.boards.families import Link
from tectum.boards.families.xc7 import XC7
from tectum.hardware.resources import Resources

_LOGIC = {"events": Resources(2810, 4220, 7, 0, 190), "video": Resources(2070, 3150, 5, 0, 100)}
_CONVNET = {
    "tiles": 26,
    "line_bytes": 2**14,
    "memory_bytes": 768 * 2**10,
    "memory_latency_cycles": 8,
}

XC6V = replace(
    XC7,
    name="xc6v",
    clock_mhz={"events": 125, "scene": 125, "video": 125},  # Gigabit Ethernet's.
    link=Link("udp", _LOGIC, ram_block_bytes=4096, bytes_per_s=125e6),
    roomy_share=0.5,
    convnet={**XC7.convnet, **_CONVNET},
    synthesis="synth_xilinx -flatten -family xc6v",
    toolchains=("ISE",),
    routes_netlist=False,
)
