"""The event engine in simulation: its cocotb benches, and `verify`."""
