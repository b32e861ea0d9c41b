"""NEOVUS: object detection and recognition for frame cameras."""
