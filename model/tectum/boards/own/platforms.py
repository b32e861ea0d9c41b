"""A platform of amaranth-boards, as the table that a board file would have."""

import importlib
import re
from pathlib import Path
from typing import Any

import amaranth_boards
from amaranth.build import DiffPairs, ResourceError

from tectum.boards.own.parts import FAMILIES, family_of
from tectum.errors import TectumError

# Each of our pins, as a resource and one of its signals.
_RESOURCES = {
    "led": ("led", None),
    "uart_rx": ("uart", "rx"),
    "uart_tx": ("uart", "tx"),
    # The ULX3S's, which `ulx3s.py` explains.
    "held_high": ("esp32", "en"),
    "pulled_up": ("esp32", "gpio0"),
}


def find_platform(name: str) -> Any:
    """`name` ends in the class's. Only amaranth-boards is looked in, so a file runs no code."""
    wanted = re.split(r"[.:]", name)[-1]
    for path in Path(amaranth_boards.__path__[0]).glob("*.py"):
        if re.search(rf"^class {re.escape(wanted)}\(", path.read_text("utf-8"), re.MULTILINE):
            kind = getattr(importlib.import_module(f"amaranth_boards.{path.stem}"), wanted)
            if family_of(str(getattr(kind, "device", ""))):
                return kind()
            raise TectumError(
                f"`platform` {wanted} has none of Tectum's families: {', '.join(FAMILIES)}."
            )
    raise TectumError(
        f"`platform` is {name!r}, which amaranth-boards lacks. Name a class such as "
        "ArtyA7_35Platform, or give the part and the pins."
    )


def platform_table(platform: Any) -> dict[str, Any]:
    device, package, speed = platform.device.lower(), platform.package.lower(), platform.speed
    forms = {"ecp5": f"{device}-{speed}{package}C", "xc7": f"{device}{package}-{speed}"}
    part = forms.get(family_of(device) or "", f"{device}-{package}-{speed}")
    table: dict[str, Any] = {"part": part, "pins": {}}
    resources = dict(_RESOURCES)
    if platform.default_clk and not part.startswith("xc7z"):
        resources["oscillator"] = platform.default_clk, None
        if clock := platform.lookup(platform.default_clk).clock:
            table["oscillator_mhz"] = clock.frequency / 1e6
    for name, (resource, signal) in resources.items():
        if pins := _pins(platform, resource, signal):
            table["pins"][name] = pins
    # Where pins are few, the LED may be on one of the serial port's.
    if table["pins"].get("led") in (table["pins"].get("uart_rx"), table["pins"].get("uart_tx")):
        table["pins"].pop("led", None)
    return table


def _pins(platform: Any, resource: str, signal: str | None) -> dict[str, str] | None:
    try:
        found = platform.lookup(resource)
    except ResourceError:
        return None
    attributes = dict(found.attrs)
    if signal:
        found = next((each for each in found.ios if each.name == signal), None)
        if not found:
            return None
        attributes |= found.attrs
    pins = found.ios[0]
    names = [*pins.p.names, *pins.n.names] if isinstance(pins, DiffPairs) else pins.names
    standard = attributes.get("IOSTANDARD", attributes.get("IO_TYPE", "LVCMOS33"))
    standard = standard(platform) if callable(standard) else standard
    return {"pins": " ".join(names), "standard": standard}


def connector_pins(platform: Any) -> dict[str, str]:
    """The package pin of each name such as `pmod_0:1`."""
    return {name: site for connector in platform.connectors.values() for name, site in connector}
