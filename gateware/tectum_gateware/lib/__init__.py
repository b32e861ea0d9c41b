"""Blocks that know no engine: delays, RAMs, FIFOs, counters, AXI, registers, and Verilog output."""
