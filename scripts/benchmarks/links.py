"""What the host links cost, in clocks and in bytes. None of it depends on this machine."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import Figure, data_folder
from tectum.events.fpga.authors import import_roms
from tectum.events.recording import open_recording
from tectum.exporting import make_bundle
from tectum.hardware import protocol
from tectum.video.convnet.geometry import CHIP_SHAPE
from tectum_firmware.connect import connect
from tectum_firmware.links.framed import pack_requests
from tectum_firmware.links.link import Link, Read, Write
from tectum_firmware.links.serial import slip_encode
from tectum_gateware.links.gmii import GMII_HZ
from tectum_sim.links.ethernet import BOARD, GAP_BYTES, HOST, on_wire, udp_packet
from tectum_sim.links.simulated import SimulatedLink, SimulatedZynqLink

_BYTES_PER_S = {"UDP": GMII_HZ, "serial": protocol.DEFAULT_BAUD / 10}
_BATCH_EVENTS = 1024


def measure() -> Iterator[Figure]:
    yield from _wire_limits()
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


def _wire_limits() -> Iterator[Figure]:
    """The bytes that a load of noise puts on each wire, were the host infinitely quick."""
    random = np.random.default_rng(0)
    for unit, size, count in ("chips", math.prod(CHIP_SHAPE), 1), ("events", 8, _BATCH_EVENTS):
        words = np.frombuffer(random.bytes(size * count), "<u4")
        upload = [Write(0, words, in_memory=True)]
        download = [Read(0, len(words), in_memory=True)] * (unit == "events")
        requests = list(pack_requests(upload + download, protocol.describe()))
        # A request that reads is answered before the next leaves, so both directions add up.
        frames = [bytes(8) + request.commands for request in requests]
        frames += [random.bytes(8 + 4 * r.reply_words) for r in requests if r.reply_words]
        sent = {
            "UDP": sum(len(on_wire(udp_packet(HOST, BOARD, f))) + GAP_BYTES for f in frames),
            "serial": sum(len(slip_encode(frame)) for frame in frames),
        }
        for name, total in sent.items():
            yield Figure(f"{name} wire, at most", count * _BYTES_PER_S[name] / total, f"{unit}/s")
