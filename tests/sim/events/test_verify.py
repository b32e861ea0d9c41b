"""Whole streams on the batch model, which is compiled once for the paper's size."""

import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tectum import verify
from tectum.events.exact import ExactEngine
from tectum.events.fpga.authors import DAVIS240, import_roms
from tectum.events.fpga.device_engine import DeviceEngine
from tectum.events.fpga.patterns import busy_stream
from tectum.events.params import EventParams
from tectum.events.recording import as_events, open_recording
from tectum.events.stages.kd_tree import Levels, from_levels
from tectum.events.stream import TICK, Sensor, make_events
from tectum.exporting import export
from tectum_gateware.events.engine import class_latency
from tectum_sim.cases.random_model import random_model
from tectum_sim.device import open_driver
from tectum_sim.verify.events import verify_events

PAPER = EventParams(DAVIS240, 7)
# Both filters all but off, in the same hardware.
OPEN = replace(PAPER, refractory_us=0, neighbour_us=1)


@pytest.fixture(scope="module")
def model():
    return random_model(PAPER)


def agree(model, events, **options):
    # A recording would drop what lies outside the sensor, which the RTL is to do here.
    stream = SimpleNamespace(path="stream", chunks=lambda: iter([events]))
    result = verify_events(model.to_file(), [stream], **options)
    assert (result["mismatches"], result["first_difference"]) == (0, None)
    assert result["events"] == np.count_nonzero(events["p"] < 2)
    return result


def kept_at(x, y):
    """Events at these pixels, each kept thanks to one at the other pixel of its cell."""
    x, y = np.repeat(x, 2), np.repeat(y, 2)
    x[::2] ^= 1
    return make_events(np.zeros(len(x), int), x, y, 1)


def test_a_real_recording_takes_a_clock_an_event(data, model):
    result = agree(model, open_recording(data / "events/formats/davis240.aedat").read())
    assert result["reports"] > 3
    assert result["cycles"] <= 1.02 * result["events"]


def test_clocks_have_not_slipped(model):
    result = agree(model, busy_stream(PAPER, 60_000))
    assert result["cycles"] <= 1.01 * 60_000
    assert result["latency_cycles"] == class_latency(PAPER) <= 36


def test_many_silences_take_no_more_memory():
    """Each expiry holds the input back, which ends a call of the simulator."""
    model = random_model(replace(OPEN, expiry_us=1000))
    events = kept_at(np.arange(10_000) % 200, np.arange(10_000) % 100)
    events["t_us"] = np.arange(len(events)) // 200 * 5000
    with open_driver(model.to_file()) as driver:
        driver.process(events[:10])
        tracemalloc.start()
        reports = driver.process(events[10:]).reports
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert reports["expired"].sum() == 99 and peak < 400 * len(events)


def test_the_worst_stream_takes_two_clocks_an_event():
    """Every event enters the bank that the oldest one leaves."""
    x = np.arange(15_000) // (PAPER.count_window // 2) % 2 * 16
    result = agree(random_model(OPEN), kept_at(x, 0 * x))
    assert 1.8 * 30_000 < result["cycles"] <= 2 * 30_000


def test_one_cell_takes_a_whole_window_and_gives_it_back():
    x = np.repeat([100, 102, 100], [6000, 3000, 100])
    result = agree(random_model(OPEN), kept_at(x, 0 * x + 50))
    assert result["cycles"] < result["events"] + 100, "a cell's own events never conflict"


def test_all_four_corners():
    random = np.random.default_rng(0)
    inwards = random.integers(0, 9, (2, 8000))
    x, y = np.where(random.random((2, 8000)) < 0.5, inwards, [[239], [179]] - inwards)
    agree(random_model(OPEN), kept_at(x, y))


def test_events_off_the_sensor_are_dropped_and_counted(model):
    events = make_events(np.arange(6), [240, 0, 5, 5, 32_768 + 6, 6], [0, 1, 33_014, 180, 5, 5], 1)
    agree(model, events)
    with open_driver(model.to_file()) as driver:
        driver.process(events)
        assert driver.counters() | {"clocks": 0} == {
            "received": 6, "dropped": 4, "filtered": 2, "processed": 0, "clocks": 0
        }  # fmt: skip


def test_time_that_goes_back(model):
    agree(model, make_events([2_000_000, 1_001_001, 2_000_001], [5, 6, 6], 5, 1))


def test_a_full_window_of_the_largest_weights_does_not_overflow():
    model = random_model(OPEN)
    model.weights[:] = [32_767, -32_768] * 3 + [32_767]
    limit = 1 << OPEN.score_bits - 2
    model.bias[:] = [limit - 2, -limit] * 3 + [limit - 1]
    events = kept_at(np.full(6000, 9), np.full(6000, 9))
    agree(model, events)
    engine = ExactEngine(model)
    assert engine(events).labels[-1] == 6
    assert engine.scores[:2].tolist() == [limit - 2 + 32_767 * 10_000, -limit - 32_768 * 10_000]


def test_a_count_equal_to_the_threshold_goes_left_and_the_lowest_class_wins_a_tie():
    zeros = np.zeros(1024, int)
    tree = from_levels(Levels(zeros, zeros, zeros, zeros + 63, np.repeat([0, 1], 512)))
    model = replace(random_model(OPEN), trees=(tree,), bias=np.array([0, 0, 5, 5, 0, 5, 0]))
    model.weights[:] = 3
    events = kept_at(np.full(100, 9), np.full(100, 9))
    with open_driver(model.to_file()) as driver:
        answers = DeviceEngine(driver)(events)
    assert answers.words[:, 0].tolist() == [0] * 63 + [1] * 136
    assert set(answers.labels) == {2}
    agree(model, events)


@pytest.mark.parametrize(
    ("name", "line", "bit", "stage"),
    [
        ("kd_tree.mem", lambda word, label: 0, 6, "k-d tree"),
        ("kd_tree.mem", lambda word, label: 0, 47, "k-d tree"),
        ("svm_weights.mem", lambda word, label: 6 * 950 + word, 0, "SVM"),
        ("svm_bias.mem", lambda word, label: 3, 0, "SVM"),
        ("landmarks.mem", lambda word, label: label * 32 + word // 32, None, "landmarks"),
        ("settings.mem", lambda word, label: 0, 9, "filters"),
    ],
)
def test_a_flipped_rom_bit_is_found(tmp_path, model, name, line, bit, stage):
    events = busy_stream(PAPER, 5000)
    events = as_events(events, PAPER.sensor)
    answers = ExactEngine(model)(events)
    word, label = int(answers.words[0, 0]), int(answers.labels[0])
    export(model.to_file(), tmp_path)
    agree(model, events, rom=tmp_path)
    flip(tmp_path / name, line(word, label), word % 32 if bit is None else bit)
    result = verify(model.to_file(), events, rom=tmp_path)
    assert result["mismatches"] > 0
    assert f"at stage {stage}:" in result["first_difference"]
    if stage in ("SVM", "landmarks"):
        first = np.count_nonzero(events["p"][: np.argmin(answers.fates)] < 2)
        assert f"event {first} " in result["first_difference"]


def test_a_flipped_bit_that_no_event_shows_fails_too(tmp_path, model):
    export(model.to_file(), tmp_path)
    flip(tmp_path / "svm_weights.mem", 0, 0)
    result = verify(model.to_file(), make_events([0], 0, 0, 0), rom=tmp_path)
    assert result["mismatches"] == 0
    assert "does not hold this model" in result["first_difference"]


def flip(path, line, bit):
    lines = path.read_text().split()
    lines[line] = f"{int(lines[line], 16) ^ 1 << bit:x}"
    path.write_text("\n".join(lines))


def test_the_authors_vectors(data):
    vectors = np.loadtxt(data / "reference/vectors.csv.gz", int, delimiter=",", skiprows=1)
    with open_driver(import_roms(data / "reference").to_file()) as driver:
        answers = DeviceEngine(driver)(make_events(*vectors.T[:4]))
    assert np.array_equal(np.column_stack([answers.words, answers.labels]), vectors[:, 4:])


def test_the_waveform_lies_round_the_first_mismatch(tmp_path):
    params = EventParams(Sensor(32, 32), 2, words=8, depth=3, refractory_us=0, neighbour_us=0)
    model, events = random_model(params).to_file(), busy_stream(params, 200)
    export(model, tmp_path / "rom")
    flip(tmp_path / "rom" / "svm_bias.mem", 0, 0)
    quiet = make_events(np.full(9000, events["t_us"][0]), 0, 0, TICK)
    spans = {}
    for name, rom in ("good", None), ("bad", tmp_path / "rom"):
        wave = tmp_path / f"{name}.fst"
        result = verify(model, np.concatenate([quiet, events]), rom=rom, wave=wave)
        assert bool(result["mismatches"]) == (name == "bad")
        # An FST file's header has its first and its last time.
        spans[name] = np.frombuffer(wave.read_bytes(), ">u8", 2, offset=9) / 1000
        assert spans[name][0] + 10_000 < result["wave_ns"] < spans[name][1]
    assert spans["bad"][0] > spans["good"][1]
