"""A board file's `[pins]`, as the ports of a system's top level."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tectum.boards import ml605
from tectum.boards.own.keys import Keys
from tectum.boards.pins import Pinout, Pins, aer

_ONE = Pins("pin")
_AER = aer(["pin"] * 12)
_SPARE = {
    "held_high": replace(_ONE, output=True, held_high=True),
    "pulled_up": replace(_ONE, pull_up=True),
}
_OPTIONAL = {"led": replace(_ONE, output=True), **_AER, **_SPARE}
_UART = {"uart_rx": replace(_ONE, pull_up=True), "uart_tx": replace(_ONE, output=True)}
_GMII = {name: pins for name, pins in ml605.BOARD.pins().items() if name.startswith("phy_")}
# What each kind of link needs.
_NEEDED = {
    "zynq": {},
    "serial": {"oscillator": _ONE, **_UART},
    "udp": {"oscillator": _ONE, **_GMII},
}


def pins_of_link(link: str) -> list[str]:
    return [*_NEEDED[link], *_OPTIONAL]


def read_pins(
    table: Mapping[str, Any], link: str, is_xilinx: bool, connectors: Mapping[str, str]
) -> Pinout:
    keys, pinout = Keys(table, ["standard", *pins_of_link(link)], "pins."), {}
    standard = keys.get("standard", str, "LVCMOS33")
    needed = [*_NEEDED[link], *(_AER if set(_AER) & set(table) else ())]
    used: dict[str, str] = {}
    for name, like in (_NEEDED[link] | _OPTIONAL).items():
        if name not in table and name not in needed:
            continue
        sites, own_standard = _sites(keys, name, standard, connectors)
        if name not in _SPARE and len(sites) not in {like.width, like.width + (like is _ONE)}:
            raise keys.mistake(name, f"has {len(sites)} pins, and needs {like.width}.")
        for site in sites:
            if site in used:
                raise keys.mistake(name, f"has {site}, which `pins.{used[site]}` has too.")
            used[site] = name
        pins = replace(like, standard=own_standard)
        if name != "oscillator" or len(sites) == 1:
            pinout[name] = replace(pins, sites=" ".join(sites))
        elif is_xilinx:
            pinout["oscillator_p"], pinout["oscillator_n"] = (replace(pins, sites=x) for x in sites)
        else:
            # Lattice's tools take a pair by its positive pin.
            pinout[name] = replace(pins, sites=sites[0])
    return pinout


def _sites(
    keys: Keys, name: str, standard: str, connectors: Mapping[str, str]
) -> tuple[list[str], str]:
    """They go into the tools' scripts, so they must be plain words."""
    given = keys.table.get(name)
    if isinstance(given, dict):
        inner = Keys(given, ("pins", "standard"), f"pins.{name}.")
        text, standard = inner.get("pins", str), inner.get("standard", str, standard)
    else:
        text = " ".join(map(str, given)) if isinstance(given, list) else keys.get(name, str)
    sites = [connectors.get(site, site).upper() for site in text.replace(",", " ").split()]
    if not sites or not all(re.fullmatch(r"[A-Z]{0,2}\d{1,3}", site) for site in sites):
        raise keys.mistake(
            name, f'is {text!r}. Name package pins like "E3", or a platform\'s like "pmod_0:1".'
        )
    if not re.fullmatch(r"\w+", standard, re.ASCII):
        raise keys.mistake(name, f'has the standard {standard!r}. Write it like "LVCMOS33".')
    return sites, standard.upper()
