"""Every decoder gives back what was encoded, wherever its blocks and the file happen to end."""

import json

import faery
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tectum.errors import TectumError
from tectum.events.formats import source
from tectum.events.recording import open_recording
from tectum.events.stream import MAX_SIDE, Sensor, make_events
from tectum.files.tables import numeric
from tectum_sim.cases import encoders
from tectum_sim.cases.fuzz import mutated

SMALL = Sensor(128, 128)
# Where each format's clock is about to wrap or carry.
START_US = {
    "davis.aedat": 2**32,
    "dvs128.aedat": 2**32,
    "events.dat": 2**32,
    "version3.aedat": 2**31,
    "evt3.raw": 2**24,
    "nmnist.bin": 2**22,
    "events.es": 2**16,
    "evt2.raw": 2**20,
    "evt21.raw": 2**34,
    "legacy21.raw": 2**34,
}
REAL_FILES = (
    "davis240.aedat dvs128_no_chip_line.aedat davis346.aedat4 gen3_evt2.raw gen41_evt3.raw "
    "imx636_evt3_wraps.raw ncars.dat simulated.es seconds_txyp.txt all_floats.txt structured.npy "
    "micros_xytp.txt nmnist.bin"
)


@pytest.mark.parametrize("name", REAL_FILES.split())
def test_real_file_decodes_as_expected(data, name):
    folder = data / "events" / "formats"
    recording = open_recording(folder / name, columns="xytp" if "xytp" in name else None)
    events = recording.read()
    assert json.loads((folder / "expected.json").read_text())[name] == {
        "sensor": recording.sensor and list(recording.sensor),
        "events": len(events),
        "t_first_us": events["t_us"][0],
        "t_last_us": events["t_us"][-1],
        "on_events": events["p"].sum(),
        "sum_x": events["x"].sum(),
        "sum_y": events["y"].sum(),
    }
    if name.endswith((".raw", ".es", ".aedat4")):
        theirs = faery.events_stream_from_file(folder / name).to_array()
        assert (events == make_events(theirs["t"], theirs["x"], theirs["y"], theirs["on"])).all()


@pytest.mark.parametrize("name", encoders.ENCODERS)
@settings(max_examples=8)
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 5000), st.integers(0, 127), st.integers(0, 127), st.booleans()),
        min_size=1,
        max_size=8,
    ),
    lead_us=st.integers(1, 9000),
)
def test_round_trip_at_every_block_size(tmp_path_factory, name, rows, lead_us):
    steps, x, y, p = np.array(rows).T
    t_us = START_US.get(name, 1_589_163_147_368_868) - lead_us + np.cumsum(steps) - steps[0]
    events = make_events(t_us, x, y, p)
    path = tmp_path_factory.mktemp("events") / name
    encoders.ENCODERS[name](path, events)
    is_text = path.suffix in (".csv", ".txt")
    with pytest.MonkeyPatch.context() as patch:
        for size in range(1, 70 if is_text else 4 * len(events) + 2):
            # Reaching the wrap takes thousands of EVT3 words.
            scaled = size + 4000 if name == "evt3.raw" else size
            patch.setattr(source, "BLOCK_RECORDS", scaled)
            patch.setattr(numeric, "BLOCK_CHARACTERS", size)
            assert open_recording(path).read().tolist() == events.tolist()


@pytest.mark.parametrize("name", encoders.ENCODERS)
def test_cut_file_gives_whole_events_or_an_error(tmp_path, capsys, name):
    events = encoders.random_events(12, sensor=SMALL, max_step_us=100)
    is_packed = name in ("lz4.aedat4", "zstd.aedat4", "version3.aedat")
    options = {"packet_events": 4} if is_packed else {}
    encoders.ENCODERS[name](tmp_path / name, events, **options)
    content, said = (tmp_path / name).read_bytes(), 0
    for size in range(0, len(content), 97 if name in ("events.h5", "events.npz") else 1):
        path = tmp_path / f"{size}-{name}"
        path.write_bytes(content[:size])
        try:
            found = open_recording(path).read()
        except TectumError as error:
            assert path.name in str(error)
        else:
            assert found.tolist() == events[: len(found)].tolist()
        said += "cut short" in capsys.readouterr().err
    assert said >= 12 or name in ("events.h5", "events.npz")


@pytest.mark.parametrize("name", encoders.ENCODERS)
def test_mutated_file_ends_in_events_or_a_clear_error(tmp_path, name):
    encoders.ENCODERS[name](tmp_path / name, encoders.random_events(40, sensor=SMALL))
    content, random = (tmp_path / name).read_bytes(), np.random.default_rng(1)
    for _ in range(150):
        (tmp_path / name).write_bytes(mutated(content, random))
        try:
            recording = open_recording(tmp_path / name)
            events = recording.read()
        except TectumError as error:
            assert name in str(error)
        else:
            width, height = recording.sensor or (MAX_SIDE, MAX_SIDE)
            assert events["x"].max() < width and events["y"].max() < height
            assert events["p"].max() <= 1
