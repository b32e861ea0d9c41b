"""Which package pin carries each port of a board's top level."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Pins:
    """A port's package pins, from bit 0 upwards, with spaces between."""

    sites: str
    standard: str = "LVCMOS33"
    output: bool = False
    pull_up: bool = False
    fast: bool = False
    held_high: bool = False  # An output that the design only has to keep at 1.

    @property
    def width(self) -> int:
        return len(self.sites.split())


Pinout = Mapping[str, Pins]


def bits(pinout: Pinout) -> Iterator[tuple[str, str, Pins]]:
    """Each bit of each port: its Verilog name, its package pin, and the port."""
    for name, pins in pinout.items():
        for bit, site in enumerate(pins.sites.split()):
            yield name if pins.width == 1 else f"{name}[{bit}]", site, pins


def aer(sites: Sequence[str], standard: str = "LVCMOS33") -> Pinout:
    """An event sensor's bus: ten data lines, then the request and the acknowledge."""
    *data, request, acknowledge = sites
    return {
        "aer_data": Pins(" ".join(data), standard),
        # With no sensor plugged in, there must be no request.
        "aer_req_n": Pins(request, standard, pull_up=True),
        "aer_ack_n": Pins(acknowledge, standard, output=True),
    }


def site(platform: Any, resource: str, signal: str | None = None) -> str:
    """The package pin of a resource of an amaranth-boards platform, or of one of its signals."""
    found = platform.lookup(resource)
    if signal:
        found = next(each for each in found.ios if each.name == signal)
    return found.ios[0].names[0]
