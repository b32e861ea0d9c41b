"""Bags as `rosbags` writes them, which shares no code with Tectum's reading of event arrays."""

import sys

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from tectum.errors import TectumError
from tectum.events.data.dataset import open_dataset
from tectum.events.recording import open_recording
from tectum.video.data.frames import open_frames

DEFINITIONS = {
    "dvs_msgs/msg/Event": "uint16 x\nuint16 y\nbuiltin_interfaces/Time ts\nbool polarity",
    "dvs_msgs/msg/EventArray": "std_msgs/Header header\nuint32 height\nuint32 width\n"
    "Event[] events",
    "event_camera_msgs/msg/EventPacket": "std_msgs/Header header\nuint32 height\nuint32 width\n"
    "uint64 seq\nuint64 time_base\nstring encoding\nbool is_bigendian\nuint8[] events",
}
ROWS = [(1_700_000_000_000_000 + 7 * n, n, 2 * n, n % 2) for n in range(6)]
KINDS = ["ros1", "SQLITE3", "MCAP"]


class Bag:
    def __init__(self, folder, kind, frame_id="cam"):
        self.kind, self.path = kind, folder / ("a.bag" if kind == "ros1" else "a")
        self.store = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.ROS2_HUMBLE)
        for name, text in DEFINITIONS.items():
            self.store.register(get_types_from_msg(text, name))
        self.header = self.make(
            "std_msgs/msg/Header", *[0] * (kind == "ros1"), self.time(0), frame_id
        )

    def make(self, name, *fields):
        return self.store.types[name](*fields)

    def time(self, t_us):
        return self.make("builtin_interfaces/msg/Time", t_us // 10**6, t_us % 10**6 * 1000)

    def write(self, name, *messages):
        if self.kind == "ros1":
            writer, serialise = rosbag1.Writer(self.path), self.store.serialize_ros1
        else:
            writer = rosbag2.Writer(
                self.path, version=9, storage_plugin=rosbag2.StoragePlugin[self.kind]
            )
            serialise = self.store.serialize_cdr
        with writer:
            connection = writer.add_connection("/camera", name, typestore=self.store)
            for at, fields in enumerate(messages):
                writer.write(
                    connection, at * 10**8, serialise(self.make(name, self.header, *fields), name)
                )
        return self.path

    def write_events(self):
        events = [self.make("dvs_msgs/msg/Event", x, y, self.time(t), p) for t, x, y, p in ROWS]
        parts = events[:1], [], events[1:]
        return self.write("dvs_msgs/msg/EventArray", *((12, 8, part) for part in parts))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("frame_id", ["", "cam", "left1"])
def test_arrays_of_events(tmp_path, kind, frame_id):
    recording = open_recording(Bag(tmp_path, kind, frame_id).write_events())
    assert (recording.sensor, recording.read().tolist()) == ((8, 12), ROWS)


@pytest.mark.parametrize("kind", KINDS)
def test_a_bag_is_one_recording_of_a_data_set(tmp_path, kind):
    for name in "xy":
        (tmp_path / name).mkdir()
        Bag(tmp_path / name, kind).write_events()
    dataset = open_dataset(tmp_path, "train")
    assert (dataset.classes, [len(each.read()) for each in dataset.recordings]) == (
        ("x", "y"),
        [6, 6],
    )


@pytest.mark.parametrize(
    ("encoding", "packets", "t_us"),
    [
        ("evt3", [np.array([0x8001, 0x6005, 0x0003], "<u2"), np.array([0x2802], "<u2")], 4101),
        ("mono", [np.array([5000, 1 << 31 | 3 << 16 | 2], "<u4")], 12),
        ("libcaer", [np.array([2 << 17 | 3 << 2 | 3, 5], "<u4")], 12),
    ],
)
def test_packets_of_events(tmp_path, encoding, packets, t_us):
    messages = ((12, 8, 0, 7000, encoding, False, words.view("u1")) for words in packets)
    path = Bag(tmp_path, "MCAP").write("event_camera_msgs/msg/EventPacket", *messages)
    assert open_recording(path).read().tolist() == [(t_us, 2, 3, 1)]


@pytest.mark.parametrize("kind", KINDS)
def test_pictures(tmp_path, kind):
    padded = np.array([[9, 8, 7, 1, 2, 3, 0, 0]] * 2, "u1").ravel()
    path = Bag(tmp_path, kind).write("sensor_msgs/msg/Image", *[(2, 2, "rgb8", 0, 8, padded)] * 3)
    frames = open_frames(path)
    assert [frame.image[1].tolist() for frame in frames] == [[[7, 8, 9], [3, 2, 1]]] * 3
    assert frames.fps == pytest.approx(10)
    with pytest.raises(TectumError, match=r"no events.*/camera"):
        open_recording(path)


def test_a_cut_bag_and_a_missing_extra_are_named(tmp_path, monkeypatch):
    path = Bag(tmp_path, "ros1").write_events()
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(TectumError, match="reindex"):
        open_recording(path)
    monkeypatch.setitem(sys.modules, "rosbags.highlevel", None)
    with pytest.raises(TectumError, match=r"tectum\[ros\]"):
        open_recording(path)
