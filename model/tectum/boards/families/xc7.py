"""Xilinx's Zynq-7000. Its processor is the host, and its DRAM the link's memory."""

from tectum.boards.families import Fabric, Family, Link
from tectum.hardware.resources import Resources

XC7 = Family(
    "xc7",
    clock_mhz={"events": 167, "scene": 167, "video": 200},
    link=Link(
        "zynq", {"events": Resources(1400, 2330, 2, 0, 140), "video": Resources(240, 540, 0, 0, 0)}
    ),
    fabric=Fabric(
        36,
        25,
        2200,
        (64, 3, 4),
        multiplexer_luts=0.42,
        comparator_luts=0.25,
        tree_level_luts=30,
        control_factor=1,
        waiting_ffs=10,
    ),
    roomy_share=0.7,
    convnet={
        "tiles": 7,
        "packed": True,
        "line_bytes": 2**15,
        "weight_steps": 4096,
        "output_words": 1024,
        "channels": 512,
        "memory_bytes": 128 * 2**20,
        "memory_latency_cycles": 32,
    },
    convnet_logic=(Resources(4580, 4100, 0, 0, 1120), Resources(1170, 2325, 0, 0, 30)),
    # Routing is most of a path, so the mapper is told of long wires, and puts fewer LUTs in a row.
    synthesis="scratchpad -set synth_xilinx.abc9.W 2000\nsynth_xilinx -flatten -abc9 -family xc7",
    toolchains=("Vivado", "openXC7"),
)
XC7Z020 = Resources(luts=53_200, ffs=106_400, brams=140, dsps=220, memory_luts=17_400)
