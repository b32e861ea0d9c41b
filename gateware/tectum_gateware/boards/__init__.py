"""Whole systems, with their pins and clocks."""
