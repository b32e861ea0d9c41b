"""From a model to an estimate, a netlist or a bitstream: `build`, and a file for each toolchain."""
