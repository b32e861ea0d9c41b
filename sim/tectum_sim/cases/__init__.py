"""Seeded models, networks and files for tests and benchmarks. They are not in the wheel."""
