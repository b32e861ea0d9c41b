"""The refractory and neighbour filters (equations 2 to 4)."""

from typing import NamedTuple

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data

from tectum.events.answers import Fate
from tectum.events.params import EventParams
from tectum.integers import divide_up
from tectum_gateware.events import payloads
from tectum_gateware.events.loaded import loaded_settings
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.lib.arithmetic import bits_for, sweep, times
from tectum_gateware.lib.delay import delay, flags, taps, wire
from tectum_gateware.lib.tiled_ram import TiledRam

_BANKS = 4
# The clocks on which an event reads the map, is judged, and writes the map.
_READ, _JUDGE, _WRITE = 3, 8, 9


class _Age(NamedTuple):
    """How an earlier event's time bears on this one."""

    rested: Value
    recent: Value


class _InFlight(NamedTuple):
    """An event whose write came too late for this one's read. All as of clock `_JUDGE`."""

    age: _Age
    same_pixel: Value
    near: Value


class NoiseFilters(Pipeline):
    """Matches `tectum.events.stages.filters.Filters`, whatever order times come in.

    Events pass from `i` to `o`, one a clock, and only their `fate` changes. The map can't be read,
    judged and written in a clock, so each event is also held against those still ahead of it in the
    pipeline.

    One map of times serves both filters. It has 4x4 banks, so a pixel and its neighbours are
    read in one clock. Costs 33 bits for each pixel of the field.
    """

    latency = _WRITE + 2
    takes = staticmethod(payloads.event)
    gives = staticmethod(payloads.event)

    def __init__(self, params: EventParams, writes: np.ndarray | None = None) -> None:
        super().__init__(params, writes)
        self._columns, self._rows = (divide_up(side, _BANKS) for side in params.field)

    def build(self, m: Module) -> None:
        settings = loaded_settings(m, self.load, self.writes)
        events = taps(m, self.i.payload, 2 * _WRITE)
        bank = Cat(_low(events[_JUDGE - 1].x), _low(events[_JUDGE - 1].y))
        own = Cat(delay(m, bank == k) for k in range(_BANKS**2))
        owns = taps(m, own, _WRITE - _READ)  # `owns[k]` is of the event k ahead
        passes = Signal()
        passed = flags(m, passes, 1 + _WRITE - _READ)  # `passed[k]` is of the event k ahead

        stored, is_neighbour = self._map(m, events, delay(m, Mux(passes, own, 0)))
        ages = [
            _judge(m, events[_JUDGE - 2].t_us, word[:32], settings, word[32]) for word in stored
        ]
        ahead = {k: _compare(m, events, k, settings) for k in range(_WRITE - _READ, 0, -1)}

        rested = (Cat(age.rested for age in ages) & own).any()
        for k, other in ahead.items():
            rested = Mux(passed[k] & other.same_pixel, other.age.rested, rested)
        candidate = flags(m, self.kept, _JUDGE)[-1]
        m.d.comb += passes.eq(candidate & (rested | delay(m, settings.refractory_us == 0)))

        recent = [age.recent for age in ages]
        for k, other in ahead.items():
            overrides = wire(m, passed[k] & other.near)
            recent = [
                Mux(overrides & owns[k][index], other.age.recent, older)
                for index, older in enumerate(recent)
            ]
        supported = delay(m, (delay(m, Cat(recent)) & is_neighbour).any())

        keeps = passed[2] & (supported | delay(m, settings.neighbour_us == 0))
        fate = events[_WRITE + 1].fate
        self.answer(m, fate=delay(m, Mux((fate == Fate.KEPT) & ~keeps, Fate.FILTERED, fate)))

    def _map(self, m: Module, events: list[data.View], write: Value) -> tuple[list[Signal], Value]:
        """Each bank's word on clock `_JUDGE - 2`, and on `_WRITE` which of them are neighbours."""
        depth = self._columns * self._rows
        width = bits_for(depth)
        swept_address, swept = sweep(m, depth)
        m.d.comb += self.swept.eq(swept)
        row_start = delay(m, times(events[_WRITE - 3].y[2:], self._columns)[:width])
        address = delay(m, (row_start + events[_WRITE - 2].x[2:])[:width])
        address = delay(m, Mux(swept, address, swept_address))
        filling = delay(m, swept)

        columns = _blocks(m, events[0].x, self._columns)
        rows = _blocks(m, events[0].y, self._rows)
        starts = [delay(m, times(row.index, self._columns)[:width]) for row in rows]
        offsets = [delay(m, column.index) for column in columns]
        stored: list[Signal] = []
        is_neighbour = []
        for row, start in zip(rows, starts, strict=True):
            for column, offset in zip(columns, offsets, strict=True):
                bank = TiledRam(m, 33, depth)
                bank.write(
                    write[len(stored)] | ~filling, address, Cat(events[_WRITE].t_us, filling)
                )
                stored.append(delay(m, bank.read(delay(m, (start + offset)[:width]))))
                is_neighbour.append(row.near & column.near & ~(row.own & column.own))
        return stored, Cat(is_neighbour)


class _Block(NamedTuple):
    index: Value  # on clock 1
    near: Value  # on clock `_WRITE`: its pixel exists, and is at most 1 from the event's
    own: Value


def _blocks(m: Module, at: Value, blocks: int) -> list[_Block]:
    """For each bank along one axis, the block in which it holds one of `at - 1` to `at + 2`."""
    found = []
    for bank in range(_BANKS):
        index = delay(m, (at + (2 - bank)).shift_right(2))
        step = delay(m, _low(bank - at))
        near = (index >= 0) & (index < blocks) & (step != 2)
        late = (delay(m, each, _WRITE - 1, "in_reach") for each in (near, step == 0))
        found.append(_Block(index.as_unsigned(), *late))
    return found


def _low(value: Value) -> Value:
    """The low two bits, even of a narrower value."""
    return (value + 4)[:2]


def _judge(m: Module, now: Value, then: Value, settings: data.View, fired: Value | int = 1) -> _Age:
    """Takes two clocks."""
    age_us = delay(m, (now - then)[:32])
    low = len(settings.refractory_us)
    long_ago = wire(m, age_us[low:].any() | ~delay(m, Value.cast(fired), name="fired"))
    return _Age(
        delay(m, long_ago | (age_us[:low] > settings.refractory_us)),
        delay(m, ~long_ago & (age_us[:low] < settings.neighbour_us)),
    )


def _compare(m: Module, events: list[data.View], ahead: int, settings: data.View) -> _InFlight:
    event, other = events[_JUDGE - 2], events[_JUDGE - 2 + ahead]
    dx, dy = delay(m, event.x - other.x), delay(m, event.y - other.y)
    return _InFlight(
        _judge(m, event.t_us, other.t_us, settings),
        delay(m, (dx == 0) & (dy == 0)),
        delay(m, ((dx[1:] == 0) | dx.all()) & ((dy[1:] == 0) | dy.all())),
    )
