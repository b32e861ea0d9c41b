import json

import pytest

from tectum.events.params import EventParams
from tectum.events.stream import Sensor
from tectum_sim.cases.networks import as_model, example_network
from tectum_sim.cases.random_model import random_model

KEYS = {"fits", "luts", "ffs", "brams", "dsps", "fmax_mhz", "bitstream"}


@pytest.fixture
def event_model(tmp_path):
    def save(width, height, **changes):
        random_model(EventParams(Sensor(width, height), 7, **changes)).save(tmp_path / "model")
        return tmp_path / "model"

    return save


@pytest.mark.parametrize("board", ["pynq-z2", "ml605"])
def test_the_papers_size_fits(tectum, event_model, tmp_path, board):
    arguments = "--board", board, "--until", "estimate", "-o", tmp_path / "out"
    report = tectum.json("build", event_model(240, 180), *arguments)
    assert report.keys() >= KEYS | {"events_per_s", "latency_cycles"}
    assert (report["fits"], report["sensor"]) == (True, [240, 180])
    assert report["fmax_mhz"] is report["bitstream"] is None
    assert not (tmp_path / "out").exists()


def test_a_sensor_that_is_too_large_is_refused_with_a_setting_that_fits(
    tectum, event_model, tmp_path
):
    done = tectum.run("build", event_model(640, 480), "-o", tmp_path / "out", "--json")
    report = json.loads(done.stdout)
    assert done.returncode and not report["fits"] and report["brams"] > 140
    assert f"{report['brams']:g} block RAMs" in done.stderr
    assert "map of times" in done.stderr
    assert not (tmp_path / "out").exists()
    name, value = done.stderr.strip(".\n").rpartition("would fit with ")[2].split(" = ")
    smaller = event_model(640, 480, **{name: int(value)})
    assert tectum.json("build", smaller, "--until", "estimate")["fits"]


def test_the_core_alone_is_smaller(tectum, event_model):
    estimate = "build", event_model(240, 180), "--until", "estimate"
    whole, core = tectum.json(*estimate), tectum.json(*estimate, "--core-only")
    assert all(core[key] < whole[key] for key in ("luts", "ffs", "brams"))


def test_a_network_is_estimated_with_its_links_rate(tectum, tmp_path):
    as_model(example_network("lenet")).save(tmp_path / "model")
    report = tectum.json("build", tmp_path / "model", "--board", "ulx3s", "--until", "estimate")
    assert report.keys() >= KEYS
    assert report["fits"] and report["link_chips_per_s"] < report["chips_per_s"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--board", "de10"], "Choose one of zedboard"),
        (["--until", "route"], "Choose one of estimate"),
        (["--until", "estimate", "--ip", "1.2.3"], "no IPv4 address"),
        ([], "with -o"),
    ],
)
def test_a_bad_option_names_its_remedy(tectum, event_model, options, message):
    assert message in tectum.fails("build", event_model(32, 32), *options)
