"""The corners of each binary format, from bytes written by hand."""

import struct

import faery
import h5py
import hdf5plugin
import numpy as np
import pytest

from tectum.errors import TectumError
from tectum.events.formats import source
from tectum.events.recording import open_recording
from tectum.events.stream import make_events
from tectum_sim.cases import encoders

DAVIS = b"#!AER-DAT2.0\r\n# AEChip: eu.seebetter.ini.chips.davis.DAVIS240C\r\n"
EVT3 = b"% evt 3.0\n% geometry 640x480\n"
EVT2 = b"% evt 2.0\n% geometry 640x480\n"
EVENTS = encoders.random_events(50)


def words(text, kind="<u2"):
    return np.array([int(word, 16) for word in text.split()], kind).tobytes()


@pytest.fixture
def opened(tmp_path):
    def write_and_open(name, content, **options):
        (tmp_path / name).write_bytes(content)
        return open_recording(tmp_path / name, **options)

    return write_and_open


@pytest.mark.parametrize(
    ("text", "expected", "dropped"),
    [
        ("8000 6FFF 0014 280A 8001 6000 280B", [(4095, 10, 20, 1), (4096, 11, 20, 1)], 0),
        ("8000 6005 0014 A001 E014 F000 F000 7000 280A", [(5, 10, 20, 1)], 0),
        # A repeated upper time keeps the lower one, and a new one clears it.
        ("8001 6005 0014 8001 200A 8002 200A", [(4101, 10, 20, 0), (8192, 10, 20, 0)], 0),
        ("8FFF 6FFF 0001 2001 8000 2002", [(2**24 - 1, 1, 1, 0), (2**24, 2, 1, 0)], 0),
        # A step back is no wrap.
        ("8005 0001 2001 8004 2001", [(5 << 12, 1, 1, 0), (4 << 12, 1, 1, 0)], 0),
        ("8000 0002 3864 4801 4002 5F81", [(0, x, 2, 1) for x in (100, 111, 113, 124, 131)], 0),
        # Beyond the edge: in a vector, alone, and a whole row.
        ("8000 0002 327F 4003 2280 01E0 2001", [(0, 639, 2, 0)], 3),
        # Before the time, the row or a vector's base is known.
        ("0001 2001 8000 2002", [(0, 2, 1, 0)], 1),
        ("8000 2001 0001 4001 2002", [(0, 2, 1, 0)], 2),
    ],
)
def test_evt3_words(opened, monkeypatch, text, expected, dropped):
    for size in range(1, 10):
        monkeypatch.setattr(source, "BLOCK_RECORDS", size)
        recording = opened("a.raw", EVT3 + words(text))
        assert (recording.read().tolist(), recording.dropped) == (expected, dropped)


def test_evt2_wraps_skips_triggers_and_drops_what_is_off_the_sensor(opened):
    text = "8FFFFFFF 11405014 A0000101 E0000000 F0000000 80000000 00140001 00005014"
    recording = opened("a.raw", EVT2 + words(text, "<u4"))
    assert recording.read().tolist() == [(2**34 - 59, 10, 20, 1), (2**34, 10, 20, 0)]
    assert recording.dropped == 1


@pytest.mark.parametrize(
    ("header", "sensor"),
    [
        (b"% evt 3.0\n", None),
        (b"% evt 3.0\n% plugin_name hal_plugin_gen31_fx3\n", (640, 480)),
        (b"% evt 3.0\r\n% plugin_name hal_plugin_imx636_evk4\r\n", (1280, 720)),
        (b"% format EVT3;height=320;width=300\n% plugin_name gen41\n% end\n", (300, 320)),
    ],
)
def test_prophesee_sensor_is_only_what_the_header_says(opened, header, sensor):
    recording = opened("a.raw", header + words("8000 0001 2001"))
    assert (recording.sensor, len(recording.read())) == (sensor, 1)


@pytest.mark.parametrize("name", ["evt2.raw", "evt3.raw"])
def test_raw_data_tells_its_encoding_and_exposes_a_wrong_header(tmp_path, opened, name):
    events = encoders.random_events(500, max_step_us=50)
    encoders.ENCODERS[name](tmp_path / name, events)
    lines = (tmp_path / name).read_bytes()
    while lines.startswith(b"% "):
        lines = lines.partition(b"\n")[2]
    assert (opened("old.raw", b"% Date 2019\n" + lines).read() == events).all()
    with pytest.raises(TectumError, match="is not EVT"):
        opened("wrong.raw", (EVT3 if name == "evt2.raw" else EVT2) + lines)


@pytest.mark.parametrize("name", ["a.raw", "a.dat"])
def test_time_origin_in_a_header_by_faery(tmp_path, name):
    events = EVENTS.copy()
    events["t_us"] += 10**15
    encoders.by_faery(tmp_path / name, events, zero_t0=True)
    assert (open_recording(tmp_path / name).read() == events).all()


def test_davis_frame_and_imu_words_are_no_events(opened):
    recording = opened(
        "a.aedat", DAVIS + words("0500A800 1 8500A5FF 2 80000C00 3 0500AC00 4", ">u4")
    )
    assert (recording.read().tolist(), recording.dropped) == ([(1, 229, 159, 1)], 0)


def test_davis_address_beyond_the_chip_is_dropped_even_on_a_larger_sensor(opened):
    content = DAVIS + words("000F0000 1 2D000000 2 00000000 3", ">u4")
    recording = opened("a.aedat", content, sensor="640x480")
    assert (recording.read().tolist(), recording.dropped) == ([(3, 239, 179, 0)], 2)


@pytest.mark.parametrize("address", ["23000800", "230A0800", "23010800", "230D0800"])
@pytest.mark.parametrize("stamp", ["00000001", "4142430A"])
@pytest.mark.parametrize("end", [b"", b"#End Of ASCII Header\r\n"])
def test_aedat2_record_may_start_with_a_hash(opened, address, stamp, end):
    events = opened("a.aedat", DAVIS + end + words(f"{address} {stamp} " * 3, ">u4")).read()
    assert events.tolist() == [(int(stamp, 16), 239 - int(address[2:5], 16), 39, 1)] * 3


def test_davis_without_a_chip_line_needs_the_sensor(opened):
    content = b"#!AER-DAT2.0\r\n" + words("0500A800 1", ">u4")
    with pytest.raises(TectumError, match="--sensor"):
        opened("a.aedat", content).read()
    assert opened("a.aedat", content, sensor="346x260").read().tolist() == [(1, 335, 239, 1)]


def test_dvs128_sync_words_are_no_events(opened):
    events = opened("a.aedat", b"#!AER-DAT2.0\r\n" + words("8000 1 0102 2", ">u4")).read()
    assert events.tolist() == [(2, 126, 126, 1)]


@pytest.mark.parametrize("name", ["davis.aedat", "events.dat"])
def test_late_event_from_before_a_wrap(tmp_path, name):
    events = make_events(2**32 + np.array([-5, 3, -1, 4]), 1, 1, 1)
    encoders.ENCODERS[name](tmp_path / name, events)
    assert (open_recording(tmp_path / name).read() == events).all()


def test_nmnist_overflow_records_add_time(opened, monkeypatch):
    content = bytes([1, 2, 0x80, 0, 5, 0, 240, 0, 0, 0, 3, 4, 0, 0, 6, 3, 4, 0, 0, 7])
    for size in range(1, 5):
        monkeypatch.setattr(source, "BLOCK_RECORDS", size)
        events = opened("a.bin", content).read()
        assert events.tolist() == [(5, 1, 2, 1), (8198, 3, 4, 0), (8199, 3, 4, 0)]


def test_aedat3_skips_other_packets_invalid_events_and_spare_capacity(opened):
    imu = struct.pack("<2h6i", 3, 1, 36, 4, 0, 1, 1, 1) + b"\xff" * 36
    pixels = struct.pack("<2h6i", 1, 1, 8, 4, 1, 3, 2, 1) + words("140053 7 140052 8 1 9", "<u4")
    recording = opened("a.aedat", encoders.AEDAT3_HEADER + imu + pixels)
    assert (recording.sensor, recording.read().tolist()) == ((240, 180), [(2**31 + 7, 10, 20, 1)])


def test_aedat4_event_off_the_sensor_is_dropped(tmp_path, opened):
    encoders.by_faery(tmp_path / "a.aedat4", make_events([5, 6], 77, 99, 1), compression=None)
    content = (tmp_path / "a.aedat4").read_bytes()
    recording = opened("b.aedat4", content.replace(words("4D 63"), words("4D 80F6"), 1))
    assert (recording.read().tolist(), recording.dropped) == ([(6, 77, 99, 1)], 1)


def test_atis_event_stream_agrees_with_faery(tmp_path, opened):
    body = bytes.fromhex("16 0100 0200  ff  05 0100 0200  fc fd  08 0300 0400")
    events = opened("a.es", b"Event Stream\2\0\0\2" + words("130 F0") + body).read()
    theirs = faery.events_stream_from_file(tmp_path / "a.es").to_array()
    assert events.tolist() == theirs.tolist() == [(5, 1, 237, 1), (260, 3, 235, 0)]


@pytest.mark.parametrize(
    "arrange",
    [np.ascontiguousarray, np.asfortranarray, np.transpose, lambda rows: rows.astype(">i4")],
)
def test_npy_of_plain_rows(tmp_path, arrange):
    np.save(tmp_path / "a.npy", arrange(np.array(EVENTS.tolist())))
    assert (open_recording(tmp_path / "a.npy").read() == EVENTS).all()


def test_npy_of_pickles_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"t": 1}]))
    with pytest.raises(TectumError, match="pickled"):
        open_recording(tmp_path / "a.npy")


def test_hdf5_as_dsec_has_it(tmp_path):
    encoders.hdf5(tmp_path / "a.h5", EVENTS, **hdf5plugin.Blosc(cname="zstd"))
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file["t_offset"], file["ms_to_idx"] = 49_599_300_523, np.arange(3)
    events = open_recording(tmp_path / "a.h5").read()
    events["t_us"] -= 49_599_300_523
    assert (events == EVENTS).all()


def test_hdf5_with_one_array_of_events(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["davis/left/events"] = [[10, 20, 1.5, -1], [11, 21, 1.500001, 1]]
        file.attrs.update(width=346, height=260)
    recording = open_recording(tmp_path / "a.h5", columns="xytp")
    assert recording.sensor == (346, 260)
    assert recording.read().tolist() == [(1_500_000, 10, 20, 0), (1_500_001, 11, 21, 1)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": (10**12,), "dtype": "i8", "chunks": (1000,)}, "never written"),
        ({"shape": (10**9,), "dtype": "i8"}, "never written"),
        ({"data": [b"a"]}, "one number an event"),
    ],
)
def test_hdf5_that_holds_no_events_is_refused(tmp_path, options, message):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in "txyp":
            file.create_dataset(name, **options)
    with pytest.raises(TectumError, match=message):
        open_recording(tmp_path / "a.h5")


NOISE = np.random.default_rng(0).bytes(4000)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.aedat", b"", "is empty"),
        ("a.aedat", DAVIS, "holds no events"),
        ("a.aedat", DAVIS[:40], "inside its header"),
        ("a.aedat", DAVIS + NOISE, "noise"),
        ("a.aedat", b"#!AER-DAT1.0\r\n\0\0", "AEDAT 1.0"),
        ("a.aedat", b"#!AER-DAT3.0\r\n\0\0", "AEDAT 3.0"),
        ("a.aedat", b"#!AER-DAT2.0\r\n# AEChip: a.CochleaAMS1c\r\n", "CochleaAMS1c"),
        ("a.aedat", encoders.AEDAT3_HEADER.replace(b"RAW", b"SerializedTS"), "SerializedTS"),
        ("a.aedat", encoders.AEDAT3_HEADER + NOISE, "damaged at byte 64"),
        ("a.raw", b"% evt 4.0\n\0\0", "EVT4"),
        ("a.raw", b"% format EVT21;height=320;width=320\n" + NOISE, "not the EVT2.1"),
        ("a.raw", b"% evt 3.0\n% endianness big\n\0\0", "big-endian"),
        ("a.raw", b"% evt 3.0\n% geometry 999999x999999\n\0\0", "1 to 4096"),
        ("a.raw", EVT3 + NOISE, "is not EVT3"),
        ("a.dat", b"% Version 2\n\x0e\x08" + bytes(8), "type 14"),
        ("a.dat", b"% Version 1\n\x00\x08" + bytes(8), "version 1"),
        ("a.dat", b"% Width 60000\n% Height 9\n\x00\x08", "1 to 4096"),
        ("a.es", b"Event Stream\2\0\0\1\xff\xff\xff\xff", "1 to 4096"),
        ("a.es", b"Event Stream\2\0\0\4\1\0\1\0", "colour"),
        ("a.bin", bytes(500), "not an N-MNIST"),
        ("a.bin", b"t,x,y,p\n" + b"1,2,3,1\n" * 9, "is text"),
        ("a.bin", b"\x89PNG" + NOISE, "a picture"),
        ("a.bag", b"#ROSBAG V2.0\n" + NOISE, "ROS bag"),
        *(
            (f"noise{suffix}", NOISE, "noise")
            for suffix in (".aedat", ".aedat4", ".bin", ".dat", ".es", ".h5", ".npy", ".txt", "")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_file_is_refused_by_name(opened, name, content, message):
    with pytest.raises(TectumError, match=message) as caught:
        opened(name, content).read()
    assert name in str(caught.value)


@pytest.mark.parametrize(("x_shift", "y_shift"), [(1, 11), (1, 9), (16, 1)])
def test_aedat_2_in_another_layout_is_refused(tmp_path, x_shift, y_shift):
    x, y = np.random.default_rng(0).integers(0, 120, (2, 50))
    rows = np.column_stack([x << x_shift | y << y_shift | 1, np.arange(50)]).astype(">u4")
    (tmp_path / "a.aedat").write_bytes(b"#!AER-DAT2.0\r\n" + rows.tobytes())
    with pytest.raises(TectumError, match="layout"):
        open_recording(tmp_path / "a.aedat", sensor="640x480").read()


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_hdf5_that_this_process_has_open_is_read_and_left_open(tmp_path, mode):
    with h5py.File(tmp_path / "e.h5", "w") as file:
        file.update({"t": [1, 2], "x": [4, 5], "y": [7, 8], "p": [0, 1]})
    with h5py.File(tmp_path / "e.h5", mode) as file:
        assert open_recording(tmp_path / "e.h5").read().tolist() == [(1, 4, 7, 0), (2, 5, 8, 1)]
        assert file["t"][1] == 2
