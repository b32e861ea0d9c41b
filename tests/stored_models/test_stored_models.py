"""Models as each format version stored them. Never make these files anew: add to them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tectum.events.exact import ExactEngine
from tectum.events.model import EventModel
from tectum.events.scene.engine import SceneEngine
from tectum.events.scene.model import SceneModel
from tectum.events.software import SoftwareEngine, SoftwareModel
from tectum.files.model_file import FORMAT_VERSION, ModelFile
from tectum.net.trained import TrainedNet
from tectum.video.convnet.migration import migrated
from tectum.video.model import VideoModel
from tectum.video.scene.model import WholeFrameModel
from tectum_firmware.video.pictures import RawPicture


def never_expiring(model):
    """The answers were stored by an engine that did not start afresh after an expiry."""
    return replace(model, params=replace(model.params, expiry_us=0))


def boxes_of(reports):
    return np.column_stack(
        [reports[name] for name in ("label", "box_x", "box_y", "box_w", "box_h")]
    )


def found_in(model, images):
    finder = model.finder(10)
    found = [finder(RawPicture(image.ravel(), image.shape[1::-1], "rgb24")) for image in images]
    return np.hstack([found[-1].boxes, found[-1].scores])


KINDS = {
    "events": (EventModel, lambda model, events: ExactEngine(never_expiring(model))(events).labels),
    "software": (SoftwareModel, lambda model, events: SoftwareEngine(model)(events).labels),
    "video": (VideoModel, lambda model, chips: model.network.run(chips)),
    "scene": (SceneModel, lambda model, events: boxes_of(SceneEngine(model)(events).reports)),
    "frames": (WholeFrameModel, found_in),
    "yolo": (WholeFrameModel, found_in),
    "net": (TrainedNet, lambda model, inputs: model.network.run(model.chips(inputs, len(inputs)))),
}
STORED = sorted(Path(__file__).parent.glob("*.tectum"))


def test_each_format_version_is_stored():
    assert {int(path.stem[-1]) for path in STORED} == set(range(1, FORMAT_VERSION + 1))


def test_a_network_gives_the_floats_that_it_did():
    path = Path(__file__).with_name("net-2.tectum")
    with np.load(path.with_suffix(".npz")) as case:
        for name, values in TrainedNet.from_file(ModelFile.load(path)).run(case["inputs"]).items():
            np.testing.assert_allclose(values, case[name], atol=1e-6)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_it_opens_whole_and_answers_as_it_did(path, tmp_path):
    kind = path.stem.rpartition("-")[0]
    stored, (model_class, answer) = ModelFile.load(path), KINDS[kind]
    model = model_class.from_file(stored)
    with np.load(path.with_suffix(".npz")) as case:
        np.testing.assert_allclose(answer(model, case["inputs"]), case["answers"], 0, 1e-3)

    (model if kind == "net" else model.to_file()).save(tmp_path / "again")
    again = ModelFile.load(tmp_path / "again")
    assert again.classes == stored.classes
    assert all(np.array_equal(again.tensors[name], old) for name, old in stored.tensors.items())
    old = dict(stored.parameters)
    if "network" in old:
        old["network"] = migrated(old["network"])
    assert holds(again.parameters, old)


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old, strict=True))
    return new == old
