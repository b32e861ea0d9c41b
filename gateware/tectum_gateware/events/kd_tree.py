"""The backtracking-free k-d tree (Algorithm 1)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data

from tectum.events.fpga import memory_map
from tectum.events.params import EventParams
from tectum.hardware.rom import Region
from tectum_gateware.events import payloads
from tectum_gateware.events.loaded import loaded_register
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.events.subsampler import subsample
from tectum_gateware.lib.arithmetic import short_sum
from tectum_gateware.lib.delay import delay, taps, wire
from tectum_gateware.lib.load_port import RegionWrite, decode_writes
from tectum_gateware.lib.ram import read_word

_TEST = data.StructLayout(memory_map.TEST.widths)
_CHILDREN = data.ArrayLayout(_TEST, 2)
_QUICK_DEPTH = 32


class KdTrees(Pipeline):
    """Each tree's word. Matches `tectum.events.stages.count_matrix.CountMatrix.words`.

    `i` has the `patch`, and `o` the `words`.

    The patch travels down a pipeline with two clocks a level: one picks the count while both
    children are read, and one compares. Costs, for each level, two copies of the patch in
    flip-flops, and for each tree a multiplexer and a small memory.
    """

    takes = staticmethod(payloads.patched)
    gives = staticmethod(payloads.worded)

    @classmethod
    def latency_of(cls, params: EventParams) -> int:
        return 1 + 2 * params.depth

    def build(self, m: Module) -> None:
        event = self.i.payload
        column, row = subsample(event, self.params)
        centres = taps(m, Cat(column[:3], row[:3], event.p), self.latency - 1)
        patches = [taps(m, bits, self.latency - 2)[1::2] for bits in event.patch]
        words = Signal(self.o.payload.words.shape())
        for tree, word in enumerate(words):
            m.d.comb += word.eq(self._walk(m, tree, centres, patches))
        self.answer(m, words=words)

    def _walk(
        self, m: Module, tree: int, centres: list[Signal], patches: list[list[Signal]]
    ) -> Value:
        region = memory_map.tree_level(tree, 0)
        root = _CHILDREN(loaded_register(m, self.load, region, self.writes))[0]
        bank, threshold, paths = delay(m, self._bank(root, centres[0])), root.threshold, [Cat()]
        for level in range(self.params.depth):
            count = delay(m, Cat(bits[level].bit_select(bank, 1) for bits in patches))
            left, right = _CHILDREN(
                self._children(m, memory_map.tree_level(tree, level + 1), paths)
            )

            goes_right = wire(m, count > delay(m, threshold))
            banks = (self._bank(child, centres[2 * level + 2]) for child in (right, left))
            bank = delay(m, Mux(goes_right, *banks))
            threshold = delay(m, Mux(goes_right, right.threshold, left.threshold))
            paths.append(delay(m, Cat(goes_right, delay(m, paths[-1]))))
        return delay(m, Mux(goes_right, right.as_value(), left.as_value()))

    def _children(self, m: Module, region: Region, paths: list[Value]) -> Value:
        """Both children of the node at the end of the newest path, a clock after that is known."""
        if region.depth == 1:
            return loaded_register(m, self.load, region, self.writes)
        write, words = decode_writes(m, self.load, region), region.contents(self.writes)
        if region.depth <= _QUICK_DEPTH:
            return read_word(m, region.depth, write, paths[-1], words)
        # A deep memory is slow, so the children of both candidates are read a level earlier.
        halves = []
        for side in range(2):
            half = RegionWrite(write.en & (write.index[0] == side), write.index[1:], write.word)
            halves.append(
                delay(m, read_word(m, region.depth // 2, half, paths[-2], words[side::2]))
            )
        return delay(m, Mux(paths[-1][0], halves[1], halves[0]))

    def _bank(self, test: data.View, centre: Value) -> Value:
        """Where in the patch the count that `test` probes is."""
        plane = centre[6] ^ test.other_plane if self.params.polarity else Cat()
        return Cat(short_sum(centre[:3], test.dx), short_sum(centre[3:6], test.dy), plane)
