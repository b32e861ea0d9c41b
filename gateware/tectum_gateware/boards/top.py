"""What the top levels of all boards share."""

from typing import Any

from amaranth import ClockDomain, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from tectum.boards import Board

_BLINK_BITS = 27


class BoardTop(wiring.Component):
    """A system of `tectum_gateware.links.systems` on a board. Its ports are the pins of `pinout`.

    `led` blinks about once a second while the system's clock runs.
    """

    def __init__(self, board: Board, system: Any) -> None:
        self.system, self.oscillator_mhz = system, board.oscillator_mhz or 0
        self.pinout = {
            name: pins
            for name, pins in board.pins().items()
            if not name.startswith("aer_") or name in system.signature.members
        }
        super().__init__(
            {name: (Out if pins.output else In)(pins.width) for name, pins in self.pinout.items()}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        m.submodules.system = system = self.system
        if "led" in self.pinout:
            blink = Signal(_BLINK_BITS)
            m.d.sync += blink.eq(blink + 1)
            m.d.comb += self.led.eq(blink[-1])
        m.d.comb += [
            getattr(self, name).eq(-1) for name, pins in self.pinout.items() if pins.held_high
        ]
        if "aer_data" in self.pinout:
            m.d.comb += [
                system.aer_data.eq(self.aer_data),
                system.aer_req_n.eq(self.aer_req_n),
                self.aer_ack_n.eq(system.aer_ack_n),
            ]
        elif "aer_req_n" in system.signature.members:
            m.d.comb += system.aer_req_n.eq(1)
        self._connect(m, sync)
        return m

    def _connect(self, m: Module, sync: ClockDomain) -> None:
        """Drive the clock and the reset of `sync`, and wire the host link."""
        raise NotImplementedError


def reset_until(m: Module, domain: ClockDomain, locked: Value) -> None:
    """Hold `domain` in reset from configuration until a few clocks after its PLL locks."""
    m.submodules[f"{domain.name}_reset"] = FFSynchronizer(
        ~locked, domain.rst, o_domain=domain.name, init=1, stages=4
    )
