"""An event model on an FPGA: its ROMs, memory map, inputs and outputs, cost, and driver."""
