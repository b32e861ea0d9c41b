import csv
import fcntl
import json
import os
import socket
import sys
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

import tectum
from tectum import TectumError
from tectum.events.recording import open_recording
from tectum.events.sources import cameras, dv_reader
from tectum.events.stream import EVENT, join_events
from tectum.live import Live
from tectum_firmware import event_input
from tectum_firmware.errors import DeviceTimeout
from tectum_sim.cases.cameras import DvCamera, wait_until
from tectum_sim.device import open_driver


@pytest.fixture(autouse=True)
def no_ticks_for_a_busy_machine(monkeypatch):
    monkeypatch.setattr(event_input, "_PIPE_DELAY_US", 10**9)


@pytest.fixture(scope="module")
def expected(event_model, events):
    rows = list(tectum.load(event_model).run(events))
    assert len(rows) > 10 and rows[0]["status"] == "found"
    return rows


def lines(events, form="{t},{x},{y},{p}\n"):
    rows = events.tolist()
    return "".join(
        form.format(t=t, s=t / 1e6, x=x, y=y, p=p, sign=2 * p - 1) for t, x, y, p in rows
    )


@pytest.fixture
def pipe(tmp_path):
    def fill(content):
        os.mkfifo(path := tmp_path / "pipe")
        data = content.encode() if isinstance(content, str) else content
        threading.Thread(target=path.write_bytes, args=[data], daemon=True).start()
        return path

    return fill


@pytest.mark.parametrize(
    ("header", "form", "options"),
    [
        ("", "{t},{x},{y},{p}\n", {}),
        ("\ufefft_us,x,y,p\r\n", "{t},{x},{y},{p}\r\n", {}),
        ('# by a camera\n"X";"Y";"Polarity";"Time [s]";"note"\n', "{x};{y};{sign};{s};left\n", {}),
        ("", "{t},{x},{y},{p},\r", {}),
        ("", "{s:.6f} {x}  {y} {p}\n\n", {}),
        ("", "{x}\t{y}\t{t}000\t{p}\n", {"columns": "xytp", "time_unit": "ns"}),
    ],
)
def test_a_pipe_s_lines_give_a_file_s_rows(
    event_model, events, expected, pipe, header, form, options
):
    source = pipe(header + lines(events, form))
    assert list(tectum.load(event_model).run(source, **options)) == expected


def test_records_and_arrays_give_a_file_s_rows(event_model, events, expected, pipe, tmp_path):
    def refilled(array):
        for part in np.split(events, 30):
            array[:] = part
            yield array

    model = tectum.load(event_model)
    events.tofile(tmp_path / "records")
    for source in pipe(events.tobytes()), tmp_path / "records":
        assert list(model.run(source, binary=True)) == expected
    assert list(model.run(refilled(events[:100].copy()))) == expected


def test_every_row_of_a_pipe_is_accounted_for(event_model, events, pipe, capfd):
    source = pipe(f"7,1\n{lines(events[:900])}1,2,3,4\nnoise\n5,-1,1,1\n5,32,1,1\n{lines(events)}")
    result = tectum.events.write_run(event_model, source)
    counts = [result[key] for key in ("received", "events", "dropped", "lost", "bad_rows")]
    assert counts == [3902, 3900, 2, 0, 3]
    assert "line 903: b'noise'" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "No events came"),
        ("1,99,99,1\n", {}, "outside the 32x24 sensor"),
        ("t [weeks],x,y,p\n1,1,1,1\n", {}, "no unit that Tectum knows"),
        ("1,1,1,1\n" * 9, {"binary": True}, "No events came"),
    ],
)
def test_a_pipe_with_nothing_to_use_fails(event_model, pipe, tmp_path, content, options, message):
    (tmp_path / "old.csv").write_text("earlier")
    with pytest.raises(TectumError, match=message):
        tectum.events.write_run(event_model, pipe(content), tmp_path / "old.csv", **options)
    assert (tmp_path / "old.csv").read_text() == "earlier"


def test_lines_come_at_once_and_expire_in_silence(start, event_model, events, expected, tmp_path):
    run = start("events", "run", event_model, "-", "--binary", "-o", "-")
    run.send(events.tobytes())
    wait_until(lambda: len(run.rows) == len(expected))
    assert run.rows[:-1] == expected[:-1] and run.rows[-1]["status"] == "expired"
    assert run.finish(by_signal=True)["received"] == len(events)


def test_files_grow_while_the_pipe_is_open(start, event_model, events, expected, tmp_path):
    from tectum.video.data.frames import open_frames

    table, film = tmp_path / "out.csv", tmp_path / "out.mp4"
    run = start("events", "run", event_model, "-", "-o", table, "--video", film)
    run.send(lines(events).encode())
    wait_until(lambda: table.exists() and "expired" in table.read_text())
    run.kill()
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert list(rows[0]) == list(expected[0]) and len(rows) == len(expected)
    assert open_frames(film).length() > 5


def test_the_rtl_runs_a_live_source_and_outlasts_a_failure(event_model, events, expected):
    with open_driver(event_model) as driver:
        assert list(tectum.events.run(event_model, iter([events]), driver=driver)) == expected
        process, failed = driver.process, threading.Event()

        def failing_once(batch):
            if len(batch) and not failed.is_set():
                failed.set()
                raise DeviceTimeout("It has stalled.")
            return process(batch)

        driver.process = failing_once
        source = (part for part in np.split(events, 2) if part[0] == events[0] or failed.wait())
        result = tectum.events.write_run(event_model, source, driver=driver)
    assert (result["received"], result["lost"], result["events"]) == (3000, 1500, 1500)


def test_a_stalled_reader_does_not_hold_mavlink_back(
    start, event_model, events, expected, autopilot
):
    (address, next_message), (reader, writer) = autopilot, os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    options = "--mavlink", address, "--fov", 60, "--target", expected[-2]["label"]
    run = start("events", "run", event_model, "-", "--binary", "-o", "-", *options, stdout=writer)
    os.close(writer)
    for later_us in 0, 10**9:
        later = events.copy()
        later["t_us"] += later_us
        run.send(later.tobytes())
        while (message := next_message()).time_usec < later["t_us"][0]:
            pass
    assert message.angle_x > 0 > message.angle_y
    run.stdin.close()
    with os.fdopen(reader, "rb") as output:
        assert json.loads(output.read().lstrip(b"\0").splitlines()[0]) == expected[0]
    assert run.finish()["lines_lost"] == 0


def test_a_dv_stream_is_opened_again_after_a_cut(start, event_model, events, expected):
    pytest.importorskip("dv_processing")
    with DvCamera((32, 24), [events]) as camera:
        run = start("events", "run", event_model, camera.url, "-o", "-")
        for done in 1, 2:
            camera.play([0])
            wait_until(lambda: sum(row["status"] == "expired" for row in run.rows) == done)  # noqa: B023
            camera.cut()
    result = run.finish(by_signal=True)
    assert [result[key] for key in ("received", "events", "lost", "reopened")] == [6000, 6000, 0, 1]
    assert run.rows[: len(expected) - 1] == expected[:-1]


def test_a_dv_stream_s_reader_counts_what_has_no_room(events, monkeypatch):
    class Packet(list):
        def numpy(self):
            return events[: len(self)]

    written, is_read = bytearray(), threading.Event()
    pipe = SimpleNamespace(write=lambda data: is_read.wait() and written.extend(data), flush=int)
    monkeypatch.setattr(dv_reader, "_MOST_WAITING", 25)
    outbox = dv_reader._Outbox(pipe)
    for _ in range(20):
        outbox.put(Packet(range(10)))
    is_read.set()
    outbox.finish()
    missed = []
    (kept,) = cameras._until_dropped("", [np.frombuffer(written, EVENT)], False, missed.append)
    assert len(kept) <= 40 and len(kept) + sum(missed) == 200 and kept[-1] == events[9]


def test_a_wrong_or_absent_dv_camera_is_named(event_model):
    pytest.importorskip("dv_processing")
    with DvCamera((346, 260)) as camera, pytest.raises(TectumError, match="from a 346x260 sensor"):
        tectum.events.write_run(event_model, camera.url)
    with socket.socket() as closed, pytest.raises(TectumError, match="Connection refused"):
        closed.bind(("127.0.0.1", 0))
        tectum.events.write_run(event_model, f"dv://127.0.0.1:{closed.getsockname()[1]}")


@pytest.mark.parametrize(
    ("maker", "module"), [("inivation", "dv_processing"), ("prophesee", "neuromorphic_drivers")]
)
def test_a_missing_library_is_named(event_model, monkeypatch, maker, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(TectumError, match=rf"needs {module.replace('_', '-')}.*tectum\[{maker}\]"):
        tectum.events.run(event_model, f"{maker}://")


def test_an_evk_s_packets_and_gaps(event_model, events, expected, monkeypatch):
    """The library's own `open` and `Evt3Packet`, with a stand-in for the device behind them."""
    library = pytest.importorskip("neuromorphic_drivers")
    own = events.astype([("t", "<u8"), ("x", "<u2"), ("y", "<u2"), ("on", "?")])

    def packet(part, gaps=None):
        fields = {"polarity_events": part, "polarity_events_overflow_indices": gaps}
        assert set(fields) <= set(library.Evt3Packet.__annotations__)
        return None, SimpleNamespace(**fields)

    class Packets(list):
        def properties(self):
            return library.prophesee_evk4.Properties(32, 24)

    packets = Packets([packet(own[:99]), (None, None), packet(None), packet(own[99:], [0, 5])])
    device = SimpleNamespace(__new__=lambda *_: nullcontext(packets))
    monkeypatch.setattr(library.device, "Device", device)
    result = tectum.events.write_run(event_model, "prophesee://00050423", live=Live(reopen_s=0))
    counts = result["events"], result["reports"], result["overflows"]
    assert counts == (3000, len(expected) - 1, 2)


def test_a_newcomer_records_trains_and_runs(events, tmp_path):
    pytest.importorskip("dv_processing")
    for name, x in ("left", 31 - events["x"]), ("right", events["x"]):
        moved = events.copy()
        moved["x"], moved["y"] = x, events["y"] if name == "left" else events["y"] // 4
        with DvCamera((40, 30), [moved]) as camera:
            threading.Thread(target=camera.play, args=[[0]]).start()
            result = tectum.events.record(camera.url, tmp_path / name, seconds=0.25)
        assert (result["sensor"], result["events"]) == ("40x30", 2500)
    model = tectum.events.train(tmp_path, preset="paper-fpga", settings={"words": 8}, jobs=1)
    assert model.predict([result["output"]]) == ["right"]


def test_takes_are_numbered_and_keep_their_events_across_a_clock_reset(events, tmp_path):
    (tmp_path / "take_007.dat").write_text("earlier")
    result = tectum.events.record(iter([events, events]), tmp_path, sensor="32x24")
    recording, twice = open_recording(tmp_path / "take_008.dat"), join_events([events, events])
    twice["t_us"] = np.append(np.arange(3000), 2999 + np.arange(3000)) * 100
    assert recording.read().tolist() == twice.tolist() and recording.sensor == (32, 24)
    assert result["events"] == 6000 and (tmp_path / "take_007.dat").read_text() == "earlier"
    faery = pytest.importorskip("faery")
    assert faery.events_stream_from_file(recording.path).to_array().tolist() == twice.tolist()
