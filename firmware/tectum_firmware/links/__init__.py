"""The ways to reach a board. `tectum_sim.device` adds the simulated one."""
