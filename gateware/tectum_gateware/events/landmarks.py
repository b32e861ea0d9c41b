"""The landmark look-up."""

from amaranth import Cat, Module, Signal

from tectum.events.fpga import memory_map
from tectum_gateware.events import payloads
from tectum_gateware.events.loaded import BITMAP_LATENCY, loaded_bit, loaded_settings
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.lib.delay import delay, flags


class Landmarks(Pipeline):
    """Matches `tectum.events.stages.detector.find_landmarks`. Costs a bitmap a tree and class.

    `i` has the `words` and the `label`, and `o` adds `landmark`, one a clock.
    """

    latency = BITMAP_LATENCY + 1
    takes = staticmethod(payloads.labelled)
    gives = staticmethod(payloads.marked)

    def build(self, m: Module) -> None:
        event, params = self.i.payload, self.params
        votes = []
        for tree, word in enumerate(event.words):
            bit = Signal(range(memory_map.landmark_bits(params)))
            m.d.comb += bit.eq(Cat(event.p, word) if params.polarity else word)
            region = memory_map.landmarks(params, tree)
            votes.append(loaded_bit(m, self.load, region, self.writes, Cat(bit, event.label)))
        enough = sum(votes) >= loaded_settings(m, self.load, self.writes).votes
        self.answer(m, landmark=delay(m, flags(m, self.kept, BITMAP_LATENCY)[-1] & enough))
