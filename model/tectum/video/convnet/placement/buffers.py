"""Where each map lies, so that every stage finds its input in one piece.

Maps that a stage reads side by side are written side by side, into one buffer: a concatenation
costs nothing. Only where that can't be, a copy is put in.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tectum.integers import divide_up
from tectum.video.convnet.geometry import Geometry, Pair
from tectum.video.convnet.graph import Graph, Part, Stage, View, gather, width_of
from tectum.video.convnet.grid import BURST_BYTES, GROUP_CHANNELS, LANES, TOTAL_WORDS, WORD_BYTES
from tectum.video.convnet.params import ConvnetParams
from tectum.video.convnet.words import Area

# A pooler compares on one clock, and keeps the greater on the next.
LEAST_WINDOW_STEPS = 2


@dataclass(eq=False)
class Buffer:
    """Pixels of `pitch` bytes, row by row. `starts` has the first byte of each map in a pixel."""

    size: Pair
    pitch: int
    area: Area = Area.WORK
    starts: dict[int, int] = field(default_factory=dict)

    @property
    def words(self) -> int:
        return divide_up(math.prod(self.size) * self.pitch, WORD_BYTES)


@dataclass(frozen=True, eq=False)
class Place:
    """Channels in a buffer, at the bytes `slots` of each pixel."""

    buffer: Buffer
    slots: np.ndarray
    pitch: int


@dataclass(frozen=True, eq=False)
class Task:
    """A stage with its places. It is the graph's stage `index`, or else a copy.

    The `gate` of a stage that has one is a buffer among the weights, which the task before fills.
    """

    stage: Stage
    index: int | None
    sources: tuple[Place, ...]
    target: Place
    totals: bool = False
    gate: Buffer | None = None

    @property
    def groups(self) -> int:
        return divide_up(self.stage.geometry.channels, GROUP_CHANNELS)

    @property
    def group_words(self) -> int:
        return TOTAL_WORDS if self.totals else 1

    @property
    def is_packed(self) -> bool:
        """Whether its input's pixels are no whole words, and so can only be read all together."""
        return self.sources[0].pitch % WORD_BYTES != 0

    @cached_property
    def slots(self) -> np.ndarray:
        """(outputs, inputs of a group): the byte of the first source that each weight is for."""
        fan_in = self.stage.fan_in
        return self.sources[0].slots[fan_in[:, :1] if len(self.sources) > 1 else fan_in]

    @cached_property
    def slot_limits(self) -> tuple[np.ndarray, np.ndarray]:
        """For each group of outputs, the start and the end of the bytes of a pixel it reads."""
        firsts = np.arange(0, len(self.slots), GROUP_CHANNELS)
        low, high = self.slots.min(axis=1), self.slots.max(axis=1)
        return np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts) + 1


class Buffers:
    """The `tasks` of a graph in order, and the buffers of its `input` and its `results`."""

    def __init__(self, graph: Graph, params: ConvnetParams) -> None:
        self._graph, self._channels = graph, [shape[2] for shape in graph.shapes]
        self._homes: dict[int, Buffer] = {}
        # Each stage with its index in the graph, and the map that it makes.
        self._work: list[tuple[Stage, int | None, int]] = []
        self.input = self._house(0, graph.input_shape[:2], Area.INPUT)
        self.results: dict[int, Buffer] = {}
        for made, stage in graph.numbered():
            self._add(made, stage)
        self._match_pitches()
        if all(_takes_packed(stage, graph, params) for stage, *_ in self._work if 0 in stage.reads):
            self.input.pitch = graph.input_shape[2]
        self.tasks = [task for work in self._work for task in self._tasks(*work)]

    def _house(self, number: int, size: Pair, area: Area = Area.WORK, words: int = 1) -> Buffer:
        pitch = divide_up(self._channels[number], GROUP_CHANNELS) * words * WORD_BYTES
        self._homes[number] = Buffer(size, pitch, area, {number: 0})
        return self._homes[number]

    def _add(self, made: int, stage: Stage) -> None:
        graph = self._graph
        if len(stage.sources) > 1 or stage.gate:
            sources = tuple(map(self._in_order, stage.sources))
        else:
            sources = (self._together(stage.joined, is_summed=not stage.geometry.is_channelwise),)
        gate = stage.gate and self._in_order(stage.gate)
        self._work.append((replace(stage, sources=sources, gate=gate), made - 1, made))
        size, is_read = graph.shapes[made][:2], made in graph.last_readers
        words = TOTAL_WORDS if graph.gives_totals(made) else 1
        self._house(made, size, Area.WORK if is_read else Area.OUTPUT, words)
        if made in graph.results:
            whole = (Part(made, 0, self._channels[made]),)
            self.results[made] = self._homes[
                self._copy(whole, Area.OUTPUT).map if is_read else made
            ]

    def _copy(self, view: View, area: Area = Area.WORK) -> Part:
        made, size = len(self._channels), self._homes[view[0].map].size
        self._channels.append(width_of(view))
        self._work.append((Stage.carrying("a copy", view, size), None, made))
        self._house(made, size, area)
        return Part(made, 0, width_of(view))

    def _slots(self, view: View) -> np.ndarray:
        numbers = {part.map for part in view}
        return gather(
            view, {n: self._homes[n].starts[n] + np.arange(self._channels[n]) for n in numbers}
        )

    def _together(self, view: View, is_summed: bool = False) -> View:
        """The same channels, in one buffer. If they are summed, none may stand for two."""
        homes = list(dict.fromkeys(self._homes[part.map] for part in view))
        for home in homes if len(homes) > 1 else ():
            own = tuple(part for part in view if self._homes[part.map] is home)
            is_used_up = len(np.unique(self._slots(own) // WORD_BYTES)) * WORD_BYTES == home.pitch
            if home.area != Area.WORK or not is_used_up:
                view = _redirected(view, own, self._copy(own).map)
        first, *others = dict.fromkeys(self._homes[part.map] for part in view)
        for other in others:
            first.starts |= {number: first.pitch + start for number, start in other.starts.items()}
            first.pitch += other.pitch
            self._homes |= dict.fromkeys(other.starts, first)
        if is_summed and len(np.unique(self._slots(view))) < width_of(view):
            return (self._copy(view),)
        return view

    def _in_order(self, view: View) -> View:
        """The same channels in the work area, one after the other from the start of a word."""
        view = self._together(view)
        slots, is_work = self._slots(view), self._homes[view[0].map].area == Area.WORK
        is_in_order = slots[0] % WORD_BYTES == 0 and (np.diff(slots) == 1).all()
        return view if is_work and is_in_order else (self._copy(view),)

    def _match_pitches(self) -> None:
        """One pattern reads both sources of a sum, so their pixels must lie as far apart."""
        sums = [[self._homes[view[0].map] for view in x.sources] for x, *_ in self._work]
        while uneven := [homes for homes in sums if homes[0].pitch != homes[-1].pitch]:
            first, second = uneven[0]
            first.pitch = second.pitch = max(first.pitch, second.pitch)

    def _place(self, view: View) -> Place:
        home = self._homes[view[0].map]
        return Place(home, self._slots(view), home.pitch)

    def _tasks(self, stage: Stage, index: int | None, made: int) -> list[Task]:
        sources, target = tuple(map(self._place, stage.sources)), self._place((Part(made, 0, 1),))
        totals = index is not None and self._graph.gives_totals(made)
        if not stage.gate:
            return [Task(stage, index, sources, target, totals)]
        spreading = _spreading(self._place(stage.gate))
        return [spreading, Task(stage, index, sources, target, totals, spreading.target.buffer)]


def _redirected(view: View, moved: View, copy: int) -> View:
    """`view` with the parts `moved` taken from the map `copy`, which has them side by side."""
    parts, start = [], 0
    for part in view:
        if part in moved:
            part = Part(copy, start, start + part.stop - part.start)
            start = part.stop
        parts.append(part)
    return tuple(parts)


def _takes_packed(stage: Stage, graph: Graph, params: ConvnetParams) -> bool:
    """A picture's three bytes a pixel fill the lanes far better than a word a pixel would."""
    geometry = stage.geometry
    rows = geometry.field[0] + sum(
        max(side - geometry.field[0], 0) for side in geometry.padding[::2]
    )
    fits = rows * math.prod(graph.input_shape[1:]) <= params.line_bytes - BURST_BYTES
    return fits and not geometry.is_uneven


def _spreading(gate: Place) -> Task:
    """Writes a gate's values as the weights of a diagonal pass: each group is a pixel here."""
    groups = divide_up(len(gate.slots), GROUP_CHANNELS)
    weights = np.zeros((LANES, GROUP_CHANNELS, GROUP_CHANNELS))
    for channel in range(GROUP_CHANNELS):
        weights[channel % LANES, channel, channel] = 1
    geometry = Geometry((1, groups, GROUP_CHANNELS), LANES * GROUP_CHANNELS)
    view = (Part(0, 0, GROUP_CHANNELS),)
    stage = Stage(
        "a gate", geometry, (view,), weights.reshape(-1, 1, 1, GROUP_CHANNELS), np.zeros(0)
    )
    source = Place(gate.buffer, gate.slots[0] + np.arange(GROUP_CHANNELS), WORD_BYTES)
    hole = Buffer((1, groups), LEAST_WINDOW_STEPS * LANES * WORD_BYTES)
    return Task(stage, None, (source,), Place(hole, np.zeros(1, int), hole.pitch))
