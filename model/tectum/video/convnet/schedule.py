"""Predicts a job's clocks, by following each burst and each round through the accelerator.

The fixed delays are those of `tectum_gateware.convnet`, and a test holds the two together.
"""

from collections import deque

from tectum.integers import divide_up
from tectum.video.convnet.params import BURST_BYTES, BURST_WORDS, OPEN_READS
from tectum.video.convnet.placement.tiling import Pass
from tectum.video.convnet.plan import Plan

# From the end of one pass to the start of the next.
_FETCH_CYCLES = 20
# From the start of a round to that of the next, beyond a clock for each pixel placed.
_PLACING_CYCLES = 4
# From one read request to the next.
_REQUEST_CYCLES = 3
# From data, room or an answer to whatever waited for it.
_NOTICE_CYCLES = 4
# From a round's last step to its last word in the output buffer, beyond two clocks a pixel.
_PIPELINE_CYCLES = 42
# What a write burst takes beyond its words.
_WRITE_CYCLES = 4


class _Stream:
    """When each of a stream's bursts may be asked for, and when those asked for have arrived."""

    def __init__(self) -> None:
        self.allowed: deque[int] = deque()
        self.arrived: list[int] = []

    def allow(self, bursts: int, cycle: int) -> None:
        self.allowed.extend([cycle] * (bursts - len(self.allowed) - len(self.arrived)))


class _Reader:
    """Maps go before weights, and the memory answers in order, a word a clock."""

    def __init__(self, latency_cycles: int) -> None:
        self.latency_cycles = latency_cycles
        self.maps, self.weights = _Stream(), _Stream()
        self.ends = deque([0] * OPEN_READS, OPEN_READS)
        self.free = 0

    def arrival(self, stream: _Stream, bursts: int) -> int:
        while len(stream.arrived) < bursts:
            earliest = max(self.free, self.ends[0] + _NOTICE_CYCLES)
            waiting = [other for other in (self.maps, self.weights) if other.allowed]
            chosen = min(waiting, key=lambda other: max(other.allowed[0], earliest))
            asked = max(chosen.allowed.popleft(), earliest)
            self.free = asked + _REQUEST_CYCLES
            self.ends.append(max(self.ends[-1], asked + self.latency_cycles) + BURST_WORDS)
            chosen.arrived.append(self.ends[-1])
        return stream.arrived[bursts - 1] + _NOTICE_CYCLES


class _Writer:
    """Bursts end at multiples of their greatest length, and where other passes' words begin."""

    def __init__(self, one: Pass) -> None:
        self.groups, self.stride = one.groups, one.walk.groups
        # The clock on which each round reaches the buffer, and the count of words that it makes.
        self.commits: deque[tuple[int, int]] = deque()
        self.committed = self.written = self.free = 0

    def departure(self, words: int) -> int:
        """The clock by which so many words have left the buffer."""
        while self.written < words:
            if self.written == self.committed:
                self.free = max(self.free, self.commits[0][0])
            while self.commits and self.commits[0][0] <= self.free:
                _, self.committed = self.commits.popleft()
            pixel, group = divmod(self.written, len(self.groups))
            address = pixel * self.stride + self.groups[group]
            skips = len(self.groups) < self.stride
            left = len(self.groups) - group if skips else self.committed - self.written
            length = min(left, BURST_WORDS - address % BURST_WORDS)
            self.written += length
            self.free += length + _WRITE_CYCLES
        return self.free - (self.written - words)


def predict_cycles(plan: Plan, chips: int, latency_cycles: int | None = None) -> int:
    """The clocks for which the accelerator is busy with `chips`, in as few jobs as fit."""
    if latency_cycles is None:
        latency_cycles = plan.params.memory_latency_cycles
    jobs, rest = divmod(chips, plan.memory.max_chips)
    sizes = [(jobs, plan.memory.max_chips), (1, rest)]
    return sum(n * _job_cycles(plan, size, latency_cycles) for n, size in sizes if n and size)


def _job_cycles(plan: Plan, chips: int, latency_cycles: int) -> int:
    reader, cycle = _Reader(latency_cycles), 0
    for index in range(len(plan.passes)):
        cycle = _end_of_pass(plan, index, chips, reader, cycle + _FETCH_CYCLES)
    return cycle


def _end_of_pass(plan: Plan, index: int, chips: int, reader: _Reader, cycle: int) -> int:
    one, params = plan.passes[index], plan.params
    bursts = divide_up(chips * one.walk.chip_words, BURST_WORDS)
    needed, allowed = plan.weight_bursts(index)
    writer, reader.maps = _Writer(one), _Stream()
    reader.weights.allow(allowed, cycle + 2)
    idle, started, done = cycle - 1, cycle, 0
    starts, ends = one.walk.rounds(one.tiles, chips)
    for first, end in zip(starts.tolist(), ends.tolist(), strict=True):
        room = min((first + params.line_bytes) // BURST_BYTES, bursts)
        reader.maps.allow(room, idle + 1 + _NOTICE_CYCLES)
        pixels = min(one.tiles, chips * one.walk.pixels - done)
        started = max(
            idle,
            started + pixels + _PLACING_CYCLES,
            reader.arrival(reader.maps, min(divide_up(end, BURST_BYTES), bursts)),
            reader.arrival(reader.weights, needed),
            writer.departure((done + one.tiles) * len(one.groups) - params.output_words) + 1,
        )
        idle, done = started + one.round_cycles + 1, done + pixels
        collected = idle - one.walk.pause_cycles(one.tiles) + 2 * pixels + _PIPELINE_CYCLES
        writer.commits.append((collected, done * len(one.groups)))
    reader.maps.allow(bursts, idle + _NOTICE_CYCLES)
    answered = writer.departure(done * len(one.groups)) + reader.latency_cycles + _NOTICE_CYCLES
    return max(answered, reader.arrival(reader.maps, bursts))
