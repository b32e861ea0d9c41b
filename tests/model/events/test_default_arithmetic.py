"""What preset `default` adds to the paper, beside a slow model written from the manual alone."""

from collections import Counter, deque
from dataclasses import replace
from itertools import product
from math import sqrt

import numpy as np
import pytest

from tectum.events.exact import ExactEngine
from tectum.events.fpga.patterns import busy_stream
from tectum.events.params import EventParams
from tectum.events.stages.count_matrix import Forest
from tectum.events.stream import TICK, Sensor, make_events
from tectum.events.training.histograms import MAX_VALUE, VALUE_BITS, FrontEnd
from tectum_sim.cases.random_model import random_model

DEFAULT = EventParams(
    Sensor(70, 50),
    classes=3,
    crop=(5, 3, 53, 39),
    downscale=2,
    hot_pixel_mask=True,
    refractory_us=0,
    neighbour_us=0,
    count_window=400,
    count_bits=4,
    polarity=True,
    trees=2,
    depth=2,
    words=4,
    cells=(3, 2),
    class_window=3000,
    square_root=True,
    weight_bits=6,
    background=1,
    detector="box",
    detect_window=300,
    votes=2,
    expiry_us=90_000,
    heat_cell=4,
    radius=2,
    floor_shift=3,
    min_mass=12,
    min_margin=120,
    even_margin=200,
)


def root(count):
    return round(255 * sqrt(count))


class AsWritten:
    def __init__(self, model):
        self.model, self.params = model, model.params
        self.answers, self.reports, self.histogram, self.fullest = [], [], Counter(), 0
        self.refused = 0
        self.restart()

    def restart(self):
        self.cells, self.counts, self.terms = deque(), Counter(), deque()
        self.epoch, self.in_epoch, self.scores = Counter(), 0, self.model.bias.tolist()
        self.start_us, self.filled, self.heat = None, 0, Counter()

    def row(self, t_us, x, y, p):
        params = self.params
        if self.start_us is not None and 0 < params.expiry_us < abs(t_us - self.start_us):
            self.reports.append((t_us, 0, False, True, *[0] * 8))
            self.restart()
        left, top, width, height = params.view
        if p == TICK or not (left <= x < left + width and top <= y < top + height):
            return
        x, y = (x - left) // params.downscale, (y - top) // params.downscale
        if self.model.hot_pixels[y, x]:
            return
        words = self.words(x // params.subsample, y // params.subsample, p)
        label = self.label(words, x, y, p)
        votes = sum(self.model.landmarks[tree, label, word, p] for tree, word in enumerate(words))
        self.heat[x // params.heat_cell, y // params.heat_cell] += int(votes >= params.votes)
        self.answers.append((*words, label))
        self.start_us = t_us if self.start_us is None else self.start_us
        self.filled += 1
        if self.filled == params.detect_window:
            place = None if label == params.background else self.place()
            self.reports.append((t_us, label, bool(place), False, *(place or [0] * 7), 0))
            self.start_us, self.filled, self.heat = t_us, 0, Counter()

    def words(self, column, row, p):
        if len(self.cells) == self.params.count_window:
            self.counts[self.cells.popleft()] -= 1
        self.cells.append((column, row, p))
        self.counts[column, row, p] += 1
        words = []
        for tree in self.model.trees:
            node = int(tree[0])
            while not node >> 48:
                dx, dy = ((node >> shift & 7 ^ 4) - 4 for shift in (3, 0))
                count = self.counts[column + dx, row + dy, p ^ node >> 12 & 1]
                goes_left = min(count, 2**self.params.count_bits - 1) <= node >> 6 & 63
                node = int(tree[(node >> (36 if goes_left else 24) & 0xFFF) - 1])
            words.append(node >> 12 & 0xFFF)
        return words

    def label(self, words, x, y, p):
        params, (columns, rows) = self.params, self.params.cells
        cell = y * rows // params.field.height * columns + x * columns // params.field.width
        terms = []
        for tree, word in enumerate(words):
            at = tree, (word * columns * rows + cell) * 2 + p
            seen = min(self.epoch[at], 255)
            terms.append((at, root(seen + 1) - root(seen)))
            self.epoch[at] += 1
        self.fullest, self.in_epoch = max(self.fullest, *self.epoch.values()), self.in_epoch + 1
        if self.in_epoch == params.class_window:
            self.epoch, self.in_epoch = Counter(), 0
        self.terms.append(terms)
        leaving = self.terms.popleft() if len(self.terms) > params.class_window else []
        for at, gain in terms + [(at, -gain) for at, gain in leaving]:
            self.histogram[at] += gain
            for k in range(params.classes):
                self.scores[k] += gain * int(self.model.weights[(*at, k)])
        return self.scores.index(max(self.scores))

    def place(self):
        """Confidence, point and box."""
        params, heat = self.params, self.heat
        grid = [cell[::-1] for cell in product(*map(range, params.heat_grid[::-1]))]
        sums = [
            sum(heat[x + dx, y + dy] for dx, dy in product((-1, 0, 1), repeat=2)) for x, y in grid
        ]
        peak, floor = grid[sums.index(max(sums))], max(sums) >> params.floor_shift
        near = [cell for cell in grid if np.abs(np.subtract(cell, peak)).max() <= params.radius]
        chosen = [cell for cell in near if heat[cell] > floor]
        mass = sum(heat[cell] for cell in chosen)
        dropped_bits = max(params.score_bits - 20, 0)
        second, best = sorted(score >> dropped_bits for score in self.scores)[-2:]
        margin = best - second
        self.refused += mass >= params.min_mass and margin < params.min_margin
        if mass < params.min_mass or margin < params.min_margin:
            return None
        point, corner, size, side = [], [], [], params.heat_cell
        for axis in range(2):
            origin, extent, scale = params.view[axis], params.view[axis + 2], params.downscale
            mean = sum(heat[cell] * cell[axis] * side for cell in chosen) // mass + side // 2
            point.append(
                origin + min(min(mean, params.field[axis] - 1) * scale + scale // 2, extent - 1)
            )
            first, last = (pick(cell[axis] for cell in chosen) for pick in (min, max))
            corner.append(origin + first * side * scale)
            size.append(min((last + 1) * side * scale, extent) - first * side * scale)
        return 256 * margin // (margin + params.even_margin), *point, *corner, *size


def crowded(count):
    """Nearly all in one pixel, so that its bins are full."""
    x, y = np.random.default_rng(0).normal((30, 20), 0.4, (count, 2)).T
    return make_events((1 << 32) + 10**6 + np.arange(count), x, y, 1)


def written(model, events):
    slow = AsWritten(model)
    for row in events.tolist():
        slow.row(*row)
    return slow


@pytest.mark.parametrize("seed", range(3))
def test_it_is_the_written_arithmetic_with_full_bins(seed):
    model = random_model(replace(DEFAULT, min_margin=(120, 60, 0)[seed]), seed)
    model.hot_pixels[6:11, 10:15] = False
    events = np.concatenate([busy_stream(DEFAULT, 8000, seed), crowded(7000)])
    engine, slow = ExactEngine(model), written(model, events)
    answers = engine(events)
    assert np.column_stack([answers.words, answers.labels]).tolist() == [*map(list, slow.answers)]
    assert answers.reports.tolist() == slow.reports and engine.scores.tolist() == slow.scores
    assert bool(slow.refused) == bool(model.params.min_margin)
    assert (
        slow.fullest > 512 and answers.reports["found"].any() and answers.reports["expired"].any()
    )


def test_training_sees_the_engines_histogram_past_16_bits():
    model = random_model(replace(DEFAULT, class_window=40_000, expiry_us=0))
    model.hot_pixels[:] = False
    events, params = crowded(40_000), model.params
    histogram = written(model, events).histogram
    entries = FrontEnd(params, model.hot_pixels, Forest.of(model.trees, params))(events)
    learnt = {divmod(int(e) >> VALUE_BITS, params.bins): int(e) & MAX_VALUE for e in entries}
    highest = max(histogram.values())
    assert highest > 1 << 16
    assert learnt == {at: round(total * MAX_VALUE / highest) for at, total in histogram.items()}
