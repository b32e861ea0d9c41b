"""Simulated hosts, memories and wires for the cores and the whole systems."""
