"""The checks, the reload and the recovery."""

import dataclasses

import numpy as np
import pytest

from tectum.events.answers import Fate
from tectum.events.exact import ExactEngine
from tectum.events.fpga.patterns import busy_stream
from tectum.events.stream import make_events
from tectum.exporting import make_bundle
from tectum_firmware.connect import connect
from tectum_firmware.errors import DeviceError, DeviceTimeout
from tectum_sim.links.simulated import CLOCK_HZ, SimulatedLink, SimulatedZynqLink


@pytest.fixture
def events(model):
    return busy_stream(model.params, 3000, seed=1)


@pytest.fixture
def driver(bundle):
    with connect(bundle, SimulatedZynqLink(bundle.manifest)) as driver:
        yield driver


def test_a_then_b_then_a(driver, bundle, model, small_model, events, assert_exact):
    smaller = small_model(277, classes=2, words=6, refractory_us=300)
    first = driver.process(events)
    driver.load(make_bundle(smaller.to_file()))
    between = driver.process(events)
    driver.load(bundle)
    assert_exact(model, events, first)
    assert_exact(smaller, events, between)
    assert_exact(model, events, driver.process(events))
    assert not np.array_equal(first.results, between.results)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"classes": 4}, "classes is 4 in the model and 3 in the hardware"),
        ({"class_window": 256}, "class_window is 256 in the model and 128 in the hardware"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_and_the_old_one_runs_on(
    change, message, driver, model, small_model, events, assert_exact
):
    before = driver.process(events[:1000])
    with pytest.raises(DeviceError, match=message):
        driver.load(make_bundle(small_model(**change).to_file()))
    assert_exact(model, events, before, driver.process(events[1000:]))


@pytest.mark.parametrize(
    ("register", "message"),
    [("identity", "no Tectum"), ("engine", "not the engine"), ("map_checksum", "releases")],
)
def test_another_design_is_refused(register, message, bundle):
    expected = bundle.manifest["expected"] | {register: 2}
    other = dataclasses.replace(bundle, manifest=bundle.manifest | {"expected": expected})
    with pytest.raises(DeviceError, match=message):
        connect(other, SimulatedLink(bundle.manifest))


def clocked_at(hz, manifest):
    link = SimulatedLink(manifest)
    link.clock_watch_s = 1e-4
    link.now = lambda: link.buses.model.cycles / hz
    return link


def test_a_fast_clock_is_refused_and_a_slow_one_is_measured(bundle, caplog):
    with pytest.raises(DeviceError, match="runs at 150 MHz, and was built for 125"):
        connect(bundle, clocked_at(150e6, bundle.manifest))
    assert connect(bundle, clocked_at(CLOCK_HZ, bundle.manifest)).clock_hz == CLOCK_HZ
    assert not caplog.text
    assert connect(bundle, clocked_at(50e6, bundle.manifest)).clock_hz == pytest.approx(50e6, 1e-3)
    assert "50 MHz" in caplog.text


def test_the_self_test_finds_a_wrong_bias(bundle):
    writes = bundle.writes.copy()
    writes[-1, 1] ^= 1
    with pytest.raises(DeviceError, match="failed its self-test"):
        connect(dataclasses.replace(bundle, writes=writes), SimulatedLink(bundle.manifest))


def test_a_batch_that_is_all_filtered_out_completes(driver):
    lonely = make_events(10_000 * np.arange(101), 5, 5, 1)
    assert (driver.process(lonely).results["fate"] == Fate.FILTERED).all()


def test_far_coordinates_are_dropped_and_never_wrap(driver):
    columns = [(name, "i8") for name in ("t_us", "x", "y", "p")]
    events = np.array(
        [(0, 64, 0, 1), (1, 3, 33_014, 0), (2, 1 << 15, 3, 0), (3, -1, 3, 0)], columns
    )
    assert (driver.process(events).results["fate"] == Fate.DROPPED).all()
    events["p"] = -1
    with pytest.raises(DeviceError, match="polarity"):
        driver.process(events)


def test_a_tick_brings_the_expiry(driver, model, events):
    driver.process(events[:50])
    late_us = int(events["t_us"][49]) + model.params.expiry_us + 1
    assert driver.tick(late_us)[["t_us", "found", "expired"]].tolist() == [(late_us, False, True)]


@pytest.mark.parametrize("silence_us", [40 * 60 * 10**6, 1 << 32, -(10**9)])
def test_no_silence_is_so_long_that_old_landmarks_are_reported(driver, model, silence_us):
    x, y = np.random.default_rng(0).normal(20, 2, (2, 600))
    before = make_events(200 * np.arange(600), x, y, 1)
    after = make_events(before["t_us"] + 120_000 + silence_us, x + 20, y, 1)
    alone = ExactEngine(model)(after).reports[["t_us", "found", "x"]].tolist()
    for batches in [before, after], [np.concatenate([before, after])]:
        driver.reset()
        answers = [driver.process(batch) for batch in batches]
        results, reports = (np.concatenate(parts) for parts in zip(*answers, strict=True))
        assert len(results) == 1200 and results["reports"].sum() == len(reports)
        (expiry,) = np.flatnonzero(reports["expired"])
        assert alone and reports[expiry + 1 :][["t_us", "found", "x"]].tolist() == alone


def test_after_a_time_out_the_next_batch_works(driver, model, events, assert_exact):
    driver.link.timeout_s = 1e-4
    # With the rings full of its words, the engine now listens to a sensor that is not there.
    driver.registers.write(sensor_run=1, sensor_step=0)
    with pytest.raises(DeviceTimeout, match="3000 of 3000 results short"):
        driver.process(events)
    assert_exact(model, events, driver.process(events))


def test_a_board_that_was_reset_is_loaded_again(driver, small_model, model, events, assert_exact):
    other = make_bundle(small_model(1).to_file())
    connect(other, driver.link)
    driver.link.buses.run(200)
    driver.link.buses.model.reset()
    with pytest.raises(DeviceError, match="has been reset"):
        driver.process(events)
    assert_exact(model, events, driver.process(events))


def test_a_bus_error_is_reported(driver, events):
    driver.registers.write(ring_out_base=0)
    with pytest.raises(DeviceError, match="memory refused"):
        driver.process(events)


def test_a_counter_that_carries_between_its_words_is_read_whole(driver):
    for words, value in ([0, 0xFFFF_FFFF, 1], 0xFFFF_FFFF), ([0, 3, 1], 0x1_0000_0003):
        driver.link.transact = lambda _, words=words: np.array(words)[:, None]
        assert driver.registers.read("clocks") == [value]
    del driver.link.transact


@pytest.mark.parametrize("latency", [30, 80])
def test_the_zynq_dma_sustains_the_engines_rate(latency, small_model):
    model = small_model(expiry_us=0)  # Each expiry would pause the engine.
    bundle, events = make_bundle(model.to_file()), busy_stream(model.params, 100_000)
    with connect(bundle, SimulatedZynqLink(bundle.manifest, latency=latency)) as driver:
        start = driver.counters()["clocks"]
        driver.process(events)
        assert (driver.counters()["clocks"] - start) / len(events) <= 1.1
