"""What the host links cost in clocks and in bytes, and what UDP sustains with this machine."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import Figure, data_folder
from benchmarks.inputs import flight_events
from tectum.events.fpga.authors import import_roms
from tectum.events.recording import open_recording
from tectum.exporting import make_bundle
from tectum.hardware import protocol
from tectum.video.convnet.geometry import CHIP_SHAPE
from tectum_cli.demo import demo_model
from tectum_firmware.connect import connect
from tectum_firmware.links.framed import pack_requests
from tectum_firmware.links.link import Link, Read, Write
from tectum_firmware.links.serial import slip_encode
from tectum_gateware.links.gmii import GMII_HZ
from tectum_sim.cases.light_network import light_network
from tectum_sim.cases.networks import as_model, extreme_chips
from tectum_sim.links.ethernet import BOARD, GAP_BYTES, HOST, on_wire, udp_packet
from tectum_sim.links.simulated import SimulatedLink, SimulatedZynqLink
from tectum_sim.links.timed import TimedUdpLink

_BYTES_PER_S = {"UDP": GMII_HZ, "serial": protocol.DEFAULT_BAUD / 10}
_BATCH_EVENTS = 8192


def measure() -> Iterator[Figure]:
    yield from _wire_limits()
    yield from _sustained()
    folder = data_folder()
    model = import_roms(folder / "reference")
    model = replace(model, params=replace(model.params, refractory_us=1000, neighbour_us=5000))
    events = open_recording(folder / "events/formats/davis240.aedat").read()
    bundle = make_bundle(model.to_file())
    links: dict[str, Link] = {"the core alone": SimulatedLink(bundle.manifest)}
    for latency in (40, 100):
        links[f"Zynq DMA, latency {latency}"] = SimulatedZynqLink(bundle.manifest, latency=latency)
    for name, link in links.items():
        with connect(bundle, link, self_test=False) as driver:
            start = driver.counters()["clocks"]
            driver.process(events)
            yield Figure(name, (driver.counters()["clocks"] - start) / len(events), "clocks/event")


def _sustained() -> Iterator[Figure]:
    """The ML605's systems, with the host's CPU time and the network's delay on the RTL's clock."""
    network, board = light_network()
    chips = extreme_chips(network.input_shape, 200, seed=0)
    events, flight = make_bundle(demo_model()), flight_events(300_000)
    for call, unit, bundle, batch in (
        ("reports", "events", events, flight),
        ("classify", "chips", make_bundle(as_model(network), board), chips),
    ):
        for round_trip_us in 100, 300:
            link = TimedUdpLink(bundle.manifest, round_trip_us / 1e6)
            with connect(bundle, link, self_test=False) as driver:
                getattr(driver, call)(batch[:2])
                start_s, waited_s = link.now(), link.wire.waited_s
                getattr(driver, call)(batch)
                seconds, waited_s = link.now() - start_s, link.wire.waited_s - waited_s
            name = f"UDP {call}, round trip {round_trip_us} us"
            yield Figure(name, len(batch) / seconds, f"{unit}/s")
            yield Figure(f"{name}: the host is busy", 100 * (1 - waited_s / seconds), "%")


def _wire_limits() -> Iterator[Figure]:
    """The bytes that a load of noise puts on each wire, were the host infinitely quick."""
    random = np.random.default_rng(0)
    for name, unit, size, count in (
        ("", "chips", math.prod(CHIP_SHAPE), 10),
        (", reports only", "events", 8, _BATCH_EVENTS),
        (", with results", "events", 8, _BATCH_EVENTS),
    ):
        words = np.frombuffer(random.bytes(size * count), "<u4")
        upload = [Write(0, words, in_memory=True)]
        download = [Read(0, len(words), in_memory=True)] * ("results" in name)
        requests = list(pack_requests(upload + download, protocol.describe()))
        # A request that reads is answered before the next leaves, so both directions add up.
        frames = [bytes(8) + request.commands for request in requests]
        frames += [random.bytes(8 + 4 * r.reply_words) for r in requests if r.reply_words]
        sent = {
            "UDP": sum(len(on_wire(udp_packet(HOST, BOARD, f))) + GAP_BYTES for f in frames),
            "serial": sum(len(slip_encode(frame)) for frame in frames),
        }
        for wire, total in sent.items():
            yield Figure(
                f"{wire} wire, at most{name}", count * _BYTES_PER_S[wire] / total, f"{unit}/s"
            )
