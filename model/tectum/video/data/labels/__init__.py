"""Labelled boxes, and the files that hold them."""

from tectum.video.data.labels.boxes import Boxes
from tectum.video.data.labels.files import FORMATS, box_table, read_boxes, write_boxes

__all__ = ["FORMATS", "Boxes", "box_table", "read_boxes", "write_boxes"]
