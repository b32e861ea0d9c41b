"""Labelled recordings: data sets, boxes, samples, and what a pass over them tells."""
