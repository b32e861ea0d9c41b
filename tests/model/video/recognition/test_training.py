from dataclasses import replace

import numpy as np
import pytest
import torch

from tectum.errors import TectumError
from tectum.video.classify.chips import Framing
from tectum.video.classify.classifier import Classifier
from tectum.video.classify.head import Head
from tectum.video.classify.network import build_network
from tectum.video.convnet.from_torch import graph_from_torch
from tectum.video.data.dataset import find_clips
from tectum.video.scene.networks import video_detector
from tectum.video.simulator import write_scene
from tectum.video.training.examples import add_candidates, class_names, collect_examples
from tectum.video.training.fine_tuning import is_built_like, restore
from tectum.video.training.mining import mine
from tectum.video.training.priors import choose_settings
from tectum.video.training.sampler import Sampler
from tectum_firmware.overlap import ious
from tectum_sim.cases.architectures import settled

CLASSES = ("car", "person")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    write_scene(folder, frames=16)
    return find_clips(folder)[0]


def prepared(clip):
    examples = collect_examples([clip], CLASSES, limit=2)
    settings = choose_settings(examples)
    add_candidates(examples, [clip], settings)
    return examples, settings


def test_the_neovus_preset_has_the_designs_multiply_adds():
    macs = 80 * 80 * 8 * 147 + 14 * 14 * 32 * 392 + 128 * 1568 + 128 * 8
    assert graph_from_torch(build_network("neovus", 8).eval()).macs == macs
    with pytest.raises(TectumError, match="compact, neovus"):
        build_network("vgg", 8)


def test_long_data_is_thinned_evenly(clip):
    assert [example.index for example in collect_examples([clip], CLASSES, 4)] == [0, 4, 8, 12]


def test_frames_too_large_to_hold_are_thinned_evenly_too(clip, monkeypatch):
    one = collect_examples([clip], CLASSES, 1)[0].size_bytes
    monkeypatch.setattr("tectum.video.training.examples._MOST_BYTES", 5.5 * one)
    assert [example.index for example in collect_examples([clip], CLASSES)] == [0, 4, 8, 12]


def test_movers_in_a_partial_clip_are_not_taken_for_background(clip):
    cars = replace(clip, boxes=clip.boxes[clip.boxes.label == "car"], partial=True)
    example = prepared(cars)[0][1]
    truth = clip.boxes[(clip.boxes.frame == example.index) & ~clip.boxes.ignore]
    assert (ious(truth[truth.label == "person"].xywh, example.unsure).max(axis=1) > 0.5).sum() >= 4


def test_mining_keeps_false_alarms_and_not_hits(clip):
    examples, _ = prepared(clip)

    def credulous(chips):
        return np.tile([0.0, 5, 0], (len(chips), 1))

    classify = Classifier(credulous, Head(3, refines=False), Framing())
    mine(examples, classify, 1000, np.random.default_rng(0))
    for example in examples:
        assert (ious(example.mistakes, example.boxes).max(axis=1) < 0.2).sum() > 5


def test_a_seed_decides_the_lessons(clip):
    examples, settings = prepared(clip)
    first, again, other = (Sampler(examples, settings, Framing(), s).lesson(99) for s in (1, 1, 2))
    assert np.array_equal(first.chips, again.chips) and not np.array_equal(first.chips, other.chips)
    assert set(first.labels) == {-1, 0, 1, 2}


def test_boxes_that_teach_nothing_are_refused(clip):
    with pytest.raises(TectumError, match="has a class"):
        class_names([replace(clip, boxes=replace(clip.boxes, label="background"))])
    outside = replace(clip.boxes, xywh=clip.boxes.xywh + np.array([999, 0, 0, 0]))
    with pytest.raises(TectumError, match="inside its frame"):
        prepared(replace(clip, boxes=outside))


@pytest.mark.parametrize("preset", ["compact", "neovus", "scene"])
def test_a_restored_module_gives_the_stored_outputs_and_makes_room_for_a_class(preset):
    is_scene = preset == "scene"
    make = video_detector if is_scene else lambda classes: build_network(preset, 6 + classes)
    shape, new_at = ((32, 48, 8), 7) if is_scene else ((86, 86, 3), 3)
    torch.manual_seed(0)
    inputs = torch.randn(6, *shape)
    old, new = settled(make(2), inputs.permute(0, 3, 1, 2)), make(3)
    graph = graph_from_torch(old, shape)
    assert is_built_like(new, graph)
    restore(new, graph, inputs.numpy(), new_at)
    with torch.no_grad():
        wanted, got = (each.eval()(inputs.permute(0, 3, 1, 2)).numpy() for each in (old, new))
        learning = new.train()(inputs.permute(0, 3, 1, 2)).numpy()
    np.testing.assert_allclose(np.delete(got, new_at, axis=1), wanted, atol=1e-3)
    assert np.abs(learning - got).mean() < 0.3 * np.abs(got).mean()
