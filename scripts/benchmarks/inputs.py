"""Simulated inputs, from seeds that no model was trained or tuned on."""

from pathlib import Path
from typing import Any

import numpy as np

import tectum
from benchmarks.harness import made
from tectum.events.simulator import fly, write_flights
from tectum.events.stream import join_events
from tectum.integers import divide_up
from tectum.video.simulator import write_scene
from tectum_sim.cases.encoders import by_faery

_SEED = 73_000


def flight_events(count: int) -> np.ndarray:
    """A flight over the landing pad, repeated until it has `count` events."""
    events = fly("landing_pad", _SEED, 0.5).events
    repeated = join_events([events] * divide_up(count, len(events)))[:count]
    repeated["t_us"] += np.arange(count) // len(events) * (events["t_us"][-1] + 1)
    return repeated


def recording(count: int) -> Path:
    return made(
        f"flight-{count}.raw", lambda to: by_faery(to, flight_events(count), version="evt3")
    )


def flights(a_class: int, seconds: float) -> Path:
    seeds = range(_SEED, _SEED + a_class)
    return made(f"flights-{a_class}", lambda to: write_flights(to, seeds, seconds))


def street(frames: int) -> Path:
    """A folder with video.mp4 and boxes.csv."""
    return made(f"street-{frames}", lambda to: write_scene(to, _SEED, frames))


def scene_model() -> Path:
    """Preset `scene` for events. Its speed depends on its shape, and little on its training."""
    options: dict[str, Any] = {"preset": "scene", "settings": {"steps": 200}}
    return made(
        "flights-scene.tectum", lambda to: tectum.events.train(flights(10, 0.2), **options).save(to)
    )


def street_model() -> Path:
    """Preset `scene` for video, trained until it finds the street's people and cars."""
    return made(
        "street-scene.tectum", lambda to: tectum.video.train(street(100), steps=400).save(to)
    )
