"""From a TOML file to a board. docs/boards.md lists its keys."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tectum.boards.board import Board
from tectum.boards.families import Family, Link
from tectum.boards.own import parts
from tectum.boards.own.keys import Keys
from tectum.boards.own.wiring import pins_of_link, read_pins
from tectum.boards.pll import can_make
from tectum.errors import TectumError
from tectum.files.text import read_text
from tectum.hardware.resources import Resources

_KEYS = ("name", "platform", "family", "part", "clock_mhz", "oscillator_mhz", "budget", "pins")
_CLOCKS_MHZ = 25, 400
_USUAL_MHZ, _ETHERNET_MHZ = 100, 125
_LARGEST = 10**7
# Of the budget's logic, so that routing meets the clock. No ECP5 system fills more LUTs than these.
_ROOMY_SHARE, _ROOMY_ECP5_LUTS = 0.7, 23_400


def read_board(path: Path) -> Board:
    try:
        return board_of({"name": path.stem} | tomllib.loads(read_text(path)))
    except (OSError, tomllib.TOMLDecodeError, TectumError) as error:
        raise TectumError(f"The board file {path}: {error}") from error


def board_of(table: Mapping[str, Any]) -> Board:
    """A `platform` gives what the other keys leave out."""
    given, usual, connectors = Keys(table, _KEYS), {}, {}
    if "platform" in table:
        # It brings Amaranth.
        from tectum.boards.own.platforms import connector_pins, find_platform, platform_table

        platform = find_platform(given.get("platform", str))
        usual, connectors = platform_table(platform), connector_pins(platform)
    keys = Keys(usual | dict(table), _KEYS)
    part, family = _part_and_family(keys)
    link = _link(keys, family, part, usual.get("pins", {}))
    pinout, oscillator_mhz = {}, None
    if link.kind != "core":
        known = {
            key: x for key, x in usual.get("pins", {}).items() if key in pins_of_link(link.kind)
        }
        pins = known | given.get("pins", dict, {})
        pinout = dict(read_pins(pins, link.kind, family.name != "ecp5", connectors))
    if link.kind in ("serial", "udp"):
        oscillator_mhz = keys.number("oscillator_mhz", 8, 400)
    capacity, share = _budget(keys, family, part), _ROOMY_SHARE
    if family.name == "ecp5":
        share = min(share, _ROOMY_ECP5_LUTS / capacity.luts)
    clocks = _clocks(keys, family, link.kind, oscillator_mhz)
    family = replace(family, link=link, clock_mhz=clocks, roomy_share=share)
    name = keys.get("name", str)
    if not re.fullmatch(r"[\w .+()-]+", name):
        raise keys.mistake("name", f"is {name!r}. Use letters, digits, spaces, dots and dashes.")
    return Board(name, family, part, capacity, pinout.copy, oscillator_mhz, table)


def _part_and_family(keys: Keys) -> tuple[str, Family]:
    part, names = keys.get("part", str).strip(), ", ".join(parts.FAMILIES)
    name = keys.get("family", str, parts.family_of(part) or "").lower().replace(" ", "")
    name = {"ultrascaleplus": "ultrascale+", "xcup": "ultrascale+"}.get(name, name)
    if name not in parts.FAMILIES:
        key = "family" if "family" in keys.table else "part"
        raise keys.mistake(key, f"is {keys.table[key]!r}. Tectum's families are {names}.")
    family, _, example = parts.FAMILIES[name]
    if parts.family_of(part) != name or not re.fullmatch(r"[\w-]+", part, re.ASCII):
        raise keys.mistake("part", f"is {part!r}. Write one of the family {name}, like {example}.")
    return part.upper() if name == "ecp5" else part.lower(), family


def _link(keys: Keys, family: Family, part: str, platforms_pins: Mapping[str, Any]) -> Link:
    """With no pins to reach a host by, a board gets the core alone."""
    has_pins = keys.table["pins"] is not platforms_pins if "pins" in keys.table else False
    if family is parts.ULTRASCALE_PLUS and has_pins:
        raise keys.mistake("pins", "must be left out: an UltraScale+ gets the core alone.")
    if part.lower().startswith("xc7z"):
        return family.link
    if family is parts.ULTRASCALE_PLUS or not (has_pins or "uart_rx" in platforms_pins):
        return parts.CORE_ALONE
    return parts.SERIAL_ON_XILINX if family.name == "xc7" else family.link


def _budget(keys: Keys, family: Family, part: str) -> Resources:
    whole = parts.capacity_of(part)
    budget = Keys(keys.get("budget", dict, {}), Resources._fields, "budget.")
    luts, brams, dsps = (
        budget.number(key, least, whole.get(key, _LARGEST), whole.get(key))
        for key, least in (("luts", 1), ("brams", 0), ("dsps", 0))
    )
    # An ECP5 has a flip-flop for each LUT, and most of its LUTs can be memory.
    ffs, in_memory = (luts, 3 * luts // 4) if family.name == "ecp5" else (2 * luts, 3 * luts // 10)
    ffs = budget.number("ffs", 1, _LARGEST, ffs)
    return Resources(luts, ffs, brams, dsps, budget.number("memory_luts", 0, luts, in_memory))


def _clocks(keys: Keys, family: Family, link: str, oscillator_mhz: int | None) -> dict[str, int]:
    if "clock_mhz" not in keys.table and not oscillator_mhz:
        return dict(family.clock_mhz)
    usual = _ETHERNET_MHZ if link == "udp" else _USUAL_MHZ
    mhz = keys.number("clock_mhz", *_CLOCKS_MHZ, usual)
    if link == "udp" and mhz != usual:
        raise keys.mistake("clock_mhz", f"is {mhz}, and gigabit Ethernet needs {usual}.")
    if oscillator_mhz and not can_make(family.name, oscillator_mhz, mhz):
        others = (x for x in range(*_CLOCKS_MHZ) if can_make(family.name, oscillator_mhz, x))
        nearest = min(others, key=lambda other: abs(other - mhz), default=None)
        if link == "udp" or not nearest:
            raise keys.mistake("oscillator_mhz", f"is {oscillator_mhz}: no PLL makes {mhz} of it.")
        if "clock_mhz" in keys.table:
            what = f"is {mhz}, which no PLL makes of {oscillator_mhz} MHz. Use {nearest}."
            raise keys.mistake("clock_mhz", what)
        mhz = nearest
    return dict.fromkeys(family.clock_mhz, mhz)
