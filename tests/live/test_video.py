import math
import os
import socket
import threading

import pytest

import tectum
from tectum.files.video_writer import write_video
from tectum.live import Live
from tectum.video.data.frames import open_frames
from tectum.video.settings import Viewing
from tectum_sim.cases.cameras import StreamCamera, encoded, play, wait_until


def frames_of(run):
    return sorted({row["frame"] for row in run.rows})


def test_a_pipe_waits_for_no_later_frames_and_gives_python_s_rows(
    start, video_model, images, tmp_path
):
    parts, run = encoded(images, 10), start("video", "run", video_model, "-", "-o", "-")
    run.send(b"".join(parts[:10]))
    for number in range(10, 20):  # MPEG-TS ends a frame with the start of the next.
        run.send(parts[number])
        wait_until(lambda: number - 1 in frames_of(run))  # noqa: B023
    result = run.finish()
    assert (result["received"], result["frames"], result["lost"]) == (20, 20, 0)
    (tmp_path / "same.ts").write_bytes(b"".join(parts))
    model, at_once = tectum.load(video_model), Viewing(look_ahead_s=0)
    assert run.rows == list(model.run(tmp_path / "same.ts", viewing=at_once))
    assert run.rows != list(model.run(tmp_path / "same.ts"))


@pytest.mark.parametrize(("seconds", "ahead"), [(0, 0), (0.4, 4), (None, 7)])
def test_it_looks_ahead_as_far_as_it_is_asked_to(video_model, images, seconds, ahead):
    left = iter(images)
    rows = tectum.video.run(video_model, left, fps=10, viewing=Viewing(look_ahead_s=seconds))
    frame = next(row["frame"] for row in rows if row["frame"] >= 3)
    assert len(images) - len(list(left)) == frame + 1 + ahead


def test_a_stream_is_opened_again_and_its_frames_count_on(start, video_model, images, tmp_path):
    stream, film = b"".join(encoded(images, 2)), tmp_path / "out.mp4"
    with StreamCamera() as camera:
        run = start("video", "run", video_model, camera.url, "-o", "-", "--video", film)
        for done, abruptly in enumerate([False, True, False], 1):
            camera.send(stream)
            wait_until(lambda: 20 * done - 2 in frames_of(run))  # noqa: B023
            camera.cut(abruptly=abruptly)
        wait_until(lambda: 59 in frames_of(run))
        result = run.finish(by_signal=True)
    assert (result["frames"], result["lost"], result["reopened"]) == (60, 0, 2)
    assert (open_frames(film).fps, open_frames(film).length()) == (2, 60)


def test_a_camera_that_outruns_its_reader_skips_frames_and_keeps_their_numbers(video_model, images):
    parts = encoded(images * 10, 1000)
    with StreamCamera() as camera:
        threading.Thread(target=camera.send, args=[b"".join(parts)], daemon=True).start()
        going = tectum.video.running.VideoRun(video_model, camera.url, limit=199)
        rows = going.rows()
        first = next(rows)
        wait_until(lambda: going.feed.received == 199)
        numbers = sorted({row["frame"] for row in [first, *rows]})
    result = going.summary()
    assert numbers[-1] == 198 and len(numbers) <= result["frames"] == 199 - result["lost"] < 20


@pytest.mark.parametrize("format", ["mpegts", "h264", "mjpeg", "mpjpeg"])
def test_a_stream_s_own_rate_is_used(images, format):
    """JPEG pictures state none, so theirs is measured."""
    parts, is_stated = encoded(images[:8], 5, format), "jpeg" not in format
    with StreamCamera() as camera:

        def serve():
            camera.connect()
            play(parts, 0 if is_stated else 0.2, camera.send)
            camera.cut()

        (server := threading.Thread(target=serve)).start()
        frames = list(open_frames(camera.url))
        server.join()
    assert len(frames) == 8 and frames[0].fps == pytest.approx(5, 0 if is_stated else 0.9)


def test_a_stream_s_clock_is_followed_after_a_reset(images, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    content = b"".join(encoded(images, 5) + encoded(images, 50))
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    times_s = [frame.t_s for frame in open_frames(pipe)]
    assert times_s == sorted(times_s) and times_s[39] - times_s[29] == pytest.approx(0.2)


def test_a_camera_that_never_opens_is_named(video_model):
    with socket.socket() as closed, pytest.raises(tectum.TectumError, match="can't be opened"):
        closed.bind(("127.0.0.1", 0))
        list(tectum.video.run(video_model, f"tcp://127.0.0.1:{closed.getsockname()[1]}"))


def test_mavlink_points_at_the_surest_object_of_the_target(video_model, images, autopilot):
    (address, next_message), (height, width, _) = autopilot, images[0].shape
    rows = list(tectum.video.run(video_model, images, fps=20))
    target = rows[-1]["label"]
    live = Live(mavlink=address, target=target, fov=90)
    assert list(tectum.video.run(video_model, images, fps=20, live=live)) == rows
    message = next_message()
    own = [r for r in rows if (r["frame"], r["label"]) == (message.time_usec // 50_000, target)]
    best = max(own, key=lambda row: row["score"])
    offsets = best["x"] + (best["w"] - width) / 2, best["y"] + (best["h"] - height) / 2
    angles = [math.atan(offset / (width / 2)) for offset in offsets]
    assert [message.angle_x, message.angle_y] == pytest.approx(angles, abs=0.002)


def test_a_video_keeps_its_time_where_frames_are_missing(images, tmp_path):
    with write_video(tmp_path / "out.mp4", 10, live=True) as write:
        for number in 0, 1, 7, 8:
            write(images[number], number)
    times_s = [frame.t_s for frame in open_frames(tmp_path / "out.mp4")]
    assert times_s == pytest.approx([0, 0.1, 0.7, 0.8])
