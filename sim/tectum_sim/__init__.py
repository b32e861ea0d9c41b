"""Simulation of the emitted Verilog. `device` gives the firmware's driver on it, for `verify`.

`simulators` compiles it, and `links` plays the host. `benches`, `cases` and `netlist` serve the
tests.
"""
