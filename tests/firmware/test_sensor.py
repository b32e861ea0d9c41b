"""The AER pins of the whole Zynq system, through the driver."""

import math
from dataclasses import replace

import numpy as np
import pytest

from tectum.events.exact import ExactEngine
from tectum.events.stream import Sensor, make_events
from tectum.exporting import make_bundle
from tectum_firmware.connect import connect
from tectum_firmware.errors import DeviceError
from tectum_firmware.landing_target import LandingTarget
from tectum_sim.links.simulated import SimulatedZynqLink


@pytest.fixture
def unfiltered(small_model):
    """Its answers do not depend on the time stamps, which the receiver chooses."""
    model = small_model(4, refractory_us=0, neighbour_us=1_000_000, expiry_us=8000)
    return replace(
        model, params=replace(model.params, sensor=Sensor(240, 180), crop=(0, 0, 64, 48))
    )


def start(model, **options):
    bundle = make_bundle(model.to_file())
    driver = connect(bundle, SimulatedZynqLink(bundle.manifest, **options))
    driver.start_sensor()
    return driver


def blob(count, seed=0):
    random = np.random.default_rng(seed)
    x, y = random.normal((40, 15), 2, (count, 2)).T
    return make_events(np.zeros(count), x, y, random.integers(0, 2, count))


def fire(driver, events):
    """As fast as the handshake goes, on a bus whose origin is the lower left."""
    buses, pins = driver.link.buses, driver.link.buses.model
    for _, x, y, p in events.tolist():
        for pins["aer_data"] in (179 - y, 0x200 | x << 1 | p):
            for level, clocks in (0, 11), (1, 4):
                pins["aer_req_n"] = level
                buses.run(clocks)
                assert pins["aer_ack_n"] == level
    buses.run(2000)


def test_reports_are_the_cpus_and_then_expire(unfiltered):
    driver, events = start(unfiltered), blob(600)
    fire(driver, events)
    reports, expected = driver.poll_sensor(), ExactEngine(unfiltered)(events).reports
    assert expected["found"].any()
    for name in ("label", "found", "x", "y"):
        np.testing.assert_array_equal(reports[name], expected[name])
    # 128 events take 30 clocks each.
    assert np.diff(reports["t_us"]) == pytest.approx(128 * 30 / 125, abs=2)

    driver.link.sleep(0.01)
    (expiry,) = driver.poll_sensor()
    assert expiry["expired"] and 8000 < expiry["t_us"] - reports["t_us"][-1] <= 8000 + 1024
    with pytest.raises(DeviceError, match="Call `reset`"):
        driver.process(events)


def test_a_burst_at_ten_times_capacity_is_counted_and_passes(unfiltered):
    driver = start(unfiltered, memory_bytes=512)
    # Every result now goes to a host that takes one for each ten events.
    driver.registers.write(reports_only=0)
    for part in np.split(blob(3200), 10):
        fire(driver, part)
        driver.stream.advance()
    driver.registers.write(reports_only=1)
    for _ in range(20):
        driver.stream.advance()
        driver.link.buses.run(300)
    after_burst = driver.counters()
    assert after_burst["received"] == 3200 and after_burst["dropped"] > 2000
    assert sum(after_burst[name] for name in ("processed", "filtered", "dropped")) == 3200

    fire(driver, blob(300))
    assert len(driver.poll_sensor()) >= 2
    assert driver.counters()["dropped"] == after_burst["dropped"]
    assert driver.counters()["processed"] > after_burst["processed"] + 290


@pytest.mark.parametrize(("x", "y"), [(200, 30), (40, 30), (200, 150)])
def test_the_drone_is_steered_towards_what_the_pins_show(small_model, autopilot, x, y):
    """The top of the picture is ahead, and `angle_y` counts backwards."""
    sizes = {"sensor": Sensor(240, 180), "downscale": 4, "refractory_us": 0, "neighbour_us": 0}
    model = small_model(4, **sizes)
    model.landmarks[:] = True
    driver = start(model)
    fire(driver, make_events(np.zeros(128), x, y, 1))
    reports = driver.poll_sensor()
    target = model.classes[reports["label"][0]]
    sender = LandingTarget(autopilot.address, driver.manifest, target, math.radians(60))
    sender.update(reports, 0, driver.sensor_t_us)
    (message,) = autopilot.messages()
    assert (
        np.sign([message.angle_x, message.angle_y]).tolist() == np.sign([x - 120, y - 90]).tolist()
    )

    sender.update(reports, 10, driver.sensor_t_us + 1_000_000)
    assert not autopilot.messages(), "a report that has waited a second is not fresh"
    sender.close()


def test_a_model_of_a_sensor_with_another_bus_is_refused(small_model):
    with pytest.raises(DeviceError, match=r"64x48 sensor.*DAVIS240"):
        start(small_model())
