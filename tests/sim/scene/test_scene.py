"""The scene engine's Verilog, in cocotb and through the driver."""

from dataclasses import replace

import numpy as np
import pytest

import tectum
from tectum.events.scene.engine import SceneEngine as CpuEngine
from tectum.exporting import hardware_params, make_bundle
from tectum_firmware.connect import connect
from tectum_gateware.lib.arbiter import AxiArbiter
from tectum_gateware.scene.engine import SceneEngine
from tectum_sim.benches.runner import run_bench
from tectum_sim.cases.scenes import random_scene, recorded, small_board
from tectum_sim.links.simulated import SimulatedZynqLink

BENCH = "tectum_sim.benches.scene_bench"
ENGINE_TESTS = [
    "waits_for_every_frame",
    "skips_frames_under_overload",
    "recovers_from_clear_while_it_stores_or_runs_a_frame",
]


@pytest.mark.cocotb
def test_the_arbiter():
    run_bench(AxiArbiter(), BENCH, tests=["arbiter"])


@pytest.mark.cocotb
@pytest.mark.slow
@pytest.mark.parametrize("slices", [1, 4])
def test_the_engine(slices):
    model = random_scene(slices, hot_pixel_mask=slices == 1)
    bundle = make_bundle(model.to_file(), small_board())
    engine = SceneEngine(hardware_params(bundle.manifest), bundle.writes)
    run_bench(engine, BENCH, (model, bundle), tests=ENGINE_TESTS)


@pytest.mark.slow
def test_verify_compares_every_frame_and_finds_a_flipped_weight(tmp_path):
    model = random_scene(2)
    file, events = model.to_file(), recorded(model, 6000)
    tectum.export(file, tmp_path, small_board())
    result = tectum.verify(file, events, rom=tmp_path, chips=12)
    assert (result["mismatches"], result["frames"], result["first_difference"]) == (0, 12, None)
    assert result["cycles_per_event"] < 1.05 and result["frames_skipped"] > 0

    first, *rest = (tmp_path / "weights.mem").read_text().split()
    (tmp_path / "weights.mem").write_text("\n".join([f"{int(first, 16) ^ 0x40:x}", *rest]))
    result = tectum.verify(file, events, rom=tmp_path, chips=12)
    assert result["mismatches"] and "the network's output" in result["first_difference"]


@pytest.fixture(scope="module")
def on_zynq():
    model = random_scene(2)
    bundle = make_bundle(model.to_file(), small_board())
    with connect(bundle, SimulatedZynqLink(bundle.manifest)) as driver:
        yield model, driver


def test_the_zynq_system_reports_what_the_cpu_does(on_zynq):
    model, driver = on_zynq
    for seed, answer in enumerate([driver.reports, lambda x: driver.process(x).reports]):
        driver.reset()
        events = recorded(model, 5000, seed)
        wanted = CpuEngine(model)(events).reports
        assert wanted["found"].sum() > 20
        got = np.concatenate([answer(part) for part in np.array_split(events, 3)])
        np.testing.assert_array_equal(got, wanted)
        assert driver.counters()["frames_skipped"] == 0


def test_another_network_loads_into_the_same_hardware(on_zynq):
    model, driver = on_zynq
    other = replace(model, network=random_scene(2, seed=1).network)
    driver.load(make_bundle(other.to_file(), small_board()))
    driver.self_test()
    driver.load(make_bundle(model.to_file(), small_board()))


def test_frames_from_the_pins_are_skipped_and_counted_while_the_host_is_away(on_zynq):
    _, driver = on_zynq
    buses, pins = driver.link.buses, driver.link.buses.model
    driver.start_sensor()
    # Each pixel in turn, so that the refractory filter keeps all.
    for number in range(2000):
        x, y = 8 * (number % 30), 8 * (number // 30 % 22)
        for pins["aer_data"] in (179 - y, 0x200 | x << 1):
            for pins["aer_req_n"], clocks in (0, 11), (1, 4):
                buses.run(clocks)
    times = set()
    for _ in range(10):
        times |= set(driver.poll_sensor()["t_us"].tolist())
        buses.run(3000)
    counters = driver.counters()
    assert counters["processed"] == 2000 and counters["frames_skipped"] > 0
    assert len(times) == counters["frames"] == 10 - counters["frames_skipped"]
