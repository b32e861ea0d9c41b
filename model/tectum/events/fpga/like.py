"""Training for a project that is built already, so that the model needs no new bitstream."""

from collections.abc import Mapping
from typing import Any

from tectum.errors import TectumError
from tectum.events.data.dataset import Dataset
from tectum.events.fpga.roms import hardware_params
from tectum.events.params import EventParams
from tectum.events.stream import Sensor

Manifest = Mapping[str, Any]

_PRESET_OF_DETECTOR = {"box": "default", "paper": "paper-fpga"}


def preset_like(manifest: Manifest, asked: str) -> str:
    """The preset whose models the project runs. Any other than `default` must be that one."""
    if manifest["engine"] not in ("events", "scene"):
        raise TectumError("The project of --like is for video. Name one built for an event model.")
    is_scene = manifest["engine"] == "scene"
    preset = "scene" if is_scene else _PRESET_OF_DETECTOR[hardware_params(manifest).detector]
    if asked not in ("default", preset):
        raise TectumError(
            f"The project of --like runs models of preset {preset}, not {asked}. "
            "Leave out --preset, or build a new project."
        )
    return preset


def on_the_projects_sensor(dataset: Dataset, manifest: Manifest) -> Dataset:
    """Files that state no sensor are taken to be from the project's. Another camera is refused."""
    sensor = Sensor(manifest["shape"]["sensor_width"], manifest["shape"]["sensor_height"])
    if other := next((r for r in dataset.recordings if r.sensor not in (None, sensor)), None):
        raise TectumError(
            f"{other.path} is from a {other.sensor} sensor, and the project is built for {sensor}. "
            f"Train without --like and build again or, if it is that camera, add --sensor {sensor}."
        )
    return dataset.for_model(dataset.classes, sensor)


def settings_like(manifest: Manifest, pinned: Mapping[str, Any], classes: int) -> dict[str, Any]:
    """`pinned`, and every setting that the project's hardware fixes."""
    built, fixed = (_of_scene if manifest["engine"] == "scene" else _of_pca_rect)(manifest, classes)
    # Any times will do for filters that are there.
    times = {name: getattr(built, name) for name in ("refractory_us", "neighbour_us")}
    settings = times | dict(pinned)
    if any(settings[name] for name in times) != built.filtered:
        fixed |= times
    for name, value in fixed.items():
        if pinned.get(name, value) != value:
            raise TectumError(
                f"The project is built with {name} = {value}, so it can't be {pinned[name]}. "
                "Leave that setting out, or train without --like and build again."
            )
    return settings | fixed


def _of_scene(manifest: Manifest, classes: int) -> tuple[EventParams, dict[str, Any]]:
    """Its classes are only the network's outputs, so any number will do."""
    built = EventParams.from_json(manifest["params"]["front"])
    fixed = {name: getattr(built, name) for name in ("crop", "downscale", "hot_pixel_mask")}
    return built, fixed | {
        "frame_events": built.detect_window,
        "slices": manifest["shape"]["slices"],
    }


def _of_pca_rect(manifest: Manifest, classes: int) -> tuple[EventParams, dict[str, Any]]:
    built = hardware_params(manifest)
    if classes > built.classes:
        raise TectumError(
            f"The data has {classes} classes, and the project has room for {built.classes}. "
            "Train without --like, and build again."
        )
    fixed = {name: getattr(built, name) for name in EventParams.WIRED if name != "filtered"}
    fixed |= {"crop": built.crop, "cells": built.cells}
    fixed |= {"heat_cell": built.heat_cell} if built.detector == "box" else {"words": built.words}
    return built, fixed
