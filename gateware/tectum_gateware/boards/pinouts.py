"""Which pin of which board carries each port. docs/boards.md names the connectors.

From Digilent's Zedboard-Master.xdc, Xilinx's base.xdc for the PYNQ-Z2, amaranth-boards for the
Arty Z7 and the ULX3S, and the ML605 constraints of verilog-ethernet and of Analog Devices.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Pins:
    """A port's package pins, from bit 0 upwards, with spaces between."""

    sites: str
    standard: str = "LVCMOS33"
    output: bool = False
    pull_up: bool = False
    fast: bool = False

    @property
    def width(self) -> int:
        return len(self.sites.split())


Pinout = Mapping[str, Pins]


def bits(pinout: Pinout) -> Iterator[tuple[str, str, Pins]]:
    """Each bit of each port: its Verilog name, its package pin, and the port."""
    for name, pins in pinout.items():
        for bit, site in enumerate(pins.sites.split()):
            yield name if pins.width == 1 else f"{name}[{bit}]", site, pins


def _aer(data: str, request: str, acknowledge: str, standard: str = "LVCMOS33") -> Pinout:
    return {
        "aer_data": Pins(data, standard),
        # With no sensor plugged in, there must be no request.
        "aer_req_n": Pins(request, standard, pull_up=True),
        "aer_ack_n": Pins(acknowledge, standard, output=True),
    }


_PYNQ_AND_ARTY = {
    "led": Pins("R14", output=True),
    **_aer("Y18 Y19 Y16 Y17 U18 U19 W18 W19 W14 Y14", "T11", "T10"),
}
_IN_2V5 = Pins("", "LVCMOS25")
_TO_PHY = Pins("", "LVCMOS25", output=True, fast=True)

PINOUTS: Mapping[str, Pinout] = {
    "zedboard": {
        "led": Pins("T22", output=True),
        **_aer("Y11 AA11 Y10 AA9 AB11 AB10 AB9 AA8 W12 W11", "V10", "W8"),
    },
    "pynq-z2": _PYNQ_AND_ARTY,
    "arty-z7-20": _PYNQ_AND_ARTY,
    "ml605": {
        "clk200_p": Pins("J9", "LVDS_25"),
        "clk200_n": Pins("H9", "LVDS_25"),
        "led": Pins("AC22", "LVCMOS25", output=True),
        "phy_rst_n": Pins("AH13", "LVCMOS25", output=True),
        "phy_rx_clk": replace(_IN_2V5, sites="AP11"),
        "phy_rx_dv": replace(_IN_2V5, sites="AM13"),
        "phy_rx_er": replace(_IN_2V5, sites="AG12"),
        "phy_rx_data": replace(_IN_2V5, sites="AN13 AF14 AE14 AN12 AM12 AD11 AC12 AC13"),
        "phy_gtx_clk": replace(_TO_PHY, sites="AH12"),
        "phy_tx_en": replace(_TO_PHY, sites="AJ10"),
        "phy_tx_er": replace(_TO_PHY, sites="AH10"),
        "phy_tx_data": replace(_TO_PHY, sites="AM11 AL11 AG10 AG11 AL10 AM10 AE11 AF11"),
        **_aer("AC20 AD20 AC19 AD19 AF19 AE19 AG22 AH22 AG20 AG21", "AK21", "AJ21", "LVCMOS25"),
    },
    "ulx3s": {
        "clk25": Pins("G2"),
        "led": Pins("B2", output=True),
        "uart_rx": Pins("M1", pull_up=True),
        "uart_tx": Pins("L4", output=True),
        "esp32_gpio0": Pins("L2", output=True),
        **_aer("B11 A10 A9 B9 A7 C8 C6 A6 A4 A2", "C11", "A11"),
    },
}
