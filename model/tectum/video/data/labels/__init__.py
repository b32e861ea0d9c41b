"""Labelled boxes, and the files that hold them."""

from tectum.video.data.labels.boxes import Boxes
from tectum.video.data.labels.files import FORMATS, read_boxes, write_boxes

__all__ = ["FORMATS", "Boxes", "read_boxes", "write_boxes"]
