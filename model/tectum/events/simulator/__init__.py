"""A small event-camera simulator: a camera that looks down on one object and cluttered ground."""

from tectum.events.simulator.camera import FOCAL_PX, FOV_RAD, SENSOR, Camera, Pose
from tectum.events.simulator.flight import Flight, fly, write_flights
from tectum.events.simulator.scene import CLASSES, STRANGER, Scene

__all__ = [
    "CLASSES",
    "FOCAL_PX",
    "FOV_RAD",
    "SENSOR",
    "STRANGER",
    "Camera",
    "Flight",
    "Pose",
    "Scene",
    "fly",
    "write_flights",
]
