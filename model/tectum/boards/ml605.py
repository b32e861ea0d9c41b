"""The ML605. The pins are from the constraints of verilog-ethernet and of Analog Devices for it."""

from functools import partial

from tectum.boards.board import Board
from tectum.boards.families.xc6v import XC6V
from tectum.boards.pins import Pinout, Pins, aer
from tectum.hardware.resources import Resources


def _pins() -> Pinout:
    pins = partial(Pins, standard="LVCMOS25")
    to_phy = partial(pins, output=True, fast=True)
    fmc = "AC20 AD20 AC19 AD19 AF19 AE19 AG22 AH22 AG20 AG21 AK21 AJ21"
    return {
        "oscillator_p": Pins("J9", "LVDS_25"),
        "oscillator_n": Pins("H9", "LVDS_25"),
        "led": pins("AC22", output=True),
        "phy_rst_n": pins("AH13", output=True),
        "phy_rx_clk": pins("AP11"),
        "phy_rx_dv": pins("AM13"),
        "phy_rx_er": pins("AG12"),
        "phy_rx_data": pins("AN13 AF14 AE14 AN12 AM12 AD11 AC12 AC13"),
        "phy_gtx_clk": to_phy("AH12"),
        "phy_tx_en": to_phy("AJ10"),
        "phy_tx_er": to_phy("AH10"),
        "phy_tx_data": to_phy("AM11 AL11 AG10 AG11 AL10 AM10 AE11 AF11"),
        **aer(fmc.split(), "LVCMOS25"),
    }


_CAPACITY = Resources(luts=150_720, ffs=301_440, brams=416, dsps=768, memory_luts=58_400)
BOARD = Board("ml605", XC6V, "xc6vlx240t-ff1156-1", _CAPACITY, _pins, oscillator_mhz=200)
