"""Runs the event engine's cocotb benches for a model and a stream."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tectum.events.answers import Fate
from tectum.events.exact import ExactEngine
from tectum.events.fpga.layouts import pack_inputs, pack_reports, pack_results
from tectum.events.model import EventModel
from tectum.events.params import EventParams
from tectum.events.stages import windows
from tectum.events.stages.filters import Filters
from tectum.exporting import export, rom_writes
from tectum_gateware.events.count_matrix import CountMatrix
from tectum_gateware.events.engine import EventEngine
from tectum_gateware.events.mean import Mean
from tectum_gateware.events.payloads import BANKS
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.events.windows import Windows
from tectum_sim.benches.block_bench import BlockCase
from tectum_sim.benches.engine_bench import EngineCase, Run
from tectum_sim.benches.runner import run_bench
from tectum_sim.benches.trace import Trace


def exported_writes(model: EventModel) -> np.ndarray:
    """The model's writes, by way of its ROM files."""
    with tempfile.TemporaryDirectory(prefix="tectum-") as folder:
        export(model.to_file(), folder)
        return rom_writes(Path(folder))


def bench_block(kind: type[Pipeline | Mean], model: EventModel, events: np.ndarray) -> int:
    """How many tests passed. A failure raises `BenchFailed`."""
    if kind not in (Windows, Mean):
        model = replace(model, params=replace(model.params, expiry_us=0))
    writes = exported_writes(model)
    block, trace = kind(model.params, writes), Trace(model, events)
    if isinstance(block, Mean):
        return run_bench(
            block, "tectum_sim.benches.mean_bench", (*trace.reporting(), block.latency)
        )
    exchange = trace.exchange(kind.__name__, block.i.payload.shape(), block.o.payload.shape())
    waits = _run(model, writes, events).bank_conflicts if kind is CountMatrix else None
    case = BlockCase(*exchange, block.latency, waits or [False] * len(exchange[0]))
    return run_bench(block, "tectum_sim.benches.block_bench", case)


def bench_engine(
    model: EventModel, other: EventModel, events: np.ndarray, tests: Sequence[str] | None = None
) -> int:
    """The engine starts with `model`, and is also loaded with `other`."""
    writes = exported_writes(model)
    engine = EventEngine(model.params, writes)
    runs = _run(model, writes, events), _run(other, exported_writes(other), events)
    case = EngineCase(*runs, engine.latency, engine.class_latency)
    return run_bench(engine, "tectum_sim.benches.engine_bench", case, tests=tests)


def _run(model: EventModel, writes: np.ndarray, events: np.ndarray) -> Run:
    answers = ExactEngine(model, check=True)(events)
    conflicts = np.zeros(len(events), np.bool_)
    kept = Filters(model.params, model.hot_pixels)(events)[1]
    endings = windows.Windows(model.params)(events["t_us"], answers.fates)
    conflicts[answers.fates == Fate.KEPT] = np.concatenate(
        [_bank_conflicts(run, model.params) for run in endings.runs(kept)]
    )
    return Run(
        writes.tolist(),
        pack_inputs(events).tolist(),
        pack_results(answers).tolist(),
        pack_reports(answers.reports).ravel().tolist(),
        conflicts.tolist(),
        set(endings.rows[endings.expired].tolist()),
    )


def _bank_conflicts(kept: np.ndarray, params: EventParams) -> np.ndarray:
    """Whether each event enters another cell of the bank that the oldest event leaves."""
    x, y = (kept[axis].astype(np.int64) // params.subsample for axis in "xy")
    cells = np.column_stack([x, y, kept["p"] % params.planes])
    moves = cells[params.count_window :] - cells[: -params.count_window]
    conflicts = np.zeros(len(kept), np.bool_)
    conflicts[params.count_window :] = moves.any(axis=1) & ~(moves % BANKS).any(axis=1)
    return conflicts
