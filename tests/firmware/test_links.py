"""The same driver over the RTL of each link."""

from dataclasses import replace

import numpy as np
import pytest

from tectum.events.answers import Fate
from tectum.events.fpga.authors import import_roms
from tectum.events.fpga.patterns import busy_stream
from tectum.events.stream import make_events
from tectum.exporting import make_bundle
from tectum.video.classify.chips import normalise
from tectum.video.data.frames import open_frames
from tectum_firmware.connect import connect
from tectum_firmware.errors import DeviceError, DeviceTimeout
from tectum_sim.cases.networks import as_model, example_network

LINKS = ["core", "zynq", "udp", "serial"]


@pytest.mark.parametrize("kind", LINKS)
def test_batches_of_any_size_give_the_cpus_answers(kind, simulated, model, bundle, assert_exact):
    # 2,048 and 2,774 words are transfers of 16,384 and of just over 22,188 bytes.
    sizes = [0, 1, 7, 2048, 0, 2774, 15, 17]
    events = busy_stream(model.params, sum(sizes), seed=1)
    with simulated(kind, bundle.manifest) as (link, _):
        with connect(bundle, link, self_test=kind != "serial") as driver:
            answers = [driver.process(batch) for batch in np.split(events, np.cumsum(sizes)[:-1])]
            counters = driver.counters()
    expected = assert_exact(model, events, *answers)
    assert [len(answer.results) for answer in answers] == sizes
    assert expected.reports["found"].any()
    assert counters["received"] == np.count_nonzero(events["p"] < 2)
    assert counters["processed"] == len(expected.labels)
    assert counters["filtered"] == np.count_nonzero(expected.fates == Fate.FILTERED)
    assert counters["dropped"] == np.count_nonzero(expected.fates == Fate.DROPPED) > 0


def unreliable(seed, share_of):
    """Loses, damages or repeats a share of what passes, and sometimes brings it again later."""
    random, late = np.random.default_rng(seed), []

    def fault(frame):
        if random.random() > share_of(frame):
            return [frame]
        late.append(frame)
        damaged = frame[:2] + bytes([frame[2 % len(frame)] ^ 4]) + frame[3:]
        return [[], [damaged], [frame, frame], [late[len(late) // 2], frame]][random.integers(4)]

    return fault


@pytest.mark.parametrize(
    ("kind", "share"),
    [
        ("udp", lambda packet: 0.15),
        pytest.param("serial", lambda run: len(run) / 6000, marks=pytest.mark.slow),
    ],
)
def test_a_bad_wire_changes_no_answer(kind, share, simulated, model, bundle, assert_exact):
    events = busy_stream(model.params, 1500, seed=1)
    with simulated(kind, bundle.manifest) as (url, board):
        with connect(bundle, url, self_test=False) as driver:
            board.to_board, board.to_host = unreliable(1, share), unreliable(2, share)
            driver.load(bundle)
            assert_exact(model, events, driver.process(events))
            assert driver.link.resent_frames > 0


def test_after_a_pulled_cable_the_next_batch_works(simulated, model, bundle, assert_exact):
    events = busy_stream(model.params, 1500, seed=1)
    with simulated("udp", bundle.manifest) as (url, board), connect(bundle, url) as driver:
        plugged_in, board.to_host = board.to_host, lambda frame: []
        with pytest.raises(DeviceTimeout, match="has not answered for 2 s"):
            driver.process(events)
        board.to_host = plugged_in
        assert_exact(model, events, driver.process(events))


@pytest.mark.slow
@pytest.mark.parametrize("kind", LINKS[1:])
def test_a_real_recording_gives_the_cpus_answers(kind, simulated, data, assert_exact):
    """The authors' model at its full size, with the filters on and made-up landmarks."""
    model = import_roms(data / "reference")
    params = replace(model.params, refractory_us=1000, neighbour_us=5000, detect_window=2000)
    landmarks = np.random.default_rng(0).random(model.landmarks.shape) < 0.1
    model = replace(model, params=params, landmarks=landmarks)
    bundle = make_bundle(model.to_file())
    rows = np.genfromtxt(data / "reference/vectors.csv.gz", int, delimiter=",", names=True)
    rows = rows[: 10_000 if kind == "serial" else None]
    events = make_events(*(rows[name] for name in ("t_us", "x", "y", "p")))
    with simulated(kind, bundle.manifest) as (link, _):
        with connect(bundle, link, self_test=False) as driver:
            assert assert_exact(model, events, driver.process(events)).reports["found"].any()


@pytest.mark.slow
@pytest.mark.parametrize("kind", LINKS[1:])
def test_real_chips_give_the_cpus_answers(kind, simulated, data):
    """NEOVUS's network with seeded weights, on the ECP5's grid. A chip is 22,188 bytes."""
    frame = next(iter(open_frames(data / "video/fixed/test/highway/video.mp4"))).image
    cuts = [frame[top : top + 86, left : left + 86] for top, left in ((0, 200), (0, 150), (99, 60))]
    chips, network = normalise(np.stack(cuts)), example_network("neovus")
    bundle = make_bundle(as_model(network), "ulx3s")
    with simulated(kind, bundle.manifest) as (link, _):
        with connect(bundle, link, self_test=False) as driver:
            np.testing.assert_array_equal(driver.classify(chips), network.run(chips))


@pytest.mark.parametrize(
    "url", ["", "tcp://127.0.0.1", "udp://", "udp://127.0.0.1:x", "serial://ttyUSB0", "zynq://x"]
)
def test_a_wrong_url_is_refused_with_the_right_forms(url, bundle):
    with pytest.raises(DeviceError, match="Use zynq://, udp://"):
        connect(bundle, url)


def test_a_missing_or_wrong_serial_port_is_named(bundle, tmp_path):
    (tmp_path / "file").touch()
    for name in ("absent", "file"):
        with pytest.raises(DeviceError, match=f"Cannot open .*{name} as a serial port"):
            connect(bundle, f"serial://{tmp_path / name}")
    with pytest.raises(DeviceError, match="no serial speed of 1234"):
        connect(bundle, f"serial://{tmp_path / 'file'}?baud=1234")
