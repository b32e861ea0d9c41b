"""What the gateware, its estimate and the manifest must agree on, for both engines.

Registers, the links' protocol, ROM regions, layouts of bits, and what a design takes of an FPGA.
"""
