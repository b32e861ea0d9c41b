"""Fetching and compiling with Verilator, and its model that compiled loops drive."""
