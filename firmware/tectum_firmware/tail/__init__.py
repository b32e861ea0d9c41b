"""The host's part of a network: floats to the accelerator's bytes, and its results to outputs."""
