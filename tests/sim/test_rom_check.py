import json

import numpy as np
import pytest

from tectum.events.params import EventParams
from tectum.events.stream import Sensor
from tectum.exporting import export
from tectum_sim.cases.networks import as_model, example_network
from tectum_sim.cases.random_model import random_model
from tectum_sim.verify.rom_check import foreign_roms


def change_writes(folder):
    np.save(folder / "writes.npy", np.load(folder / "writes.npy") ^ 1)


def change_self_test(folder):
    np.savez(folder / "self_test.npz", inputs=[], expected=[])


def change_classes(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"classes": ["b", "a"]}))


def remove_writes(folder):
    (folder / "writes.npy").unlink()


@pytest.mark.parametrize("engine", ["events", "video"])
@pytest.mark.parametrize(
    ("change", "named"),
    [
        (change_writes, "writes.npy"),
        (remove_writes, "writes.npy"),
        (change_self_test, "self_test.npz"),
        (change_classes, "'classes'"),
    ],
)
def test_every_file_that_the_board_loads_is_checked(engine, change, named, tmp_path):
    params = EventParams(Sensor(32, 32), 2, depth=2, words=4, detect_window=200)
    model = (
        random_model(params).to_file() if engine == "events" else as_model(example_network("lenet"))
    )
    export(model, tmp_path)
    assert foreign_roms(tmp_path, model) is None
    change(tmp_path)
    assert named in foreign_roms(tmp_path, model)
