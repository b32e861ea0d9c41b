"""Predicts a job's clocks, by following each burst and each round through the accelerator.

The fixed delays are those of `tectum_gateware.convnet`, and a test holds the two together.
"""

from collections import deque

from tectum.video.convnet.params import (
    BURST_BYTES,
    BURST_WORDS,
    OPEN_READS,
)
from tectum.video.convnet.plan import Plan
from tectum.video.convnet.tiling import Pass
from tectum.video.convnet.walk import divide_up

# From the end of one pass to the start of the next.
_FETCH_CYCLES = 22
# From a start of a round to the next, beyond a clock for each pixel placed.
_PLACING_CYCLES = 6
# From one read request to the next; from room in a buffer to the request; from data to a round.
_REQUEST_CYCLES = 4
_ROOM_CYCLES = 3
_ARRIVAL_CYCLES = 4
# From a round's last step to its last word in the output buffer, beyond two clocks a tile.
_PIPELINE_CYCLES = 42
# What a write burst takes beyond its words.
_WRITE_CYCLES = 6


class _Stream:
    """When each of a stream's bursts may be asked for, and when those asked for have arrived."""

    def __init__(self) -> None:
        self.allowed: deque[int] = deque()
        self.arrived: list[int] = []

    def allow(self, bursts: int, cycle: int) -> None:
        self.allowed.extend([cycle] * (bursts - len(self.allowed) - len(self.arrived)))


class _ReadPort:
    """Maps go before weights, and the memory answers in order, a word a clock."""

    def __init__(self, latency_cycles: int) -> None:
        self.latency_cycles = latency_cycles
        self.maps, self.weights = _Stream(), _Stream()
        self.ends = deque([0] * OPEN_READS, OPEN_READS)
        self.free = 0

    def arrival(self, stream: _Stream, bursts: int) -> int:
        while len(stream.arrived) < bursts:
            earliest = max(self.free, self.ends[0] + _ROOM_CYCLES)
            waiting = [other for other in (self.maps, self.weights) if other.allowed]
            chosen = min(waiting, key=lambda other: max(other.allowed[0], earliest))
            asked = max(chosen.allowed.popleft(), earliest)
            self.free = asked + _REQUEST_CYCLES
            self.ends.append(max(self.ends[-1], asked + self.latency_cycles) + BURST_WORDS)
            chosen.arrived.append(self.ends[-1])
        return stream.arrived[bursts - 1] + _ARRIVAL_CYCLES


def predict_cycles(plan: Plan, chips: int, latency_cycles: int | None = None) -> int:
    """The clocks for which the accelerator is busy with `chips`, in as few jobs as fit."""
    if latency_cycles is None:
        latency_cycles = plan.params.memory_latency_cycles
    jobs, rest = divmod(chips, plan.memory.max_chips)
    sizes = [(jobs, plan.memory.max_chips), (1, rest)]
    return sum(n * _job_cycles(plan, size, latency_cycles) for n, size in sizes if n and size)


def _job_cycles(plan: Plan, chips: int, latency_cycles: int) -> int:
    port, cycle = _ReadPort(latency_cycles), 0
    for index in range(len(plan.passes)):
        cycle = _end_of_pass(plan, index, chips, port, cycle + _FETCH_CYCLES)
    return cycle


def _end_of_pass(plan: Plan, index: int, chips: int, port: _ReadPort, cycle: int) -> int:
    one, params = plan.passes[index], plan.params
    bursts = divide_up(chips * one.walk.chip_words, BURST_WORDS)
    needed, allowed = plan.weight_bursts(index)
    port.maps = _Stream()
    port.weights.allow(allowed, cycle + _ROOM_CYCLES)
    idle = started = written = cycle
    # When each of the rounds that the output buffer holds has left it.
    held = params.output_words // (one.tiles * len(one.groups))
    drained = deque([cycle] * held, held)
    starts, ends = one.walk.rounds(one.tiles, chips)
    for number, (first, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        pixels = min(one.tiles, chips * one.walk.pixels - number * one.tiles)
        room = min((first + params.line_bytes) // BURST_BYTES, bursts)
        port.maps.allow(room, max(idle, started + _PLACING_CYCLES) + _ROOM_CYCLES)
        started = max(
            idle,
            started + pixels + _PLACING_CYCLES,
            port.arrival(port.maps, min(divide_up(end, BURST_BYTES), bursts)),
            port.arrival(port.weights, needed),
            drained[0],
        )
        idle = started + one.round_cycles + 1
        collected = idle - one.walk.pause_cycles(one.tiles) + 2 * pixels + _PIPELINE_CYCLES
        written = max(written, collected) + _write_cycles(one, number * one.tiles, pixels)
        drained.append(written)
    port.maps.allow(bursts, idle + _ROOM_CYCLES)
    return max(written + port.latency_cycles, port.arrival(port.maps, bursts))


def _write_cycles(one: Pass, first_pixel: int, pixels: int) -> int:
    """Bursts end at multiples of their greatest length, and where other passes' words begin."""
    run, stride = len(one.groups), one.walk.groups
    starts = range(first_pixel * stride + one.groups.start, (first_pixel + pixels) * stride, stride)
    if run == stride:
        starts, run = starts[:1], pixels * run
    bursts = sum(divide_up(start % BURST_WORDS + run, BURST_WORDS) for start in starts)
    return len(starts) * run + bursts * _WRITE_CYCLES
