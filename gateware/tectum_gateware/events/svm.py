"""The free-running SVM (equation 12)."""

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import data

from tectum.events.fpga import memory_map
from tectum.events.fpga.ram_layout import weight_tiles
from tectum.events.params import EventParams
from tectum.integers import index_bits
from tectum_gateware.events import payloads
from tectum_gateware.events.loaded import loaded_register
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.lib.arithmetic import (
    LONGEST_CARRY,
    long_sum,
    pipelined_sum,
    running_total,
    sweep,
)
from tectum_gateware.lib.delay import delay, flags, wire
from tectum_gateware.lib.load_port import decode_writes
from tectum_gateware.lib.tiled_ram import TiledRam
from tectum_gateware.lib.window_fifo import WindowFifo


class FreeRunningSvm(Pipeline):
    """Class scores over the last `params.class_window` events.

    `i` has the `bins` and their gains, and `o` the `scores`, one set a clock. The entering bin's
    weights are added and the leaving one's subtracted, so the window is never summed.

    Matches `tectum.events.stages.svm.FreeRunningSvm` bit for bit. Costs the window's FIFO and, for
    each tree and class, a weight memory with two ports; with the square root, also two multipliers.
    """

    takes = staticmethod(payloads.gained)
    gives = staticmethod(payloads.scored)

    @classmethod
    def latency_of(cls, params: EventParams) -> int:
        summing = 1 + index_bits(params.trees)
        return 3 + _is_tiled(params) + 2 * params.square_root + summing + _is_wide(params)

    def build(self, m: Module) -> None:
        event, params = self.i.payload, self.params
        fields = event.shape().members
        terms = data.StructLayout({k: fields[k] for k in ("bins", "gains") if k in fields})
        m.submodules.window = window = WindowFifo(terms.size, params.class_window)
        m.d.comb += [
            window.push.eq(self.kept),
            window.entering.eq(Cat(event[name] for name in terms.members)),
        ]
        leaving, reading = terms(window.leaving), 2 + _is_tiled(params)
        counts = flags(m, self.kept, self.latency - 1 - _is_wide(params))[-1]
        if params.square_root:
            # Until the window is full no weight leaves, but in four states even 0 times X is X.
            losses = [delay(m, Mux(window.full, gain, 0), reading) for gain in leaving.gains]

        # A few clocks, for a bias that was loaded just before.
        _, started = sweep(m, 4)
        m.d.comb += self.swept.eq(started)
        scores = []
        for label in range(params.classes):
            changes = []
            for tree in range(params.trees):
                bins = event.bins[tree], leaving.bins[tree]
                new, old = self._weights(m, tree, label, *bins, window.full)
                if params.square_root:
                    new = delay(m, new * delay(m, event.gains[tree], reading), 2)
                    old = delay(m, old * losses[tree], 2)
                changes.append(delay(m, long_sum(new, old, negates=True)))
            change = pipelined_sum(m, changes)
            bias = loaded_register(m, self.load, memory_map.bias(params, label), self.writes)
            scores.append(running_total(m, bias, ~started, counts, change))
        self.answer(m, scores=Cat(scores))

    def _weights(
        self, m: Module, tree: int, label: int, entering: Value, leaving: Value, leaves: Value
    ) -> list[Value]:
        """Both bins' weights, from registers. The load port borrows the second port."""
        region = memory_map.weights(self.params, tree, label)
        contents = region.contents(self.writes)
        weights = TiledRam(m, region.width, region.depth, contents, two_reads=True)
        write = decode_writes(m, self.load, region)
        shared = wire(m, Mux(delay(m, self.load.valid), write.index, leaving))
        weights.write(write.en, shared, write.word)
        pair = weights.read(entering), weights.read(shared, leaves)
        return [delay(m, weight, int(_is_tiled(self.params))).as_signed() for weight in pair]


def _is_wide(params: EventParams) -> bool:
    return params.score_bits > LONGEST_CARRY


def _is_tiled(params: EventParams) -> bool:
    return weight_tiles(params).tiles > 1
