"""Lattice's ECP5, behind a serial port."""

from tectum.boards.families import Fabric, Family, Link
from tectum.hardware.protocol import DEFAULT_BAUD
from tectum.hardware.resources import Resources

_LOGIC = {"events": Resources(2950, 2790, 8, 0, 210), "video": Resources(1650, 1240, 2, 0, 100)}

ECP5 = Family(
    "ecp5",
    clock_mhz={"events": 100, "scene": 100, "video": 100},
    # A byte on the line has a start bit and a stop bit.
    link=Link("serial", _LOGIC, ram_block_bytes=2048, bytes_per_s=DEFAULT_BAUD / 10),
    fabric=Fabric(
        18,
        18,
        1100,
        (16, 4, 6),
        multiplexer_luts=0.85,
        comparator_luts=0.5,
        tree_level_luts=45,
        control_factor=2,
        waiting_ffs=55,
    ),
    roomy_share=0.28,  # A judgement: no fuller system has been routed.
    convnet={
        "tiles": 2,
        "packed": False,
        "line_bytes": 2**14,
        "weight_steps": 1024,
        "output_words": 512,
        "channels": 128,
        "memory_bytes": 288 * 2**10,
        "memory_latency_cycles": 8,
    },
    convnet_logic=(Resources(6750, 7370, 0, 0, 1645), Resources(2060, 3270, 0, 0, 0)),
    synthesis="synth_ecp5",
    toolchains=("Trellis",),
)
