import math
from dataclasses import replace

import numpy as np
import pytest

from tectum.boards import BOARDS
from tectum.exporting import make_bundle
from tectum_firmware.connect import connect
from tectum_firmware.errors import DeviceError, DeviceTimeout
from tectum_sim.cases.light_network import light_network
from tectum_sim.cases.networks import (
    TINY,
    as_model,
    extreme_chips,
    random_network,
    with_tiny_convnet,
)
from tectum_sim.links.simulated import SimulatedZynqLink
from tectum_sim.links.timed import TimedUdpLink


@pytest.fixture(scope="module")
def networks():
    """Two networks, each with its bundle for a tiny grid."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(BOARDS, "zedboard", with_tiny_convnet("zedboard"))
        networks = [random_network(TINY, seed) for seed in (1, 2)]
        return [(network, make_bundle(as_model(network))) for network in networks]


@pytest.fixture
def driver(networks):
    bundle = networks[0][1]
    with connect(bundle, SimulatedZynqLink(bundle.manifest)) as driver:
        yield driver


def assert_exact(driver, network, count):
    chips = extreme_chips(network.input_shape, count, seed=count)
    outputs = driver.classify(chips)
    assert outputs.shape == (count, network.outputs)
    np.testing.assert_array_equal(outputs, network.run(chips))


def test_batches_of_any_size(driver, networks):
    for count in (0, 1, 7, driver.manifest["memory"]["max_chips"] + 1):
        assert_exact(driver, networks[0][0], count)
        assert (driver.cycles > 0) == (count > 0)


@pytest.mark.parametrize("spare_chips", [0, 5])
def test_jobs_fit_whatever_memory_there_is(spare_chips, networks):
    """With room for one chip they take turns, and with more the next upload hides behind a job."""
    network, bundle = networks[0]
    plan = dict(bundle.manifest["memory"], max_chips=1 + spare_chips)
    inputs, results = (
        -(-plan["max_chips"] * plan[name] // 128) * 128 for name in ("chip_bytes", "result_bytes")
    )
    plan["output_offset"] = plan["input_offset"] + inputs
    plan["total_bytes"] = plan["output_offset"] + results
    bundle = replace(bundle, manifest=bundle.manifest | {"memory": plan})
    link, while_busy = SimulatedZynqLink(bundle.manifest, plan["total_bytes"]), []
    with connect(bundle, link) as driver:

        def write_memory(words, content):
            while_busy.append(not driver.registers.read("ready")[0])
            link.buses.memory[words] = content

        link._write_memory = write_memory
        assert_exact(driver, network, 11)
    assert any(while_busy) == bool(spare_chips)


@pytest.mark.slow
def test_udp_carries_chips_at_nine_tenths_of_the_wires_rate():
    """In the RTL's own time, with a round trip of 200 us and a host that takes none."""
    network, board = light_network()
    bundle = make_bundle(as_model(network), board)
    link = TimedUdpLink(bundle.manifest, 200e-6, float)
    with connect(bundle, link, self_test=False) as driver:
        start_s = link.now()
        assert_exact(driver, network, 200)
        # A full frame takes 1,538 clocks of the wire, and carries 1,460 bytes of chips.
        frames = 200 * math.prod(network.input_shape) / 1460
        assert frames * 1538 / 125e6 > 0.9 * (link.now() - start_s)


def test_a_then_b_then_a(driver, networks):
    for network, bundle in (*networks, networks[0]):
        driver.load(bundle)
        assert_exact(driver, network, 3)


def test_after_a_time_out_in_mid_job_the_next_batch_works(driver, networks):
    network, patient_s = networks[0][0], driver.link.timeout_s
    driver.link.timeout_s, driver.clock_hz = 1e-7, 1e18
    with pytest.raises(DeviceTimeout, match="a job of 9 chips"):
        driver.classify(extreme_chips(network.input_shape, 9, seed=0))
    driver.link.timeout_s = patient_s
    assert_exact(driver, network, 5)


def test_wrong_chips_and_too_little_memory_are_refused(driver, networks):
    network, bundle = networks[0]
    with pytest.raises(DeviceError, match="the network takes int8"):
        driver.classify(np.zeros((1, *network.input_shape), np.uint8))
    with pytest.raises(DeviceError, match="bytes of memory, and zynq:// has 512"):
        connect(bundle, SimulatedZynqLink(bundle.manifest, memory_bytes=512))
