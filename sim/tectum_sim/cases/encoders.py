"""Event files in every format, written from the specifications, for benchmarks and tests.

Where faery can write a format it does, so that our decoders meet another author's reading of it.
"""

import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tectum.events.outputs.convert import write_events
from tectum.events.stream import Sensor, make_events

SENSOR = Sensor(240, 180)
DAT_HEADER = b"% Data file containing CD events.\n% Version 2\n\x0c\x08"
AEDAT3_HEADER = b"#!AER-DAT3.1\r\n#Format: RAW\r\n#Source 1: DAVIS240C\r\n#!END-HEADER\r\n"


def random_events(
    count: int, seed: int = 0, sensor: Sensor = SENSOR, max_step_us: int = 2
) -> np.ndarray:
    random = np.random.default_rng(seed)
    x, y, p = (random.integers(0, end, count) for end in (*sensor, 2))
    return make_events(np.cumsum(random.integers(0, max_step_us + 1, count)), x, y, p)


def _columns(events: np.ndarray) -> list[np.ndarray]:
    return [events[name].astype(np.int64) for name in ("t_us", "x", "y", "p")]


def _pairs(first: np.ndarray, second: np.ndarray, word: str) -> bytes:
    return np.stack([first, second], axis=1).astype(word).tobytes()


def nmnist(path: Path, events: np.ndarray) -> None:
    t, x, y, p = _columns(events)
    path.write_bytes(np.stack([x, y, p << 7 | t >> 16, t >> 8, t], axis=1).astype("u1").tobytes())


def davis(path: Path, events: np.ndarray) -> None:
    t, x, y, p = _columns(events)
    address = (SENSOR.height - 1 - y) << 22 | (SENSOR.width - 1 - x) << 12 | p << 11
    header = b"#!AER-DAT2.0\r\n# AEChip: eu.seebetter.ini.chips.davis.DAVIS240C\r\n"
    path.write_bytes(header + _pairs(address, t, ">u4"))


def dvs128(path: Path, events: np.ndarray) -> None:
    t, x, y, p = _columns(events)
    path.write_bytes(
        b"#!AER-DAT2.0\r\n" + _pairs((127 - y) << 8 | (127 - x) << 1 | 1 - p, t, ">u4")
    )


def aedat3(path: Path, events: np.ndarray, packet_events: int = 1000) -> None:
    t, x, y, p = _columns(events)
    starts = np.union1d(np.arange(0, len(t), packet_events), np.flatnonzero(np.diff(t >> 31)) + 1)
    with path.open("wb") as file:
        file.write(AEDAT3_HEADER)
        words = x << 17 | y << 2 | p << 1 | 1
        for times, part in zip(np.split(t, starts[1:]), np.split(words, starts[1:]), strict=True):
            file.write(struct.pack("<2h6i", 1, 1, 8, 4, times[0] >> 31, *[len(part)] * 3))
            file.write(_pairs(part, times & 0x7FFFFFFF, "<u4"))


def dat_records(events: np.ndarray) -> bytes:
    t, x, y, p = _columns(events)
    return _pairs(t, p << 28 | y << 14 | x, "<u4")


def dat(path: Path, events: np.ndarray) -> None:
    path.write_bytes(DAT_HEADER + dat_records(events))


def by_faery(path: Path, events: np.ndarray, packet_events: int = 4096, **options: Any) -> None:
    import faery

    array = np.zeros(len(events), faery.EVENTS_DTYPE)
    array["t"], array["x"], array["y"], array["on"] = _columns(events)
    packets = np.split(array, range(packet_events, len(array), packet_events))
    faery.file_encoder.events_to_file(packets, path, SENSOR, **{"zero_t0": False, **options})


def hdf5(path: Path, events: np.ndarray, **options: object) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        for name, field in zip("txyp", ("t_us", "x", "y", "p"), strict=True):
            file.create_dataset(f"events/{name}", data=events[field], **options)


def evt21(path: Path, events: np.ndarray, order: str = "little") -> None:
    """A time word before each event, whose mask has one bit."""
    t, x, y, p = (column.astype(np.uint64) for column in _columns(events))
    times = 8 << 60 | (t >> 6 & 0xFFFFFFF) << 32
    words = np.stack(
        [times, p << 60 | (t & 63) << 54 | (x >> 5) << 48 | y << 32 | 1 << (x & 31)], 1
    )
    words = words << 32 | words >> 32 if order == "legacy" else words
    header = (
        f"% format EVT21;height={SENSOR.height};width={SENSOR.width};endianness={order}\n% end\n"
    )
    path.write_bytes(header.encode() + words.astype("<u8").tobytes())


def npz(path: Path, events: np.ndarray) -> None:
    t, x, y, p = _columns(events)
    np.savez_compressed(path, t=t, x=x, y=y, p=p)


def seconds_text(path: Path, events: np.ndarray) -> None:
    rows = zip(*(column.tolist() for column in _columns(events)), strict=True)
    path.write_text("".join(f"{t // 10**6}.{t % 10**6:06}000 {x} {y} {p}\n" for t, x, y, p in rows))


def by_tectum(path: Path, events: np.ndarray) -> None:
    write_events(path, [events])


# By the name of the file to write. DVS128 files need events on a sensor of 128x128.
ENCODERS: dict[str, Callable[[Path, np.ndarray], None]] = {
    "nmnist.bin": nmnist,
    "davis.aedat": davis,
    "dvs128.aedat": dvs128,
    "version3.aedat": aedat3,
    "lz4.aedat4": by_faery,
    "zstd.aedat4": partial(by_faery, compression=("zstd", 1)),
    "events.dat": dat,
    "evt2.raw": partial(by_faery, version="evt2"),
    "evt21.raw": evt21,
    "legacy21.raw": partial(evt21, order="legacy"),
    "events.npz": npz,
    "evt3.raw": partial(by_faery, version="evt3"),
    "events.es": by_faery,
    "events.npy": by_tectum,
    "events.h5": hdf5,
    "events.csv": by_tectum,
    "seconds.txt": seconds_text,
}
