"""The dividers with which a PLL makes a system's clock from a board's oscillator."""

from itertools import product
from math import gcd


def mmcm_dividers(oscillator_mhz: int, mhz: int) -> tuple[int, int, int] | None:
    """A Xilinx MMCM's input divider, multiplier and output divider, within the slowest grade's
    limits: 10 MHz or more at the phase detector, and 600 to 1,200 MHz in the loop."""
    for divider, multiplier in product((1, 2, 5, 6, 7, 8, 9, 10), range(64, 4, -1)):
        loop_mhz = oscillator_mhz * multiplier / divider
        if oscillator_mhz >= 10 * divider and 600 <= loop_mhz <= 1200 and loop_mhz % mhz == 0:
            return divider, multiplier, int(loop_mhz) // mhz
    return None


def can_make(family: str, oscillator_mhz: int, mhz: int) -> bool:
    if family == "ecp5":
        # Its phase detector runs at the greatest common divisor, and needs 3.125 MHz.
        return gcd(oscillator_mhz, mhz) > 3
    return mmcm_dividers(oscillator_mhz, mhz) is not None
