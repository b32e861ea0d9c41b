"""The class with the highest score, and how far it leads."""

from functools import reduce
from operator import xor
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Value

from tectum.events.fpga.cost import ALL_PAIRS
from tectum.events.params import EventParams
from tectum.integers import divide_up, index_bits
from tectum_gateware.events import payloads
from tectum_gateware.events.loaded import loaded_settings
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.lib.arithmetic import any_of, bits_for, exceeds
from tectum_gateware.lib.delay import delay, wire


class _Contender(NamedTuple):
    score: Value
    label: Value
    in_use: Value  # the loaded model may have fewer classes than the hardware


class ArgMax(Pipeline):
    """The lowest class wins a tie. Also folds the scores into the result's `check`.

    `i` has the `scores`, and `o` the `label` and the `check`.

    Knock-out rounds of a clock each leave at most `ALL_PAIRS` classes. Those are all compared
    with each other, which takes two clocks.
    """

    takes = staticmethod(payloads.scored)
    gives = staticmethod(payloads.labelled)

    @classmethod
    def latency_of(cls, params: EventParams) -> int:
        return 2 + index_bits(divide_up(params.classes, ALL_PAIRS))

    def build(self, m: Module) -> None:
        classes = loaded_settings(m, self.load, self.writes).classes
        width = bits_for(self.params.classes)
        field = [
            _Contender(score, Const(label, width), delay(m, classes > label))
            for label, score in enumerate(self.i.payload.scores)
        ]
        check = self._check(m, field)
        while len(field) > ALL_PAIRS:
            field = [_better(m, *field[k : k + 2]) for k in range(0, len(field), 2)]

        upsets = {
            (low, high): delay(m, _upsets(field[low], field[high]))
            for high in range(len(field))
            for low in range(high)
        }
        labels = []
        for k, contender in enumerate(field):
            wins = Cat(won if k == pair[1] else ~won for pair, won in upsets.items() if k in pair)
            label = contender.label
            labels.append(
                Mux(wins.all(), label if isinstance(label, Const) else delay(m, label), 0)
            )
        self.answer(m, label=delay(m, any_of(labels)), check=check)

    def _check(self, m: Module, field: list[_Contender]) -> Value:
        bits, width = self.params.term_bits, len(self.o.payload.check)
        mixed = [Mux(each.in_use, each.score[:bits], 0) for each in field]
        for _ in range(self.latency - 1):
            groups = range(0, len(mixed), ALL_PAIRS)
            mixed = [delay(m, reduce(xor, mixed[k : k + ALL_PAIRS])) for k in groups]
        return delay(m, reduce(xor, (mixed[0][k : k + width] for k in range(0, bits, width))))


def _upsets(low: _Contender, high: _Contender) -> Value:
    return high.in_use & exceeds(high.score, low.score)


def _better(m: Module, low: _Contender, high: _Contender | None = None) -> _Contender:
    upset = wire(m, _upsets(low, high) if high else Const(0))
    high = high or low
    return _Contender(
        delay(m, Mux(upset, high.score, low.score)),
        delay(m, Mux(upset, high.label, low.label)),
        low.in_use,
    )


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
            field = [_best_two(m, field[k : k + 2], clocks) for k in range(0, len(field), 2)]
            clocks = 2
        best, second = field[0]
        self.answer(m, margin=delay(m, (best - second)[: len(best)]))


def _best_two(m: Module, pair: list[_Podium], clocks: int) -> _Podium:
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
