"""Predicts a job's clocks, by following each burst and each round through the accelerator.

The fixed delays are fitted to `tectum_gateware.convnet`, and a test holds the two together.
"""

from bisect import bisect_left
from collections import deque
from itertools import accumulate

from tectum.video.convnet.grid import BURST_BYTES, BURST_WORDS, OPEN_READS, WORD_BYTES
from tectum.video.convnet.plan import Order, Plan

# From a pass's end to the request for the next instruction, and from its last word to the pass.
_FETCH_CYCLES, _SETTLE_CYCLES = 7, 10
# From the start of a round to that of the next, beyond a clock for each pixel placed.
_PLACING_CYCLES = 4
# From one read request to the next, and the same of writes.
_REQUEST_CYCLES, _ANNOUNCE_CYCLES = 3, 4
# From a read's last word to the request that takes its place among the open ones.
_REOPEN_CYCLES = 4
# From data, room or an answer to whatever waited for it.
_NOTICE_CYCLES = 2
# From a round's last step to its words in the output buffer, beyond two clocks a pixel. Totals
# come sooner.
_PIPELINE_CYCLES, _TOTALS_CYCLES = 48, 27
# From a burst's announcement to its first word on the bus. The next is announced once so few wait.
_SENDING_CYCLES, _LOW_WORDS = 6, 9


class _Stream:
    """Bursts of known `lengths`: when each may be asked for, and when those asked for have come."""

    def __init__(self, lengths: list[int] | None = None) -> None:
        self.lengths = lengths
        self.allowed: deque[int] = deque()
        self.arrived: list[int] = []

    def allow(self, bursts: int, cycle: int) -> None:
        self.allowed.extend([cycle] * (bursts - len(self.allowed) - len(self.arrived)))


class _Reader:
    """The program goes before maps, and maps before weights. The memory answers in order."""

    def __init__(self, latency_cycles: int) -> None:
        self.latency_cycles = latency_cycles
        self.program, self.maps, self.weights = _Stream(), _Stream(), _Stream()
        self.ends = deque([0] * OPEN_READS, OPEN_READS)
        self.free = 0

    def arrival(self, stream: _Stream, bursts: int) -> int:
        while len(stream.arrived) < bursts:
            earliest = max(self.free, self.ends[0] + _REOPEN_CYCLES)
            chosen, asked = stream, None
            for other in self.program, self.maps, self.weights:
                if other.allowed and (asked is None or max(other.allowed[0], earliest) < asked):
                    chosen, asked = other, max(other.allowed[0], earliest)
            asked = max(chosen.allowed.popleft(), earliest)
            self.free = asked + _REQUEST_CYCLES
            length = chosen.lengths[len(chosen.arrived)] if chosen.lengths else BURST_WORDS
            self.ends.append(max(self.ends[-1], asked + self.latency_cycles) + length)
            chosen.arrived.append(self.ends[-1])
        return stream.arrived[bursts - 1] + _NOTICE_CYCLES if bursts else 0


class _Writer:
    """A burst waits for its last word, and for the bus, which takes a word every second clock."""

    def __init__(self, lengths: list[int]) -> None:
        self.lengths = iter(lengths)
        # The clock on which each round reaches the buffer, and the count of words that it makes.
        self.commits: deque[tuple[int, int]] = deque()
        self.written = self.free = self.drained = self.sent = 0

    def departure(self, words: int) -> int:
        """The clock by which so many words have left the buffer."""
        while self.written < words:
            length = next(self.lengths)
            self.written += length
            while self.commits[0][1] < self.written:
                self.commits.popleft()
            announced = max(self.free, self.commits[0][0], self.sent - 2 * _LOW_WORDS)
            self.free, self.drained = (
                announced + max(length + 2, _ANNOUNCE_CYCLES),
                announced + length,
            )
            self.sent = max(self.sent, announced + _SENDING_CYCLES) + 2 * length
        return self.drained - (self.written - words) + _NOTICE_CYCLES


def predict_cycles(plan: Plan, chips: int, latency_cycles: int | None = None) -> int:
    """The clocks for which the accelerator is busy with `chips`, in as few jobs as fit."""
    jobs, rest = divmod(chips, plan.memory.max_chips)
    sizes = [(jobs, plan.memory.max_chips), (1, rest)]
    return sum(n * pass_ends(plan, size, latency_cycles)[-1] for n, size in sizes if n and size)


def pass_ends(plan: Plan, chips: int, latency_cycles: int | None = None) -> list[int]:
    """The clock on which each pass of one job ends."""
    reader, ends = _Reader(latency_cycles or plan.params.memory_latency_cycles), [0]
    for order in plan.orders:
        fetched = len(reader.program.arrived) + 1
        reader.program.allow(fetched, ends[-1] + _FETCH_CYCLES)
        begun = reader.arrival(reader.program, fetched) + _SETTLE_CYCLES - _NOTICE_CYCLES
        ends.append(_end_of_pass(plan, order, chips, reader, begun))
    return ends[1:]


def _end_of_pass(plan: Plan, order: Order, chips: int, reader: _Reader, cycle: int) -> int:
    one, fields, params = order.one, order.fields, plan.params
    lengths = order.read.bursts(chips).tolist()
    # The first byte of each burst, and the one past the last.
    edges = list(accumulate((WORD_BYTES * length for length in lengths), initial=0))
    if not (fields["same_maps"] and edges[-1] < params.line_bytes):
        reader.maps = _Stream(lengths)
    settings = len(reader.program.arrived) + fields["setting_bursts"]
    reader.program.allow(settings, cycle)
    reader.weights.allow(fields["weight_bursts_allowed"], cycle)
    writer, bursts = _Writer(order.write.bursts(chips).tolist()), len(lengths)
    idle, started, done = cycle, cycle + 2, 0
    pipeline = (_TOTALS_CYCLES if fields["totals"] else _PIPELINE_CYCLES) - one.pause_cycles
    round_cycles, pixel_words, all_pixels = one.round_cycles, one.pixel_words, chips * one.pixels
    for first, end in zip(*(each.tolist() for each in one.rounds(chips)), strict=True):
        room = bisect_left(edges, first + params.line_bytes - BURST_BYTES + 1, hi=bursts)
        reader.maps.allow(room, idle + _NOTICE_CYCLES)
        pixels = min(one.tiles, all_pixels - done)
        started = max(
            idle,
            started + pixels + _PLACING_CYCLES,
            reader.arrival(reader.program, settings),
            reader.arrival(reader.maps, bisect_left(edges, end, hi=bursts)),
            reader.arrival(reader.weights, fields["weight_bursts_needed"]),
            writer.departure((done + one.tiles) * pixel_words - params.output_words),
        )
        idle, done = started + round_cycles + 1, done + pixels
        writer.commits.append((idle + 2 * pixels + pipeline, done * pixel_words))
    reader.maps.allow(bursts, idle + _NOTICE_CYCLES)
    writer.departure(done * pixel_words)
    return max(writer.sent + reader.latency_cycles, reader.arrival(reader.maps, bursts), idle)
