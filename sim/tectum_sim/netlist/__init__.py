"""Simulating what synthesis makes of a design, after Tectum has rewritten it."""
