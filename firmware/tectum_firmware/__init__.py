"""The driver and the on-board program. Needs only the standard library and NumPy."""
