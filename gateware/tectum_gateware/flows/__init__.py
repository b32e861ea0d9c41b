"""Estimates, synthesis, routing and bitstreams."""
