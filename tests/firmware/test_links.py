"""The same driver over the RTL of each link."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from tectum.events.answers import Fate
from tectum.events.exact import ExactEngine
from tectum.events.fpga.authors import import_roms
from tectum.events.fpga.patterns import busy_stream
from tectum.events.stream import make_events
from tectum.exporting import make_bundle
from tectum.video.classify.chips import normalise
from tectum.video.data.frames import open_frames
from tectum_firmware.connect import connect
from tectum_firmware.errors import DeviceError, DeviceTimeout
from tectum_firmware.links.link import Read, Write
from tectum_firmware.links.url import open_link
from tectum_sim.cases.networks import as_model, example_network
from tectum_sim.links.simulated import SimulatedLink
from tectum_sim.links.timed import TimedUdpLink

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


@pytest.mark.parametrize("kind", LINKS)
def test_reports_alone_are_those_of_process(kind, simulated, model, bundle):
    events = busy_stream(model.params, 4000, seed=1)
    # The engine's 32 bits of time wrap in the fourth batch, and the last has a very long silence.
    events["t_us"] += 5 * 2**32 - events["t_us"][2000]
    events["t_us"][3900:] += 2**32
    batches = np.split(events, [0, 1, 900, 2500, 2600, 3800])
    with connect(bundle, SimulatedLink(bundle.manifest), self_test=False) as driver:
        expected = [driver.process(batch).reports for batch in batches]
    assert len(expected[3]) > 1 and expected[-1]["expired"].any()
    with simulated(kind, bundle.manifest) as (link, _):
        with connect(bundle, link, self_test=False) as driver:
            for number, (batch, reports) in enumerate(zip(batches, expected, strict=True)):
                got = driver.process(batch).reports if number == 4 else driver.reports(batch)
                np.testing.assert_array_equal(got, reports)


def test_udp_carries_over_seven_million_events_a_second(model, bundle):
    """In the RTL's time, with a round trip of 200 us and a host that takes no time."""
    events, link = busy_stream(model.params, 40_000), TimedUdpLink(bundle.manifest, 200e-6, float)
    with connect(bundle, link, self_test=False) as driver:
        start_s = link.now()
        reports = driver.reports(events)
        assert len(events) / (link.now() - start_s) > 7e6
    assert reports["t_us"].tolist() == ExactEngine(model)(events).reports["t_us"].tolist()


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
            answer = driver.process(events)
            assert_exact(model, events, answer)
            driver.reset()
            np.testing.assert_array_equal(driver.reports(events), answer.reports)
            assert driver.link.resent_frames > 0


def test_a_reply_that_is_lost_behind_later_writes_is_read_again(simulated, bundle):
    first, later = np.arange(100, dtype="<u4"), np.arange(4000, dtype="<u4")
    with simulated("udp", bundle.manifest) as (url, board):
        with closing(open_link(url, bundle)) as link:
            lost = []

            def lose_one(frame):
                if len(frame) > first.nbytes and not lost:
                    lost.append(frame)
                    return []
                return [frame]

            board.to_host = lose_one
            accesses = [Write(0, first, True), Read(0, 100, True), Write(400, later, True)]
            np.testing.assert_array_equal(link.transact(accesses), [first])
            np.testing.assert_array_equal(link.transact([Read(400, 4000, True)]), [later])
    assert lost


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
