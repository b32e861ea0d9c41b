"""The `% keyword value` header of Prophesee's RAW and DAT files."""

import re
from pathlib import Path
from typing import NamedTuple

from tectum.errors import TectumError
from tectum.events.formats.source import MAX_HEADER_BYTES, checked_sensor
from tectum.events.stream import Sensor

# Event data may start with "%" too, but not with a whole line of text.
_LINE = re.compile(rb"% ([^\x00-\x08\x0b\x0c\x0e-\x1f]*)\n")
# By a part of `plugin_name`.
_PLUGINS = {
    "genx320": Sensor(320, 320),
    "gen1": Sensor(304, 240),
    "gen3": Sensor(640, 480),
    "gen4": Sensor(1280, 720),
    "imx636": Sensor(1280, 720),
    "imx646": Sensor(1280, 720),
}


class Header(NamedTuple):
    """`fields` has lower-case keywords, `size` is in bytes, and `t0_us` adds to every time."""

    fields: dict[str, str]
    size: int
    sensor: Sensor | None
    t0_us: int


def read_header(path: Path) -> Header:
    fields, size = {}, 0
    with path.open("rb") as file:
        while "end" not in fields and (line := _LINE.fullmatch(file.readline(1 << 16))):
            keyword, _, value = line[1].decode("latin-1").strip().partition(" ")
            fields[keyword.lower()] = value.strip()
            size += len(line[0])
            if size > MAX_HEADER_BYTES:
                raise TectumError(f"{path}: the header is over {MAX_HEADER_BYTES >> 20} MB long.")
    t0_us = fields.get("t0", "0")  # faery writes times from 0, and their origin here.
    if not re.fullmatch("[0-9]{1,18}", t0_us):
        raise TectumError(f"{path}: the header's t0, {t0_us!r:.40}, is no time. Copy it again.")
    if order := re.search(r";endianness=(\w+)", fields.get("format", "")):
        fields["endianness"] = order[1]
    return Header(fields, size, _sensor(path, fields), int(t0_us))


def _sensor(path: Path, fields: dict[str, str]) -> Sensor | None:
    # "% format EVT3;height=720;width=1280" in RAW files, "% Width 640" in DAT files.
    stated = fields | dict(re.findall(r";(\w+)=([^;]*)", fields.get("format", "")))
    if "width" in stated and "height" in stated:
        return checked_sensor(stated["width"], stated["height"], f"The header of {path}")
    if "geometry" in fields:
        width, _, height = fields["geometry"].partition("x")
        return checked_sensor(width, height, f"The header of {path}")
    plugin = fields.get("plugin_name", "").lower()
    return next((sensor for name, sensor in _PLUGINS.items() if name in plugin), None)
