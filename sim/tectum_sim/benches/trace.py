"""What each block of the engine should take and give, worked out by the exact model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from amaranth import Shape
from amaranth.lib import data

from tectum.events.answers import Fate
from tectum.events.exact import ExactEngine
from tectum.events.fpga.layouts import pack_inputs, pack_reports
from tectum.events.model import EventModel
from tectum.events.stages.count_matrix import CountMatrix
from tectum.events.stages.filters import Filters
from tectum.events.stages.heat_map import moments
from tectum.events.stages.histogram import Gains, bins_of
from tectum.events.stages.svm import FreeRunningSvm, margins
from tectum_gateware.events import payloads
from tectum_gateware.events.payloads import BANKS

# Of a word that was not kept, only these fields mean anything.
_ALWAYS = {"t_us", "fate", "landmark", "ends", "expired"}


class Exchange(NamedTuple):
    """A block's input words, and its output words with the bits of each that matter.

    `causes` gives, for each output word, the input word that it answers.
    """

    inputs: list[int]
    outputs: list[int]
    masks: list[int]
    causes: list[int]


class Trace:
    """Every field of every payload, for each row of `events`.

    It is the engine that restarts its blocks, so give those after `Windows` a model with no expiry.
    """

    def __init__(self, model: EventModel, events: np.ndarray) -> None:
        params = self._params = model.params
        self.answers = answers = ExactEngine(model, check=True)(events)
        self._inputs = pack_inputs(events).tolist()
        unfiltered = replace(params, refractory_us=0, neighbour_us=0)
        in_view, moved = Filters(unfiltered)(events)
        self._fates = {
            "FieldOfView": in_view,
            "HotPixelMask": Filters(unfiltered, model.hot_pixels)(events)[0],
        }
        kept = Filters(params, model.hot_pixels)(events)[1]
        expiries = answers.report_rows[answers.reports["expired"]]
        restarts = np.searchsorted(np.flatnonzero(answers.fates == Fate.KEPT), expiries)
        self._fields = {"t_us": events["t_us"], "p": events["p"] & 1, "fate": answers.fates}
        self._spread(in_view == Fate.KEPT, x=moved["x"], y=moved["y"])
        self._spread(
            answers.fates == Fate.KEPT,
            **self._classified(model, kept, answers.words, restarts),
            words=answers.words,
            label=answers.labels,
            check=np.asarray(answers.checks),
            landmark=answers.is_landmark,
        )
        expired = answers.reports["expired"]
        reports = np.isin(np.arange(len(events)), answers.report_rows)
        self._spread(reports, ends=~expired, expired=expired)

    def exchange(self, block: str, takes: data.StructLayout, gives: data.StructLayout) -> Exchange:
        """For the block whose class is named `block`."""
        before = {"HotPixelMask": "FieldOfView", "NoiseFilters": "HotPixelMask"}.get(block, "")
        inputs = self._inputs if block == "FieldOfView" else self._words(takes, before)
        if "mass" in gives.members:
            return Exchange(inputs, *self._moments(gives))
        kept = self._fates.get(block, self.answers.fates) == Fate.KEPT
        masks = [_mask(gives, set(gives.members) if is_kept else _ALWAYS) for is_kept in kept]
        return Exchange(inputs, self._words(gives, block), masks, list(range(len(inputs))))

    def reporting(self) -> tuple[list[int], list[int], list[int]]:
        """The causes and the moments that the mean takes, and the words that it gives."""
        causes = self._words(payloads.cause(self._params))
        return (
            [causes[row] for row in self.answers.report_rows],
            self._moments(payloads.evidence(self._params))[0],
            pack_reports(self.answers.reports).ravel().tolist(),
        )

    def _spread(self, rows: np.ndarray, **fields: np.ndarray) -> None:
        for name, values in fields.items():
            self._fields[name] = np.zeros((len(rows), *values.shape[1:]), values.dtype)
            self._fields[name][rows] = values

    def _classified(
        self, model: EventModel, kept: np.ndarray, words: np.ndarray, restarts: np.ndarray
    ) -> dict[str, np.ndarray]:
        bins = bins_of(kept, words, model.params)
        # The scores start afresh at each expiry.
        scores = np.concatenate([_scores(model, run) for run in np.split(bins, restarts)])
        return {
            "patch": self._patches(kept),
            "bins": bins,
            "gains": Gains(model.params)(bins),
            "scores": scores,
            "margin": margins(scores, model.params),
        }

    def _patches(self, kept: np.ndarray) -> np.ndarray:
        params = self._params
        patches = CountMatrix(params).patches(kept, np.arange(len(kept)), BANKS)
        planes = np.empty((len(kept), params.count_bits), object)
        for event, patch, words in zip(kept, patches, planes, strict=True):
            corner = (int(event[at]) // params.subsample - BANKS // 2 for at in "yx")
            banked = np.roll(patch, (int(event["p"]), *corner), (0, 1, 2)).ravel()
            counts = np.minimum(banked, (1 << params.count_bits) - 1)
            for bit in range(params.count_bits):
                packed = np.packbits(counts >> bit & 1, bitorder="little")
                words[bit] = int.from_bytes(packed.tobytes(), "little")
        return planes

    def _words(self, layout: data.StructLayout, block: str = "") -> list[int]:
        fields = self._fields | {"fate": self._fates.get(block, self.answers.fates)}
        columns = (fields[name].tolist() for name in layout.members)
        return [_pack(layout, row) for row in zip(*columns, strict=True)]

    def _moments(self, layout: data.StructLayout) -> tuple[list[int], list[int], list[int]]:
        fields, ends = self._fields, np.flatnonzero(self._fields["ends"])
        words, masks = [], []
        starts = np.sort(np.concatenate([[0], ends + 1, np.flatnonzero(fields["expired"])]))
        for end in ends:
            rows = np.arange(starts[starts <= end][-1], end + 1)
            rows = rows[fields["landmark"][rows]]
            sums = moments(fields["x"][rows], fields["y"][rows], self._params)
            values = (*sums, fields["margin"][end])
            words.append(_pack(layout, values[: len(layout.members)]))
            masks.append(_mask(layout, set(layout.members) if sums.mass else {"mass"}))
        return words, masks, ends.tolist()


def _scores(model: EventModel, bins: np.ndarray) -> np.ndarray:
    """After each event, from reset."""
    svm = FreeRunningSvm(model.params, model.svm_weights, model.bias)
    return svm(bins, Gains(model.params)(bins), np.arange(len(bins)))[-1]


def _pack(shape: Any, value: Any) -> int:
    if not isinstance(shape, data.Layout):
        return int(value) & (1 << Shape.cast(shape).width) - 1
    members = zip(shape, value, strict=True)
    return sum(_pack(field.shape, member) << field.offset for (_, field), member in members)


def _mask(layout: data.StructLayout, names: set[str]) -> int:
    return sum((1 << field.width) - 1 << field.offset for name, field in layout if name in names)
