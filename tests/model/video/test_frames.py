import os
import threading
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from tectum.errors import TectumError
from tectum.files.video_writer import write_video
from tectum.video.data.frames import open_frames, read_image

# Red in the top-left corner.
PICTURE = np.zeros((32, 48, 3), np.uint8)
PICTURE[:16, :16, 2] = 255


def film(path, times_ms, rotation=0, **options):
    """Frame n has a brightness of 5 n outside the red corner."""
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream("libx264", width=48, height=32, options={"crf": "10"})
        stream.cctx.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, t_ms in enumerate(times_ms):
            image = np.where(PICTURE.any(axis=2, keepdims=True), PICTURE, 5 * index)
            frame = av.VideoFrame.from_ndarray(image.astype(np.uint8), format="bgr24")
            frame.pts, frame.time_base = t_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_rate_gives_each_frame_once_in_order(tmp_path, capsys, name):
    times_ms = [0, 40, 80, 500, 510, 2000]
    frames = list(open_frames(film(tmp_path / name, times_ms)))
    assert [round(frame.t_s * 1000) for frame in frames] == times_ms
    assert [round(frame.image[-1, -1, 1] / 5) for frame in frames] == list(range(6))
    assert not capsys.readouterr().err


@pytest.mark.parametrize("quarters", [0, 1, 2, 3])
def test_rotation_tag_is_honoured(tmp_path, quarters):
    (frame,) = open_frames(film(tmp_path / "a.mp4", [0], rotation=90 * quarters))
    assert ((frame.image[..., 2] > 128) == (np.rot90(PICTURE, quarters)[..., 2] > 128)).all()


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_cut_video_gives_its_whole_frames_and_says_so(tmp_path, capsys, name, options):
    path = film(tmp_path / name, range(0, 20_000, 400), **options)
    path.write_bytes(path.read_bytes()[:-400])
    assert 0 < len(list(open_frames(path))) < 50
    assert "cut short" in capsys.readouterr().err


def test_mutated_video_ends_in_frames_or_a_clear_error(tmp_path):
    content = np.fromfile(film(tmp_path / "a.mp4", range(0, 200, 40)), np.uint8)
    random = np.random.default_rng(3)
    for _ in range(100):
        mutated = content.copy()
        mutated[random.integers(len(content), size=4)] = random.integers(256, size=4)
        mutated.tofile(tmp_path / "b.mp4")
        try:
            assert {frame.image.shape[2] for frame in open_frames(tmp_path / "b.mp4")} == {3}
        except TectumError as error:
            assert "b.mp4" in str(error)


def test_live_source_is_read_once_as_it_comes(tmp_path):
    content = film(tmp_path / "a.ts", range(0, 200, 40)).read_bytes()
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[content], daemon=True).start()
    frames = open_frames(tmp_path / "pipe")
    assert (frames.kind, len(list(frames))) == ("camera", 5)


@pytest.mark.parametrize("name", ["a.mp4", "a.txt", "a.png", "a.jpg"])
@pytest.mark.parametrize("content", [b"", b"frame,x,y\n" * 200])
def test_file_that_is_no_video_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TectumError, match=name):
        next(iter(open_frames(tmp_path / name))).image.copy()


def test_folder_is_in_natural_order_without_strays(tmp_path):
    for name in ("f10.png", "f9.PNG", "F11.png"):
        cv2.imwrite(tmp_path / name, PICTURE)
    for name in (".DS_Store", "._f9.png", "Thumbs.db"):
        (tmp_path / name).write_text("stray")
    assert [frame.name for frame in open_frames(tmp_path)] == ["f9.PNG", "f10.png", "F11.png"]


def test_grey_deep_and_alpha_pictures(tmp_path):
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16)
    colour = np.dstack([grey, grey.T, 255 - grey])
    for saved, expected in [
        (grey, np.dstack([grey] * 3)),
        (grey.astype(np.uint16) * 257, np.dstack([grey] * 3)),
        (colour.astype(np.uint16) * 257, colour),
        (np.dstack([colour, grey * 0 + 255]), colour),
    ]:
        for name in ("a.png", "a.tif"):
            cv2.imwrite(tmp_path / name, saved)
            assert (read_image(tmp_path / name) == expected).all()


def test_photo_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(PICTURE[..., ::-1]).save(tmp_path / "a.jpg", exif=exif)
    image = read_image(tmp_path / "a.jpg")
    assert image.shape == (48, 32, 3) and image[4, -4, 2] > 200


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_cut_picture_is_refused(tmp_path, name):
    cv2.imwrite(tmp_path / name, np.random.default_rng(0).integers(0, 256, (99, 99), np.uint8))
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:3000])
    with pytest.raises(TectumError, match="cut short"):
        read_image(tmp_path / name)


def test_huge_picture_is_refused_by_its_header(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 30000 30000 255\n")
    with pytest.raises(TectumError, match="over the limit"):
        read_image(tmp_path / "a.pgm")


def test_written_video_keeps_colour_and_takes_any_size(tmp_path):
    with write_video(tmp_path / "a.mp4", 12.5) as write:
        write(PICTURE[:31, :47])
        write(np.full((100, 50, 3), 200, np.uint8))
    frames = open_frames(tmp_path / "a.mp4")
    first, second = (frame.image.astype(int) for frame in frames)
    assert (frames.fps, first.shape) == (12.5, (32, 48, 3))
    assert np.abs(first[4, 4] - [0, 0, 255]).max() < 8
    assert second[4, 4, 0] > 180 > 20 > second[4, 40, 0]


def test_interrupted_video_leaves_the_old_one(tmp_path):
    (tmp_path / "a.mp4").write_text("old")
    with pytest.raises(KeyboardInterrupt), write_video(tmp_path / "a.mp4", 30) as write:
        write(PICTURE)
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_whole_file_with_empty_slots_or_a_late_start_is_not_called_cut(tmp_path, capsys):
    with av.open(tmp_path / "slots.avi", "w") as file:
        stream = file.add_stream("mpeg4", rate=25, width=48, height=32)
        for index in range(12):
            frame = av.VideoFrame.from_ndarray(PICTURE, "bgr24")
            frame.pts = index + 9 * (index > 5)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    film(tmp_path / "late.mkv", range(60_000, 60_480, 40))
    assert [open_frames(tmp_path / name).length() for name in ("slots.avi", "late.mkv")] == [12, 12]
    assert not capsys.readouterr().err
    whole = (tmp_path / "slots.avi").read_bytes()
    (tmp_path / "cut.avi").write_bytes(
        whole[: whole.rindex(b"00dc", 0, whole.rindex(b"idx1")) - 40]
    )
    assert open_frames(tmp_path / "cut.avi").length() < 12
    assert "cut short" in capsys.readouterr().err
