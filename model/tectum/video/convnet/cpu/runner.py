"""Spreads a batch of chips over the cores."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from tectum.integers import divide_up
from tectum.threads import CORES
from tectum.video.convnet.cpu.jobs import Jobs
from tectum.video.convnet.cpu.kernels import PROGRESS_WORDS, run_jobs
from tectum.video.convnet.exact import IntegerStage
from tectum.video.convnet.graph import Graph

# So many values of the largest map, over all the chips of a call, stay near a core's cache.
_CALL_VALUES = 2**19
_MOST_CHIPS = 32
# Less work than this ends before another thread has woken.
_THREAD_MACS = 20_000_000
_MOST_SHARING = 8


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Threads that stay for the next call. A forked `process` needs its own."""
    return ThreadPoolExecutor(CORES)


class Runner:
    """Runs the integer stages of `graph`, and gives the maps `results` in a row for each chip."""

    def __init__(
        self, graph: Graph, integers: Sequence[IntegerStage], results: Sequence[int]
    ) -> None:
        chips = min(max(_CALL_VALUES // max(map(math.prod, graph.shapes)), 1), _MOST_CHIPS)
        # A gate is one chip's.
        is_gated = any(stage.gate for stage in graph.stages)
        self._jobs = Jobs(graph, integers, results, 1 if is_gated else chips)
        self._macs = graph.macs
        # Arenas that no call is using. Fresh memory would cost a fault for each page.
        self._arenas: list[np.ndarray] = []
        # Load the compiled kernel now, and not in several threads at once.
        self._call(
            self._jobs.table[:0],
            np.empty(0, self._jobs.value_type),
            np.empty(0, np.int8),
            np.empty(0, np.int32),
        )

    def run(self, chips: np.ndarray, threads: int | None = None) -> np.ndarray:
        """Each thread takes chips of its own. With too few for that, threads share each stage."""
        chips = np.ascontiguousarray(chips)
        rows = np.empty((len(chips), self._jobs.row_values), np.int32)
        worth = max(len(chips) * self._macs // _THREAD_MACS, 1)
        threads = min(threads or CORES, worth)
        each = len(chips) // threads if self._jobs.chips == 1 else divide_up(len(chips), threads)
        shares = [slice(each * thread, each * (thread + 1)) for thread in range(threads)]
        pool = _helpers(os.getpid())
        others = [pool.submit(self._run, chips[own], rows[own]) for own in shares[1:] if each]
        self._run(chips[shares[0]], rows[shares[0]])
        for other in others:
            other.result()
        rest = slice(shares[-1].stop, None)
        self._run(chips[rest], rows[rest], min(threads, _MOST_SHARING))
        return rows

    def _run(self, chips: np.ndarray, rows: np.ndarray, threads: int = 1) -> None:
        jobs = self._jobs
        try:
            arena = self._arenas.pop()
        except IndexError:
            arena = np.zeros(jobs.arena_values, jobs.value_type)
        for start in range(0, len(chips), jobs.chips):
            some = slice(start, start + jobs.chips)
            self._call(jobs.table, arena, chips[some], rows[some], threads)
        self._arenas.append(arena)

    def _call(
        self,
        table: np.ndarray,
        arena: np.ndarray,
        chips: np.ndarray,
        rows: np.ndarray,
        threads: int = 1,
    ) -> None:
        # One type for all chips, whether they can be written to or not, is one kernel to compile.
        flat = chips.reshape(-1)
        flat.flags.writeable = False
        progress = np.zeros(PROGRESS_WORDS, np.int64)
        call: Any = table, self._jobs.pools, arena, progress, flat, rows.reshape(-1), len(chips)
        for _ in range(threads - 1):
            _helpers(os.getpid()).submit(run_jobs, *call)
        run_jobs(*call)
