"""An event model on an FPGA: its ROMs and memory map, its words in and out, its cost, its driver."""
