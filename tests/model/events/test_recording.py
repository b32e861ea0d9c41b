import pickle
import subprocess
import sys

import faery
import numpy as np
import pytest

from tectum.errors import TectumError
from tectum.events.data.summary import Activity
from tectum.events.formats import source
from tectum.events.recording import as_events, open_recording
from tectum.events.stream import Sensor, make_events
from tectum_sim.cases import encoders

EVENTS = encoders.random_events(50)


@pytest.fixture
def davis(tmp_path):
    encoders.davis(tmp_path / "a.aedat", EVENTS)
    return tmp_path / "a.aedat"


@pytest.mark.parametrize(
    "name", ["nmnist.bin", "davis.aedat", "version3.aedat", "events.dat", "events.csv", "events.h5"]
)
@pytest.mark.parametrize("block", [1, 2, 3])
def test_a_step_back_is_counted_and_kept(tmp_path, monkeypatch, name, block):
    monkeypatch.setattr(source, "BLOCK_RECORDS", block)
    events = make_events([2_000_000, 1_001_001, 2_000_001], 1, 2, 1)
    encoders.ENCODERS[name](tmp_path / name, events)
    recording = open_recording(tmp_path / name)
    assert (recording.read() == events).all() and (recording.read() == events).all()
    assert recording.out_of_order == 1


def test_events_off_the_sensor_are_dropped_not_aliased(tmp_path, capsys):
    pixels = [(239, 179), (240, 0), (0, 180), (5, 33014), (65536 + 5, 5), (-1, 5), (5, 2**32 + 5)]
    (tmp_path / "a.txt").write_text("".join(f"1 {x} {y} 1\n" for x, y in pixels))
    recording = open_recording(tmp_path / "a.txt", sensor="240x180")
    assert (recording.read().tolist(), recording.dropped) == ([(1, 239, 179, 1)], 6)
    assert "dropped 6" in capsys.readouterr().err
    assert len(open_recording(tmp_path / "a.txt").read()) == 3
    with pytest.raises(TectumError, match="all 7 events lie outside"):
        open_recording(tmp_path / "a.txt", sensor="2x2").read()


def test_file_without_a_size_takes_the_models(tmp_path):
    encoders.dat(tmp_path / "a.dat", EVENTS)
    recording = open_recording(tmp_path / "a.dat").for_model(Sensor(100, 180))
    assert recording.read().tolist() == EVENTS[EVENTS["x"] < 100].tolist()


def test_recording_from_another_sensor_is_refused(davis):
    for other in (Sensor(34, 34), Sensor(640, 480)):
        with pytest.raises(TectumError, match=f"240x180 sensor, and the model is for {other}"):
            open_recording(davis).for_model(other)
    assert open_recording(davis).for_model(other, Sensor(240, 180)).sensor == other
    assert open_recording(davis, sensor="640x480").for_model(other).sensor == other


@pytest.mark.parametrize(
    "options",
    [
        {"sensor": "128x128"},
        {"sensor": "240"},
        {"sensor": "0x5"},
        {"sensor": "99999x99999"},
        {"columns": "xyt"},
        {"time_unit": "days"},
    ],
)
def test_bad_option_is_named(davis, options):
    with pytest.raises(TectumError, match="--" + next(iter(options)).replace("_", "-")):
        open_recording(davis, **options)


@pytest.mark.parametrize("name", encoders.ENCODERS)
def test_recording_can_go_to_another_process(tmp_path, name):
    events = encoders.random_events(9, sensor=Sensor(128, 128))
    encoders.ENCODERS[name](tmp_path / name, events)
    assert (pickle.loads(pickle.dumps(open_recording(tmp_path / name))).read() == events).all()


def test_simple_formats_load_no_heavy_library(davis):
    script = (
        "import sys; from tectum.events.data import dataset;"
        "dataset.open_recording(sys.argv[1]).read();"
        "print(*{'numba', 'pyarrow', 'h5py', 'cv2', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, davis]).strip() == b""


@pytest.mark.parametrize(
    "dtype", [faery.EVENTS_DTYPE, [("x", "i2"), ("y", "i2"), ("p", "?"), ("t", "i8")]]
)
def test_arrays_of_faery_and_tonic(dtype):
    array = np.zeros(len(EVENTS), dtype)
    array["t"], array["x"], array["y"], array["p"] = (EVENTS[name] for name in EVENTS.dtype.names)
    assert (as_events(array) == EVENTS).all()
    assert as_events(array, Sensor(240, 90)).tolist() == EVENTS[EVENTS["y"] < 90].tolist()


def test_activity_finds_two_neighbouring_hot_pixels_but_no_edge():
    steps = np.arange(6000)
    edge = make_events(steps, steps % 25, 5 + steps // 3000, 1)
    hot = make_events(6000 + np.arange(900) * 1000, 40 + np.arange(900) % 3 // 2, 20, 1)
    activity = Activity()
    for events in (edge, hot):
        activity.add(events)
    assert activity.hot_pixels().tolist() == [[40, 20], [41, 20]]
    times = np.concatenate([edge, hot])["t_us"]
    assert (activity.time_counts == np.bincount(times // activity.bin_us, minlength=512)).all()
