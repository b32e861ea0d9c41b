"""The stand-alone cores: an engine and its registers, with AXI ports."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.exporting import hardware_params
from tectum.hardware import registers
from tectum_gateware.lib.arithmetic import running_total, wide_count
from tectum_gateware.lib.axi import Axi, AxiLite, AxiStream
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.register_file import RegisterFile

DEFAULT_CLOCK_HZ = 125_000_000
# An engine may take a few clocks to show that it has been told to do something.
_REACTION_CYCLES = 8


class Core(wiring.Component):
    """What both cores share: identity, sizes and soft reset."""

    engine: str

    def __init__(self, params: Any, clock_hz: int, ports: Mapping[str, wiring.Member]) -> None:
        self.params, self.clock_hz = params, int(clock_hz)
        super().__init__({"s_axi": In(AxiLite), **ports})

    def _add_registers(self, m: Module, engine: wiring.Component) -> RegisterFile:
        shape, capacity = self.params.shape(), self.params.capacity()
        constants = {
            **registers.describe(self.engine, shape, capacity)["expected"],
            **{f"shape_{name}": value for name, value in shape.items()},
            **{f"capacity_{name}": value for name, value in capacity.items()},
            "clock_hz": self.clock_hz,
        }
        declared = registers.core_registers(self.engine, shape, capacity)
        m.submodules.registers = file = RegisterFile(declared, constants)
        wiring.connect(m, wiring.flipped(self.s_axi), file.s_axi)
        m.d.sync += engine.clear.eq(file.reset.valid)
        m.d.comb += file.clocks.eq(wide_count(m, len(file.clocks)))
        return file


def _load(m: Module, file: RegisterFile, load: wiring.PureInterface) -> None:
    m.d.sync += load.valid.eq(file.load_data.valid)
    m.d.comb += load.data.eq(delay(m, file.load_data.payload))
    with m.If(file.load_address.valid):
        m.d.sync += load.address.eq(file.load_address.payload)
    with m.Elif(load.valid):
        m.d.sync += load.address.eq(load.address + 1)


def _show_ready(m: Module, file: RegisterFile, ready: Value, order: Value) -> None:
    recent = Signal(_REACTION_CYCLES)
    m.d.sync += recent.eq(Cat(order | file.reset.valid, recent))
    m.d.sync += file.ready.eq(ready & ~order & ~file.reset.valid & ~recent.any())


class EventCore(Core):
    """The event engine. The streams carry `tectum.events.fpga.layouts`, with no added delay.

    `overrun` counts an event that was lost before `s_axis` as received and dropped.
    A soft reset drops the words in flight, one that waits at `m_axis` included.
    """

    engine = "events"
    _more_ports: ClassVar[dict[str, wiring.Member]] = {}
    # From a word to its result, in clocks. It is known once the core has been elaborated.
    latency: int

    def __init__(
        self,
        params: Any,
        writes: np.ndarray | None = None,
        *,
        clock_hz: int = DEFAULT_CLOCK_HZ,
    ) -> None:
        ports = {"s_axis": In(AxiStream), "m_axis": Out(AxiStream), "overrun": In(1)}
        self.writes = writes
        super().__init__(params, clock_hz, ports | self._more_ports)

    def _make_engine(self) -> wiring.Component:
        from tectum_gateware.events.engine import EventEngine

        return EventEngine(self.params, self.writes)

    def _connect_own(self, m: Module, file: RegisterFile, engine: wiring.Component) -> None:
        m.d.comb += file.latency_cycles.eq(engine.latency_cycles)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.engine = engine = self._make_engine()
        self.latency = engine.latency
        file = self._add_registers(m, engine)
        _load(m, file, engine.load)
        _show_ready(m, file, engine.ready, file.load_data.valid)
        m.d.comb += [
            engine.i.valid.eq(self.s_axis.tvalid),
            engine.i.payload.eq(self.s_axis.tdata),
            self.s_axis.tready.eq(engine.i.ready),
            self.m_axis.tvalid.eq(engine.o.valid),
            self.m_axis.tdata.eq(engine.o.payload),
            engine.o.ready.eq(self.m_axis.tready),
        ]
        self._connect_own(m, file, engine)

        restart = delay(m, ~engine.ready)
        for name in ("received", "filtered", "dropped", "processed"):
            pulses, counter = getattr(engine.counted, name), getattr(file, name)
            if name in ("received", "dropped"):
                pulses += self.overrun
            zero = Const(0, len(counter))
            m.d.comb += counter.eq(running_total(m, zero, restart, Const(1), delay(m, pulses)))
        return m


class SceneCore(EventCore):
    """The engine of preset `scene`. Its accelerator reaches the memory by `m_axi`."""

    engine = "scene"
    _more_ports: ClassVar[dict[str, wiring.Member]] = {"m_axi": Out(Axi)}

    def _make_engine(self) -> wiring.Component:
        from tectum_gateware.scene.engine import SceneEngine

        return SceneEngine(self.params, self.writes)

    def _connect_own(self, m: Module, file: RegisterFile, engine: wiring.Component) -> None:
        wiring.connect(m, engine.m_axi, wiring.flipped(self.m_axi))
        places = "work_address", "input_address", "output_address", "slot_bytes"
        for name in *places, "frames_wait", "frames_read":
            m.d.comb += getattr(engine, name).eq(getattr(file, name))
        m.d.comb += [file.frame_clocks.eq(engine.frame_clocks), file.job_fault.eq(engine.job_fault)]
        m.d.sync += file.frames_skipped.eq(file.frames_skipped + engine.skipped)
        with m.If(delay(m, ~engine.ready)):
            m.d.sync += file.frames_skipped.eq(0)


class ConvnetCore(Core):
    """The ConvNet accelerator. It fetches all it needs, and stores results, by `m_axi`."""

    engine = "video"

    def __init__(self, params: Any, *, clock_hz: int = DEFAULT_CLOCK_HZ) -> None:
        super().__init__(params, clock_hz, {"m_axi": Out(Axi)})

    def elaborate(self, platform: object) -> Module:
        from tectum_gateware.convnet.accelerator import Accelerator

        m = Module()
        m.submodules.engine = engine = Accelerator(self.params)
        file = self._add_registers(m, engine)
        _show_ready(m, file, ~engine.busy, file.start.valid)
        wiring.connect(m, engine.m_axi, wiring.flipped(self.m_axi))
        for name in ("work_address", "input_address", "output_address", "chips"):
            m.d.comb += getattr(engine, name).eq(getattr(file, name))
        m.d.sync += [engine.start.eq(file.start.valid), file.job_fault.eq(engine.fault)]
        m.d.sync += file.job_clocks.eq(file.job_clocks + delay(m, engine.busy))
        with m.If(engine.start):
            m.d.sync += file.job_clocks.eq(0)
        return m


def make_core(
    manifest: Mapping[str, Any],
    writes: np.ndarray | None = None,
    *,
    clock_hz: int = DEFAULT_CLOCK_HZ,
) -> Core:
    """The core for an exported model. Without `writes`, the event engine's memories start blank."""
    params = hardware_params(manifest)
    for kind in EventCore, SceneCore:
        if manifest["engine"] == kind.engine:
            return kind(params, writes, clock_hz=clock_hz)
    return ConvnetCore(params, clock_hz=clock_hz)
