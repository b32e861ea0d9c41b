"""The class with the highest score."""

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
from tectum_gateware.lib.arithmetic import any_of, bits_for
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
    return high.in_use & (high.score > low.score)


def _better(m: Module, low: _Contender, high: _Contender | None = None) -> _Contender:
    upset = wire(m, _upsets(low, high) if high else Const(0))
    high = high or low
    return _Contender(
        delay(m, Mux(upset, high.score, low.score)),
        delay(m, Mux(upset, high.label, low.label)),
        low.in_use,
    )
