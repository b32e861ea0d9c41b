"""A core with a host link, and for events the AER receiver: all of a board's logic."""

from collections.abc import Mapping
from ipaddress import IPv4Address

from amaranth import Module, Mux, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.events.fpga.layouts import RESULT
from tectum.hardware import protocol, registers
from tectum_gateware.cores.core import Core, EventCore, SceneCore
from tectum_gateware.lib.arbiter import AxiArbiter
from tectum_gateware.lib.axi import Axi, ZynqGp
from tectum_gateware.lib.chain import chain
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.fifo import StreamFifo
from tectum_gateware.lib.register_file import RegisterFile, share_bus
from tectum_gateware.links.aer import AerReceiver
from tectum_gateware.links.axi_memory import AxiMemory
from tectum_gateware.links.gmii import GMII_HZ, GmiiReceiver, GmiiTransmitter
from tectum_gateware.links.gp_bridge import GpBridge
from tectum_gateware.links.protocol_server import ProtocolServer
from tectum_gateware.links.rings import RingDma
from tectum_gateware.links.slip import SlipDecoder, SlipEncoder
from tectum_gateware.links.uart import UartReceiver, UartTransmitter, clocks_per_bit
from tectum_gateware.links.udp import Address, UdpReceiver, UdpSender

_AER_PINS = {"aer_req_n": In(1, init=1), "aer_ack_n": Out(1, init=1), "aer_data": In(10)}


class System(wiring.Component):
    """To every link, either engine is some registers and a master of the memory."""

    def __init__(self, core: Core, pins: Mapping[str, wiring.Member]) -> None:
        self.core = core
        super().__init__({**pins, **(_AER_PINS if isinstance(core, EventCore) else {})})

    def _add_core(
        self, m: Module, host: wiring.PureInterface, memory: wiring.PureInterface, block_ram: int
    ) -> None:
        m.submodules.core = core = self.core
        has_rings = isinstance(core, EventCore)
        declared = registers.BLOCK_RAM + (registers.RINGS + registers.SENSOR if has_rings else ())
        m.submodules.registers = file = RegisterFile(declared, {"memory_bytes": block_ram})
        share_bus(m, host, core.s_axi, file.s_axi)
        master = self._add_streams(m, file) if has_rings else core.m_axi
        if isinstance(core, SceneCore):
            m.submodules.arbiter = arbiter = AxiArbiter()
            wiring.connect(m, master, arbiter.masters[0])
            wiring.connect(m, core.m_axi, arbiter.masters[1])
            master = arbiter.bus
        wiring.connect(m, master, memory)

    def _add_streams(self, m: Module, file: RegisterFile) -> wiring.PureInterface:
        core = self.core
        m.submodules.rings = rings = RingDma()
        m.submodules.sensor = sensor = AerReceiver(core.clock_hz)
        for register in registers.RINGS + registers.SENSOR:
            # `ring_mask` is the port `mask` of the rings, and so on.
            owner, _, name = register.name.partition("_")
            if component := {"ring": rings, "sensor": sensor}.get(owner):
                port = getattr(component, name)
                value = getattr(file, register.name)
                is_status = register.access is registers.Access.READ
                m.d.comb += value.eq(port) if is_status else port.eq(value)
        m.d.comb += [sensor.req_n.eq(self.aer_req_n), sensor.data.eq(self.aer_data)]
        m.d.comb += [self.aer_ack_n.eq(sensor.ack_n), core.overrun.eq(sensor.overrun)]

        feed = StreamFifo(core.s_axis.tdata.shape(), 8)
        m.submodules.feed = ResetInserter(rings.stopped)(feed)
        m.d.comb += [
            feed.i.valid.eq(Mux(sensor.run, sensor.o.valid, rings.o.valid)),
            feed.i.payload.eq(Mux(sensor.run, sensor.o.payload, rings.o.payload)),
            sensor.o.ready.eq(feed.i.ready),
            rings.o.ready.eq(feed.i.ready & ~sensor.run),
            core.s_axis.tvalid.eq(feed.o.valid),
            core.s_axis.tdata.eq(feed.o.payload),
            feed.o.ready.eq(core.s_axis.tready),
        ]
        is_wanted = core.m_axis.tdata[RESULT.offsets["is_report"]] | ~file.reports_only
        m.d.comb += [
            rings.i.valid.eq(core.m_axis.tvalid & is_wanted),
            rings.i.payload.eq(core.m_axis.tdata),
            core.m_axis.tready.eq(rings.i.ready),
        ]
        # By these counts the host knows when it has had the last report of a batch.
        is_left_out = delay(m, core.m_axis.tvalid & core.m_axis.tready & ~is_wanted)
        promises = delay(m, core.m_axis.tdata[RESULT.offsets["reports"]])
        with m.If(is_left_out):
            m.d.sync += file.results_left_out.eq(file.results_left_out + 1)
        with m.If(is_left_out & promises):
            m.d.sync += file.reports_promised.eq(file.reports_promised + 1)
        with m.If(rings.stopped):
            m.d.sync += [file.results_left_out.eq(0), file.reports_promised.eq(0)]
        return rings.axi


class ZynqSystem(System):
    """Registers on the PS7's `M_AXI_GP0`, and the host's DRAM by `S_AXI_HP0`.

    Those are the ports `gp` and `hp`.
    """

    def __init__(self, core: Core) -> None:
        super().__init__(core, {"gp": In(ZynqGp), "hp": Out(Axi)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.bridge = bridge = GpBridge()
        wiring.connect(m, wiring.flipped(self.gp), bridge.gp)
        self._add_core(m, bridge.lite, wiring.flipped(self.hp), 0)
        return m


class FramedSystem(System):
    """Speaks `tectum.hardware.protocol`, and has block RAM for its memory."""

    link_kind: str

    def __init__(
        self, core: Core, pins: Mapping[str, wiring.Member], memory_bytes: int | None
    ) -> None:
        is_events = isinstance(core, EventCore) and not isinstance(core, SceneCore)
        self.memory_bytes = memory_bytes or (
            registers.ring_memory_bytes(self.link_kind) if is_events else core.params.memory_bytes
        )
        super().__init__(core, pins)

    def _add_server(self, m: Module, queued_frames: int) -> ProtocolServer:
        queue_words = 1 << (queued_frames * (protocol.FRAME_WORDS + 1)).bit_length()
        m.submodules.server = server = ProtocolServer(queue_words)
        m.submodules.memory = memory = AxiMemory(self.memory_bytes)
        wiring.connect(m, server.memory, memory.host)
        self._add_core(m, server.registers, memory.axi, self.memory_bytes)
        return server


class SerialSystem(FramedSystem):
    """A core behind a UART, whose pins are `rx` and `tx`.

    Frames are delimited by SLIP. The line sets the pace: a byte takes ten bits at `baud`.
    """

    link_kind = "serial"

    def __init__(
        self, core: Core, memory_bytes: int | None = None, baud: int = protocol.DEFAULT_BAUD
    ) -> None:
        self.clocks_per_bit = clocks_per_bit(core.clock_hz, baud)
        super().__init__(core, {"rx": In(1, init=1), "tx": Out(1, init=1)}, memory_bytes)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A request is carried out while the next one's first bytes trickle in.
        server = self._add_server(m, queued_frames=1)
        m.submodules.receiver = receiver = UartReceiver(self.clocks_per_bit)
        m.submodules.decoder = decoder = SlipDecoder()
        m.submodules.encoder = encoder = SlipEncoder()
        m.submodules.transmitter = transmitter = UartTransmitter(self.clocks_per_bit)
        chain(m, receiver.o, decoder, server, encoder, transmitter.i)
        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx)]
        return m


class UdpSystem(FramedSystem):
    """The `gmii_rx_` pins are in the domain `eth_rx`. `sync` is also the PHY's transmit clock.

    They bring requests, and the `gmii_tx_` pins give replies, at a byte a clock.
    """

    link_kind = "udp"

    def __init__(
        self,
        core: Core,
        memory_bytes: int | None = None,
        ip: str = protocol.DEFAULT_IP,
        port: int = protocol.DEFAULT_PORT,
        mac: int | None = None,
    ) -> None:
        if core.clock_hz != GMII_HZ:
            raise ValueError(f"clock_hz is {core.clock_hz}, and GMII needs {GMII_HZ}")
        address = IPv4Address(ip)
        self.address = Address(mac or protocol.mac_address(address), address, port)
        pins = {"gmii_rx_data": In(8), "gmii_rx_dv": In(1), "gmii_rx_er": In(1)}
        super().__init__(core, pins | {"gmii_tx_data": Out(8), "gmii_tx_en": Out(1)}, memory_bytes)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        server = self._add_server(m, protocol.WINDOW_FRAMES)
        m.submodules.mac_in = mac_in = GmiiReceiver()
        m.submodules.udp_in = udp_in = UdpReceiver(self.address)
        m.submodules.udp_out = udp_out = UdpSender(self.address)
        m.submodules.mac_out = mac_out = GmiiTransmitter()
        chain(m, mac_in.o, udp_in, server, udp_out, mac_out.i)
        m.d.comb += [
            mac_in.data.eq(self.gmii_rx_data),
            mac_in.dv.eq(self.gmii_rx_dv),
            mac_in.er.eq(self.gmii_rx_er),
            udp_out.payload_bytes.eq(server.reply_bytes),
            udp_out.peer.eq(udp_in.sender),
            udp_out.arp_asked.eq(udp_in.arp_asked),
            udp_out.arp_peer.eq(udp_in.arp_sender),
            self.gmii_tx_data.eq(mac_out.data),
            self.gmii_tx_en.eq(mac_out.en),
        ]
        return m
