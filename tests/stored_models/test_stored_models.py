"""Models as each format version stored them. Never make these files anew: add to them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tectum.events.exact import ExactEngine
from tectum.events.model import EventModel
from tectum.events.software import SoftwareEngine, SoftwareModel
from tectum.files.model_file import FORMAT_VERSION, ModelFile
from tectum.video.model import VideoModel


def never_expiring(model):
    """The answers were stored by an engine that did not start afresh after an expiry."""
    return replace(model, params=replace(model.params, expiry_us=0))


KINDS = {
    "events": (EventModel, lambda model, events: ExactEngine(never_expiring(model))(events).labels),
    "software": (SoftwareModel, lambda model, events: SoftwareEngine(model)(events).labels),
    "video": (VideoModel, lambda model, chips: model.network.run(chips)),
}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("kind", KINDS)
def test_it_opens_whole_and_answers_as_it_did(kind, version, tmp_path):
    path = Path(__file__).with_name(f"{kind}-{version}.tectum")
    stored, (model_class, answer) = ModelFile.load(path), KINDS[kind]
    model = model_class.from_file(stored)
    with np.load(path.with_suffix(".npz")) as case:
        assert np.array_equal(answer(model, case["inputs"]), case["answers"])

    model.to_file().save(tmp_path / "again")
    again = ModelFile.load(tmp_path / "again")
    assert again.classes == stored.classes
    assert all(np.array_equal(again.tensors[name], old) for name, old in stored.tensors.items())
    assert holds(again.parameters, stored.parameters)


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    return new == old
