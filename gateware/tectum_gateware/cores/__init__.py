"""Each engine with its registers and AXI ports, as a user's design or a host link takes it."""
