"""Live runs as commands: delay, a pipe's rate, and long runs with cuts and a burst.

The stand-in cameras run in this process, on the same cores as the command.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import tectum
from benchmarks.harness import Figure, data_folder, made, program
from benchmarks.inputs import flight_events
from tectum.events.fpga.authors import import_roms
from tectum.events.recording import open_recording
from tectum.events.stream import join_events
from tectum.video.data.frames import open_frames
from tectum.video.settings import Viewing
from tectum_cli.demo import demo_model
from tectum_sim.cases.cameras import DvCamera, StreamCamera, encoded, play, wait_until

SENSOR = (240, 180)
_FPS, _CUTS = 30, 10
# At 1 M events a second, a packet of so many leaves each millisecond.
_PACKET = 1000


def measure() -> Iterator[Figure]:
    parts = echo_delay, event_delay, frame_delay, pipe_rate, long_event_run, long_frame_run
    for part in *parts, look_ahead:
        yield from part()


class _Command:
    """`tectum ... -o - --json`, with the time at which the first row of each `key` came."""

    def __init__(self, *arguments: object, key: str) -> None:
        command = [str(Path(sys.executable).with_name("tectum")), *map(str, arguments)]
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._process: subprocess.Popen[Any] = subprocess.Popen(
            [*command, "-o", "-", "--json"], **pipes
        )
        self.came_s, self.rows = dict[int, float](), 0
        self._reader = threading.Thread(target=self._read, args=[key])
        self._reader.start()

    def _read(self, key: str) -> None:
        for line in self._process.stdout or ():
            now_s, row = time.monotonic(), json.loads(line)
            self.rows += 1
            if row.get("status") not in ("expired", "end"):
                self.came_s.setdefault(row[key], now_s)

    def send(self, data: Any) -> None:
        assert self._process.stdin
        self._process.stdin.write(data)
        self._process.stdin.flush()

    def settle(self, quiet_s: float = 0.5) -> None:
        """Wait until no more rows come."""
        before = -1
        while before != self.rows:
            before = self.rows
            time.sleep(quiet_s)

    def memory_mb(self) -> float:
        """Resident, with that of a camera's reader."""
        pid = self._process.pid
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        family = [pid, *(child for each in lists for child in each.read_text().split())]
        return sum(int(Path(f"/proc/{each}/statm").read_text().split()[1]) for each in family) / 256

    def finish(self, *, by_signal: bool = False) -> dict[str, Any]:
        assert self._process.stdin and self._process.stderr
        if by_signal:
            self._process.send_signal(signal.SIGTERM)
        self._process.stdin.close()
        said = self._process.stderr.read().decode()
        self._reader.join()
        if self._process.wait():
            raise RuntimeError(said)
        return json.loads(said.splitlines()[-1])


def _paper_model() -> Path:
    def save(path: Path) -> None:
        model = import_roms(data_folder() / "reference")
        replace(model, params=replace(model.params, refractory_us=1000, neighbour_us=5000)).save(
            path
        )

    return made("paper-filters.tectum", save)


def _video_model(kind: str) -> Path:
    data = data_folder() / "video" / kind / "train"
    train = partial(
        program, "tectum", "video", "train", data, "--preset", "compact", "--steps", 600, "-o"
    )
    return made(f"live-{kind}.tectum", train)


def _real_events(count: int) -> np.ndarray:
    """A DAVIS240's recording, repeated to length."""
    events = open_recording(data_folder() / "events/formats/davis240.aedat").read()
    repeated = join_events([events] * (count // len(events) + 1))[:count]
    repeated["t_us"] += np.arange(count) // len(events) * np.ptp(events["t_us"])
    return repeated


def _percentiles(name: str, values: Any, unit: str) -> Iterator[Figure]:
    for share, label in (50, "median"), (99, "99th percentile"), (100, "longest"):
        yield Figure(f"{name}, {label} of {len(values)}", np.percentile(values, share), unit)


def echo_delay(count: int = 10_000) -> Iterator[Figure]:
    """The same packets through `cat`: what the machine's load adds by itself."""
    packet, came_s = bytes(16 * _PACKET), list[float]()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cat:
        assert cat.stdin and cat.stdout
        echoes = islice(iter(partial(cat.stdout.read, len(packet)), b""), count)
        times_s = (time.monotonic() for _ in echoes)
        (reader := threading.Thread(target=came_s.extend, args=[times_s])).start()
        sent_s = play([packet] * count, 0.001, partial(os.write, cat.stdin.fileno()))
        reader.join()
    yield from _percentiles("cat alone", 1000 * np.subtract(came_s, sent_s), "ms")


def event_delay(seconds: int = 10) -> Iterator[Figure]:
    """From the sending of the packet with a window's last event to the reading of its line."""
    count = (seconds + 1) * 10**6
    for name, model, events in (
        ("paper's", _paper_model(), _real_events(count)),
        ("default", demo_model(), flight_events(count)),
    ):
        events["t_us"] = np.arange(count)  # So a row's time names its packet.
        packets = np.split(events, count // _PACKET)
        for form in "binary pipe", "text pipe", "DV stream":
            sent_s, came_s = _timed_events(model, packets, form)
            # The first second is sent while the command starts.
            late_s = [at - sent_s[t_us // _PACKET] for t_us, at in came_s.items() if t_us >= 10**6]
            yield from _percentiles(f"{name} model, {form}", 1000 * np.array(late_s), "ms")


def _timed_events(model: Path, packets: list[np.ndarray], form: str) -> tuple[list[float], Any]:
    with ExitStack() as stack:
        if form == "DV stream":
            camera = stack.enter_context(DvCamera(SENSOR, packets))
            run = _Command("events", "run", model, camera.url, key="t_us")
            send = partial(camera.play, period_s=0.001)
        else:
            is_binary = form == "binary pipe"
            parts = [each.tobytes() if is_binary else _as_text(each) for each in packets]
            run = _Command("events", "run", model, "-", *["--binary"] * is_binary, key="t_us")
            send = partial(_play_parts, parts, run)
        sent_s = send(range(900))
        wait_until(lambda: run.rows)
        run.settle(0.05)
        sent_s += send(range(900, len(packets)))
        run.settle()
        run.finish(by_signal=True)
    return sent_s, run.came_s


def _play_parts(parts: list[bytes], run: _Command, numbers: range) -> list[float]:
    return play((parts[at] for at in numbers), 0.001, run.send)


def _as_text(events: np.ndarray) -> bytes:
    return "".join(f"{t_us},{x},{y},{p}\n" for t_us, x, y, p in events.tolist()).encode()


def _clip(name: str, size: tuple[int, int], count: int) -> Iterator[np.ndarray]:
    """A real clip, forth and back."""
    clip = open_frames(data_folder() / "video/fixed/test" / name / "video.mp4")
    images = [cv2.resize(frame.image, size) for frame in islice(clip, 150)]
    return islice(cycle(images + images[-2:0:-1]), count)


def frame_delay(count: int = 630) -> Iterator[Figure]:
    """From the sending of a frame to the reading of its first line."""
    for name, format in ("H.264 in MPEG-TS", "mpegts"), ("multipart MJPEG", "mpjpeg"):
        parts = encoded(_clip("campus", (640, 480), count), _FPS, format)
        with StreamCamera() as camera:
            run = _Command("video", "run", _video_model("fixed"), camera.url, key="frame")
            camera.connect()
            sent_s = play(parts, 1 / _FPS, camera.send)
            result = run.finish(by_signal=True)
        # FFmpeg studies the first frames before it gives any.
        late = [(at - sent_s[n]) * _FPS for n, at in run.came_s.items() if _FPS <= n < count - 1]
        yield from _percentiles(f"640x480, {name}", late, "frame times")
        yield Figure(f"640x480, {name}, lost", result["lost"], "frames")


def pipe_rate() -> Iterator[Figure]:
    """From the first row to the exit, with this process writing as fast as it can."""
    unfiltered = made("paper.tectum", import_roms(data_folder() / "reference").save)
    events = _real_events(10**7)
    for name, model, data, repeats in (
        ("binary pipe, the paper's model", _paper_model(), events.tobytes(), 20),
        ("binary pipe, the same with its filters off", unfiltered, events.tobytes(), 20),
        ("text pipe, the paper's model", _paper_model(), _as_text(events), 2),
    ):
        run = _Command("events", "run", model, "-", *["--binary"] * ("binary" in name), key="t_us")
        for _ in range(repeats):
            run.send(data)
        result = run.finish()
        assert result["events"] == repeats * len(events)
        seconds = time.monotonic() - min(run.came_s.values())
        yield Figure(name, result["events"] / seconds / 1e6, "M events/s")


def _account(name: str, sent: int, result: dict[str, Any], memory_mb: Any) -> Iterator[Figure]:
    answered = result[name]
    yield Figure(f"long run: {name} sent", sent, name)
    yield Figure(f"long run: {name} answered", answered, name)
    yield Figure(f"long run: {name} counted as lost", result["lost"], name)
    yield Figure(f"long run: {name} not accounted for", sent - answered - result["lost"], name)
    yield Figure(f"long run of {name}: opened again", result["reopened"], "times")
    for when, mb in ("first", memory_mb[0]), ("largest", max(memory_mb)), ("last", memory_mb[-1]):
        yield Figure(f"long run of {name}: memory after a stretch, the {when}", mb, "MB")


def long_event_run() -> Iterator[Figure]:
    """Eleven stretches of 9 M events at 5 M a second, each from a restarted camera.

    Before the sixth come 60 M more, whose clock runs at ten times the engine's rate. Loopback
    can't carry that, so they are sent as fast as it can.
    """
    events, size = _real_events(10**7), 10_000
    rate = tectum.events.write_run(_paper_model(), events)["events_per_s"]
    events["t_us"] = np.append(np.arange(9 * 10**6) // 5, np.arange(10**6) * 1e5 // rate)
    steady, burst = range(900), [*range(900, 1000)] * 60
    memory_mb, sent = [], 0
    with DvCamera(SENSOR, np.split(events, len(events) // size)) as camera:
        run = _Command("events", "run", _paper_model(), camera.url, key="t_us")
        for stretch in range(_CUTS + 1):
            if stretch:
                camera.cut()
                time.sleep(0.3)
            if stretch == _CUTS // 2:
                sent += size * len(camera.play(burst, size / (10 * rate)))
            sent += size * len(camera.play(steady, size / 5e6))
            run.settle()
            memory_mb.append(run.memory_mb())
        yield from _account("events", sent, run.finish(by_signal=True), memory_mb)


def long_frame_run(stretch_frames: int = 1700) -> Iterator[Figure]:
    """Eleven stretches at half the model's rate. After the sixth, 3,000 frames at ten times it."""
    model, highway = _video_model("fixed"), partial(_clip, "highway", (320, 240))
    rate = tectum.video.write_run(model, highway(300), viewing=Viewing(look_ahead_s=0))["fps"]
    yield Figure("long run: the model's own rate", rate, "fps")
    fps = round(rate / 2)
    steady, burst = encoded(highway(stretch_frames), fps), encoded(highway(3000), round(10 * rate))
    memory_mb, sent = [], 0
    with StreamCamera() as camera:
        run = _Command("video", "run", model, camera.url, key="frame")
        for stretch in range(_CUTS + 1):
            camera.cut(abruptly=bool(stretch % 2))
            camera.connect()
            sent_s = play(steady, 1 / fps, camera.send)
            sent += len(steady)
            if stretch == _CUTS // 2:
                sent_s = play(burst, 0.1 / rate, camera.send)
                run.settle()
                late_s = [at - sent_s[n - sent] for n, at in run.came_s.items() if n >= sent]
                yield Figure("long run: longest delay in the burst of frames", max(late_s), "s")
                sent += len(burst)
            run.settle()
            memory_mb.append(run.memory_mb())
        camera.cut()
        run.settle()
        yield from _account("frames", sent, run.finish(by_signal=True), memory_mb)


def look_ahead(tests: tuple[str, ...] = ("fixed/test", "moving/test/cyclist")) -> Iterator[Figure]:
    """What it costs to wait for no later frames."""
    for test in tests:
        model, clips = _video_model(test.partition("/")[0]), data_folder() / "video" / test
        for name, seconds in ("as a file", None), ("live", 0):
            scores = tectum.video.evaluate(model, clips, viewing=Viewing(look_ahead_s=seconds))
            for key in "nmotda", "pd", "fppi":
                yield Figure(f"{test}, {name}: {key}", scores.figures()[key], "")
