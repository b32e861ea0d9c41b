"""How far the best class leads the second."""

from typing import NamedTuple

from amaranth import Cat, Module, Mux, Value

from tectum.events.params import EventParams
from tectum.integers import index_bits
from tectum_gateware.events import payloads
from tectum_gateware.events.loaded import loaded_settings
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.lib.delay import delay, wire


class _Podium(NamedTuple):
    best: Value
    second: Value | None = None


class Margin(Pipeline):
    """Matches `tectum.events.stages.svm.margins`. It runs beside the arg-max, and delays no class.

    `i` has the `scores`, and `o` the `margin`, one a clock. A knock-out round takes two clocks,
    and carries the best two of each group on.
    """

    takes = staticmethod(payloads.scored)
    gives = staticmethod(payloads.led)

    @classmethod
    def latency_of(cls, params: EventParams) -> int:
        return 2 * index_bits(params.classes) + 1

    def build(self, m: Module) -> None:
        classes = loaded_settings(m, self.load, self.writes).classes
        field = []
        for label, score in enumerate(self.i.payload.scores):
            # With its sign inverted a score is unsigned, and a class not in use can be given 0.
            raised = Cat(score[self.params.margin_shift : -1], ~score[-1])
            field.append(_Podium(delay(m, Mux(delay(m, classes > label), raised, 0))))
        clocks = 1  # Single scores have no second places to compare.
        while len(field) > 1:
            field = [_merged(m, field[k : k + 2], clocks) for k in range(0, len(field), 2)]
            clocks = 2
        best, second = field[0]
        self.answer(m, margin=delay(m, (best - second)[: len(best)]))


def _merged(m: Module, pair: list[_Podium], clocks: int) -> _Podium:
    if len(pair) == 1:
        return _Podium(*(None if score is None else delay(m, score, clocks) for score in pair[0]))
    low, high = pair
    upset = wire(m, high.best > low.best)
    best = delay(m, Mux(upset, high.best, low.best), clocks)
    loser = delay(m, Mux(upset, low.best, high.best))
    if low.second is None:
        return _Podium(best, loser)
    # The second is the loser, or the one that the winner had beaten before.
    beaten = delay(m, Mux(upset, 0 if high.second is None else high.second, low.second))
    return _Podium(best, delay(m, Mux(wire(m, beaten > loser), beaten, loser)))
