"""A top level for each FPGA family: a system of `links`, with its clocks and a board's pins."""
