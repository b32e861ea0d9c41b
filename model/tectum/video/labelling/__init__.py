"""Boxes for frames that have none, from a large detector: the teacher."""
