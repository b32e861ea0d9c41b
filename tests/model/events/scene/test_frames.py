"""The frame maker against a plain loop, and the decoder on made-up maps."""

import numpy as np
import pytest

from tectum.events.answers import Fate
from tectum.events.fpga.patterns import busy_stream
from tectum.events.scene.frames import FrameMaker
from tectum_firmware.scene.decoding import candidates
from tectum_sim.cases.scenes import random_scene


def plain_frames(params, events, fates):
    front, frames, kept, start_us = params.front, [], [], None
    for (t_us, x, y, p), fate in zip(events.tolist(), fates, strict=True):
        if start_us is not None and abs(t_us - start_us) > front.expiry_us:
            frames, kept, start_us = [*frames, kept], [], None
        if fate == Fate.KEPT:
            kept.append((t_us, x // front.downscale, y // front.downscale, p))
            start_us = t_us if start_us is None else start_us
            if len(kept) == front.detect_window:
                frames, kept, start_us = [*frames, kept], [], t_us
    counts = np.zeros((len(frames), *params.frame_shape), int)
    for frame, own in zip(counts, frames, strict=True):
        for before, (t_us, x, y, p) in enumerate(own):
            number = max(before // params.slice_events, (t_us - own[0][0]) // params.slice_us)
            frame[y, x, 2 * min(number, params.slices - 1) + p] += 1
    return counts


@pytest.mark.parametrize("slices", [1, 2, 4])
def test_frames_equal_a_plain_loops_in_chunks_of_any_size(slices):
    params = random_scene(slices).frames
    events, maker = busy_stream(params.front, 8000, slices), FrameMaker(params)
    fates, _, sizes, counts = map(
        np.concatenate, zip(*map(maker, np.split(events, [1, 700, 701, 5000])), strict=True)
    )
    wanted = plain_frames(params, events, fates)
    assert wanted.max() > 7 and sizes.min() < sizes.max() == 200
    np.testing.assert_array_equal(counts, wanted.clip(max=7))
    np.testing.assert_array_equal(sizes, wanted.sum(axis=(1, 2, 3)))


def test_each_peak_is_one_candidate_unless_a_surer_box_holds_it():
    cells = np.full((8, 8, 7), -9.0)
    cells[2, 2] = 3, 0.25, 0, np.log(6), np.log(2), 4, -4
    cells[2, 3] = cells[2, 4] = 1, 0.2, 0, 0, 0, 4, -4
    cells[2, 3, 0] = 0
    cells[6, 6] = 2, 0, 0, 0, 0, -4, -4
    centres, sizes, scores = candidates(cells, 8)
    np.testing.assert_allclose(centres, [[22, 20], [52, 52]])
    np.testing.assert_allclose(sizes, [[48, 16], [8, 8]])
    assert (scores > 0.5).tolist() == [[True, False], [False, False]]
