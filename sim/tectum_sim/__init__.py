"""cocotb benches, and the fast simulated device."""
