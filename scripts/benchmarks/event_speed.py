"""The event engine in software and in simulated RTL, beside its peers, on one core."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
from numba import njit

from benchmarks.harness import Figure, best_seconds, data_folder
from tectum.events.exact import ExactEngine
from tectum.events.fpga.authors import import_roms
from tectum.events.fpga.device_engine import DeviceEngine
from tectum.events.model import EventModel
from tectum.events.recording import open_recording
from tectum.events.stages.filters import Filters
from tectum.events.stages.kd_tree import NODE
from tectum_sim.device import open_driver

_CHUNK = 1 << 16


def measure() -> Iterator[Figure]:
    data = data_folder()
    path = data / "events/formats/davis240.aedat"
    events = open_recording(path).read()
    unfiltered = import_roms(data / "reference")
    model = replace(
        unfiltered, params=replace(unfiltered.params, refractory_us=1000, neighbour_us=5000)
    )
    if not np.array_equal(_plain(model, events), ExactEngine(model)(events).labels):
        raise AssertionError("the plain loop and the exact model disagree")

    def rate(name: str, job: Callable[[], object], count: int = len(events)) -> Figure:
        return Figure(name, count / best_seconds(job) / 1e6, "M events/s")

    exact = rate("exact model, filters to detection", lambda: _in_chunks(model, events))
    plain = rate("plain Numba loop, filters to class", lambda: _plain(model, events))
    yield from (exact, plain, Figure("exact model over plain loop", exact.value / plain.value, "x"))
    yield rate("exact model, filters off", lambda: _in_chunks(unfiltered, events))
    long = np.tile(events, 60)
    long["t_us"] += np.repeat(np.arange(60), len(events)) * np.ptp(events["t_us"])
    yield rate("exact model, 10 M events", lambda: _in_chunks(model, long), len(long))
    yield rate("both filters", lambda: Filters(model.params)(events))
    yield rate("dv-processing's background-activity filter", _peer_filter(model, events))

    driver: Any
    with open_driver(model.to_file()) as driver:
        yield rate("simulated RTL, through the driver", lambda: DeviceEngine(driver)(events))


def _in_chunks(model: EventModel, events: np.ndarray) -> None:
    engine = ExactEngine(model)
    for start in range(0, len(events), _CHUNK):
        engine(events[start : start + _CHUNK])


def _peer_filter(model: EventModel, events: np.ndarray) -> Callable[[], object]:
    import dv_processing as dv

    store = dv.EventStore()
    for t_us, x, y, p in np.sort(events, order="t_us", kind="stable").tolist():
        store.push_back(t_us, x, y, bool(p))
    duration = timedelta(microseconds=model.params.neighbour_us)

    def job() -> object:
        peer = dv.noise.BackgroundActivityNoiseFilter(tuple(model.params.sensor), duration)
        peer.accept(store)
        return peer.generateEvents()

    return job


def _plain(model: EventModel, events: np.ndarray) -> np.ndarray:
    fields = ("leaf", "left", "right", "word", "threshold", "dx", "dy")
    nodes = np.column_stack([NODE.field(model.trees[0], name) for name in fields])
    nodes[:, 5:] = (nodes[:, 5:] ^ 4) - 4
    return _plain_loop(events, nodes, model.svm_weights[0], model.bias.copy())


@njit(cache=True)
def _plain_loop(
    events: np.ndarray, nodes: np.ndarray, weights: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """The paper's FPGA at 240x180, as one would first write it."""
    last_us, counts = np.full((182, 242), -(10**9)), np.zeros((98, 128), np.int64)
    history, labels = np.empty((len(events), 3), np.int64), np.empty(len(events), np.uint8)
    kept = 0
    for event in events:
        t_us, x, y = event.t_us, event.x + 1, event.y + 1
        if 0 <= t_us - last_us[y, x] <= 1000:
            continue
        last_us[y, x] = t_us
        supported = False
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                if (dx or dy) and 0 <= t_us - last_us[y + dy, x + dx] < 5000:
                    supported = True
        if not supported:
            continue
        column, row = (event.x >> 1) + 4, (event.y >> 1) + 4
        if kept >= 5000:
            counts[history[kept - 5000, 0], history[kept - 5000, 1]] -= 1
        counts[row, column] += 1
        at = 0
        while not nodes[at, 0]:
            if counts[row + nodes[at, 6], column + nodes[at, 5]] <= nodes[at, 4]:
                at = nodes[at, 1] - 1
            else:
                at = nodes[at, 2] - 1
        history[kept, 0], history[kept, 1], history[kept, 2] = row, column, nodes[at, 3]
        for k in range(len(scores)):
            scores[k] += weights[nodes[at, 3], k]
            if kept >= 10_000:
                scores[k] -= weights[history[kept - 10_000, 2], k]
        labels[kept] = np.argmax(scores)
        kept += 1
    return labels[:kept]
