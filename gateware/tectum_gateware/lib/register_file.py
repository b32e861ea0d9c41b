"""Declared registers behind an AXI4-Lite port."""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.hardware.registers import Access, Register
from tectum_gateware.lib.axi import AxiLite


class RegisterFile(wiring.Component):
    """Has a port named after each register, but for the `constants`.

    The host reaches them through `s_axi`, one access at a time.

    A write takes 2 clocks and is a whole word: the strobes are ignored. A read of any other
    address gives 0. A pulse register's port is a stream without `ready`.
    """

    def __init__(
        self, registers: Iterable[Register], constants: Mapping[str, int] | None = None
    ) -> None:
        self.registers, self.constants = tuple(registers), constants or {}
        ports = {r.name: _port(r) for r in self.registers if r.name not in self.constants}
        super().__init__({"s_axi": In(AxiLite), **ports})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._write(m)
        self._read(m)
        return m

    def _write(self, m: Module) -> None:
        bus = self.s_axi
        m.d.sync += bus.awready.eq(
            bus.awvalid & bus.wvalid & ~bus.awready & (~bus.bvalid | bus.bready)
        )
        m.d.comb += bus.wready.eq(bus.awready)
        m.d.sync += bus.bvalid.eq(bus.awready | bus.bvalid & ~bus.bready)

        word = Signal(32, reset_less=True)
        m.d.sync += word.eq(bus.wdata)
        for register in self.registers:
            if register.access is Access.READ:
                continue
            port = getattr(self, register.name)
            written = Signal(name=f"{register.name}_written")
            m.d.sync += written.eq(bus.awready & (bus.awaddr[2:] == register.address // 4))
            if register.access is Access.PULSE:
                m.d.comb += [port.valid.eq(written), port.payload.eq(word)]
            else:
                with m.If(written):
                    m.d.sync += port.eq(word)

    def _read(self, m: Module) -> None:
        bus = self.s_axi
        busy = Signal()
        selecting = Signal()
        m.d.comb += bus.arready.eq(~busy)
        m.d.sync += selecting.eq(bus.arvalid & bus.arready)
        with m.If(bus.arvalid & bus.arready):
            m.d.sync += busy.eq(1)
        with m.If(bus.rvalid & bus.rready):
            m.d.sync += [busy.eq(0), bus.rvalid.eq(0)]

        chosen = []
        for register in self.registers:
            for index in range(register.words if register.access is not Access.PULSE else 0):
                selected = Signal(name=f"{register.name}_{index}_selected", reset_less=True)
                m.d.sync += selected.eq(bus.araddr[2:] == register.address // 4 + index)
                chosen.append(Mux(selected, self._value(register)[32 * index :][:32], 0))
        with m.If(selecting):
            m.d.sync += [bus.rvalid.eq(1), bus.rdata.eq(reduce(or_, chosen))]

    def _value(self, register: Register) -> Value:
        if register.name in self.constants:
            return Value.cast(self.constants[register.name])
        return getattr(self, register.name)


def _port(register: Register) -> wiring.Member:
    if register.access is Access.PULSE:
        return Out(wiring.Signature({"valid": Out(1), "payload": Out(register.bits)}))
    return (In if register.access is Access.READ else Out)(register.bits)


def share_bus(m: Module, master: wiring.PureInterface, *files: wiring.PureInterface) -> None:
    """Join one AXI4-Lite master to the ports of several `RegisterFile`s with different addresses.

    They all answer on the same clock, and with 0 for an address that is not theirs.
    """
    for name, member in AxiLite.members.items():
        ends = [getattr(file, name) for file in files]
        if member.flow == Out:
            m.d.comb += [end.eq(getattr(master, name)) for end in ends]
        else:
            m.d.comb += getattr(master, name).eq(reduce(or_, ends) if name == "rdata" else ends[0])
