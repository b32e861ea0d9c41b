"""AEDAT 2.0, as jAER writes it for the DVS128 and the DAVIS cameras."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats.source import (
    MAX_HEADER_BYTES,
    OFF_SENSOR,
    Hints,
    Source,
    WrappingClock,
    records,
)
from tectum.events.stream import Sensor, make_events

_RECORD = np.dtype([("address", ">u4"), ("stamp", ">u4")])
_HEADER_LINE = re.compile(rb"#[^\x00-\x08\x0b\x0c\x0e-\x1f]*\n")
_DVS128 = Sensor(128, 128)
# A layout is not the file's if more than this share of the addresses make no sense in it.
_MOST_STRANGE = 0.125
_DVS128_NAMES = ("dvs128", "tmpdiff128")
# By a part of the camera's name, in lower case.
_CHIPS = {
    **dict.fromkeys(_DVS128_NAMES, _DVS128),
    "davis128": Sensor(128, 128),
    "davis208": Sensor(208, 192),
    "davis240": Sensor(240, 180),
    "sbret": Sensor(240, 180),
    "davis346": Sensor(346, 260),
    "davis640": Sensor(640, 480),
}


def chip_sensor(name: str) -> Sensor | None:
    return next((size for part, size in _CHIPS.items() if part in name.lower()), None)


def probe(path: Path, hints: Hints) -> Source:
    header = _header(path)
    offset = len(header)
    named = re.search(rb"^#\s*AEChip:[ \t]*(\S+)", header, re.MULTILINE)
    if named:
        chip = named[1].decode("latin-1").rpartition(".")[2]
        is_dvs128 = any(name in chip.lower() for name in _DVS128_NAMES)
        sensor = chip_sensor(chip)
        if not sensor:
            raise TectumError(
                f"{path} was recorded with the chip {chip!r:.60}, whose addresses Tectum can't "
                "decode. It reads the DVS128 and the DAVIS cameras. Export the events as text."
            )
    else:
        first = next(records(path, offset, _RECORD), np.zeros(0, _RECORD))
        is_dvs128, sensor = not (first["address"] >> 16).any(), None
    if is_dvs128:
        return Source("AEDAT 2.0", _DVS128, partial(_decode_dvs128, path, offset, bool(named)))
    return Source("AEDAT 2.0", sensor, partial(_decode_davis, path, offset, sensor))


def _header(path: Path) -> bytes:
    lines: list[bytes] = []
    with path.open("rb") as file:
        while _HEADER_LINE.fullmatch(line := file.readline(1 << 20)):
            lines.append(line)
            if line.lower().startswith(b"#end of ascii header"):
                return b"".join(lines)
            if file.tell() > MAX_HEADER_BYTES:
                raise TectumError(f"{path}: the header is over {MAX_HEADER_BYTES >> 20} MB long.")
    if not lines or (len(line) > _RECORD.itemsize and _HEADER_LINE.fullmatch(line + b"\n")):
        raise TectumError(
            f"{path} ends inside its header, on line {len(lines) + 1}. Copy it again."
        )
    header = b"".join(lines)
    # A record can start with "#" and hold a line feed. So a last line no longer than a record
    # belongs to the header only if whole records follow it.
    if len(lines[-1]) < _RECORD.itemsize and (path.stat().st_size - len(header)) % _RECORD.itemsize:
        return header[: -len(lines[-1])]
    return header


def _pixels(
    path: Path, offset: int, other_bits: int, is_strange: Callable[[np.ndarray], np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Times and addresses of the records in which none of `other_bits` is set.

    Any bits decode, so only too many addresses that are `is_strange` give another layout away.
    """
    clock, seen, strange = WrappingClock(path), 0, 0
    for block in records(path, offset, _RECORD):
        address, stamp = block["address"].astype(np.uint32), block["stamp"].astype(np.uint32)
        seen += int(np.count_nonzero(address < 1 << 31))  # The others are frames, or from an IMU.
        strange += int(np.count_nonzero(is_strange(address) & (address < 1 << 31)))
        if strange > _MOST_STRANGE * seen:
            raise TectumError(
                f"{path} has addresses that are neither a DVS128's nor a DAVIS's. They are noise, "
                "or in the layout of a simulator or of another camera. Check any --sensor, or "
                "export the events as text or HDF5."
            )
        if not (is_pixel := address & other_bits == 0).all():
            address, stamp = address[is_pixel], stamp[is_pixel]
        yield clock.extend(stamp), address


def _decode_dvs128(
    path: Path, offset: int, is_named: bool, sensor: Sensor | None
) -> Iterator[np.ndarray]:
    def is_strange(address: np.ndarray) -> np.ndarray:
        """A DVS128 sets bit 15 for a trigger. In another layout, that bit is part of a pixel's."""
        return address >> 16 != 0 if is_named else address > 1 << 15

    for t_us, address in _pixels(path, offset, 1 << 31 | 1 << 15, is_strange):
        y = np.where(address >> 16, OFF_SENSOR, 127 - (address >> 8 & 127))
        yield make_events(t_us, 127 - (address >> 1 & 127), y, ~address & 1)


def _decode_davis(
    path: Path, offset: int, chip: Sensor | None, sensor: Sensor | None
) -> Iterator[np.ndarray]:
    size = chip or sensor
    if size is None:
        raise TectumError(
            f"{path} has DAVIS addresses, which count from the far corner, and no AEChip line to "
            "give the size. Add --sensor, such as --sensor 240x180 or --sensor 346x260."
        )

    def is_strange(address: np.ndarray) -> np.ndarray:
        """A pixel event leaves the low ten bits, which are for a frame's grey level, at 0."""
        is_trigger = (address & 1 << 10 != 0) & (chip is not None or address >> 11 == 0)
        is_beyond = (address >> 12 & 1023 >= size.width) | (address >> 22 >= size.height)
        return ~is_trigger & ((address & 0x7FF != 0) | is_beyond & (chip is None))

    for t_us, address in _pixels(path, offset, 1 << 31 | 1 << 10, is_strange):
        # An address beyond the chip comes out above 64,000, and so off every sensor.
        x, y = size.width - 1 - (address >> 12 & 1023), size.height - 1 - (address >> 22)
        yield make_events(t_us, x, y, address >> 11 & 1)
