"""The ULX3S with an ECP5-85F."""

from tectum.boards.board import Board
from tectum.boards.families.ecp5 import ECP5
from tectum.boards.pins import Pinout, Pins, aer, site
from tectum.hardware.resources import Resources


def _pins() -> Pinout:
    from amaranth_boards.ulx3s import ULX3S_85F_Platform

    platform = ULX3S_85F_Platform()
    gpio = platform.connectors["gpio", 0].mapping
    return {
        "oscillator": Pins(site(platform, "clk25")),
        "led": Pins(site(platform, "led"), output=True),
        "uart_rx": Pins(site(platform, "uart", "rx"), pull_up=True),
        "uart_tx": Pins(site(platform, "uart", "tx"), output=True),
        # With its GPIO0 low, the ESP32 beside the FPGA restarts the board. On v3.1.6 that is F1,
        # which earlier boards use for its enable. They have GPIO0 on L2, which is only pulled up,
        # since on v3.1.6 it is a pin that the ESP32 may drive.
        "esp32_gpio0": Pins(site(platform, "esp32", "en"), output=True, held_high=True),
        "esp32_early_gpio0": Pins(site(platform, "esp32", "gpio0"), pull_up=True),
        **aer([*(gpio[f"{number}+"] for number in range(10)), gpio["0-"], gpio["1-"]]),
    }


_CAPACITY = Resources(luts=83_640, ffs=83_640, brams=208, dsps=156, memory_luts=62_730)
BOARD = Board("ulx3s", ECP5, "LFE5U-85F-6BG381C", _CAPACITY, _pins, oscillator_mhz=25)
