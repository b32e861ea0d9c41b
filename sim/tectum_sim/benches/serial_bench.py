"""The serial system on cocotbext-uart. The bench's argument is the baud rate."""

from typing import Any

import cocotb
from cocotb.triggers import SimTimeoutError, with_timeout
from cocotbext.uart import UartSink, UartSource

from tectum_firmware.links.serial import END, slip_decode, slip_encode
from tectum_sim.benches.bench_wire import BenchWire, check_round_trip
from tectum_sim.benches.runner import bench_arguments
from tectum_sim.benches.streams import start


async def _wire(dut: Any, rate: float, noise: bytes = b"") -> BenchWire:
    await start(dut, period_ns=8)
    source, sink = UartSource(dut.rx, bench_arguments() * rate), UartSink(dut.tx, bench_arguments())

    async def send(frame: bytes) -> None:
        await source.write(noise + slip_encode(frame))
        await source.wait()

    async def receive() -> bytes | None:
        line = b""
        try:
            while not line.endswith(END):
                line += await with_timeout(sink.read(1), 10, "us")
        except SimTimeoutError:
            return None
        return slip_decode(line[:-1])

    return BenchWire(send, receive)


@cocotb.test()
async def a_host_that_is_too_fast(dut: Any) -> None:
    link = await check_round_trip(await _wire(dut, 1.025), 8, rounds=1)
    assert link.resent_frames == 0


@cocotb.test()
async def a_slow_host_and_noise_between_frames(dut: Any) -> None:
    link = await check_round_trip(await _wire(dut, 0.975, b"AT\r\n\xdb"), 8, rounds=1)
    assert link.resent_frames == 0
