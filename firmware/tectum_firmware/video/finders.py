"""Either kind of whole-frame network, behind one call: a picture in, and its candidates out."""

from collections.abc import Mapping
from typing import Any

from tectum_firmware.tail.interface import Interface
from tectum_firmware.video.scene_finder import Classify, SceneFinder
from tectum_firmware.video.yolo_finder import YoloFinder

Finder = SceneFinder | YoloFinder


def finder_for(
    head: Mapping[str, Any], interface: Interface | None, classify: Classify, fps: float
) -> Finder:
    """`head` is a manifest's. Only a YOLO has an `interface`. An `fps` of 0 is for stills."""
    return YoloFinder(head, interface, classify) if interface else SceneFinder(head, classify, fps)
