"""Benches and verification of the ConvNet accelerator."""
