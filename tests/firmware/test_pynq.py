"""The link `pynq://`, with a stand-in for PYNQ that has the Zynq system's RTL behind it."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tectum.events.fpga.patterns import busy_stream
from tectum.exporting import export
from tectum.hardware.registers import ZYNQ_REGISTERS
from tectum_firmware.connect import connect
from tectum_firmware.errors import DeviceError
from tectum_firmware.links.pynq import PynqLink
from tectum_sim.links.simulated import SimulatedZynqLink


class Clocks:
    """Divides 1,000 MHz by the nearest whole number, as PYNQ does."""

    divisor = 20

    @property
    def fclk0_mhz(self):
        return 1000 / self.divisor

    @fclk0_mhz.setter
    def fclk0_mhz(self, mhz):
        self.divisor = round(1000 / mhz)


class Pynq:
    """The processor and the FPGA see each other's writes only after `flush` and `invalidate`."""

    def __init__(self, rtl, file):
        self.rtl, self.__file__, self.Clocks = rtl, file, Clocks()
        self.hp0, self.loaded, self.ran_when_freed = {0x00: 0x11, 0x14: 0xF01}, None, None

    def Bitstream(self, name):
        return SimpleNamespace(download=lambda: setattr(self, "loaded", name))

    def MMIO(self, address, length):
        assert self.loaded
        if (address, length) == ZYNQ_REGISTERS:
            return SimpleNamespace(array=self.rtl.buses)
        assert address == 0xF800_8000 and length > max(self.hp0)
        return SimpleNamespace(read=self.hp0.get, write=self.hp0.__setitem__)

    def allocate(self, shape, dtype):
        pynq, memory, cache = self, self.rtl.buses.memory, np.zeros(shape, dtype)

        class Buffer:
            device_address = self.rtl.memory_address

            def __array__(self, dtype=None, copy=None):
                return cache

            def __getitem__(self, words):
                return SimpleNamespace(
                    flush=lambda: np.copyto(memory[words], cache[words]),
                    invalidate=lambda: np.copyto(cache[words], memory[words]),
                )

            def __enter__(self):
                return self

            def __exit__(self, *_):
                pynq.ran_when_freed = bool(pynq.rtl.buses[0x440 // 4])

        return Buffer()


@pytest.fixture
def project(model, tmp_path):
    manifest = export(model.to_file(), tmp_path)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"clock_hz": 125_000_000}))
    (tmp_path / "tectum.bin").touch()
    return tmp_path


@pytest.fixture
def pynq(bundle, monkeypatch, tmp_path):
    rtl = SimulatedZynqLink(bundle.manifest)
    (tmp_path / "pynq.py").touch()
    monkeypatch.setitem(sys.modules, "pynq", Pynq(rtl, tmp_path / "pynq.py"))
    for name in ("now", "sleep", "clock_watch_s", "poll_s"):
        monkeypatch.setattr(PynqLink, name, getattr(rtl, name))
    return sys.modules["pynq"]


def test_it_loads_the_project_and_gives_the_cpus_answers(pynq, project, model, assert_exact):
    events = busy_stream(model.params, 3000, seed=1)
    with connect(project, "pynq://") as driver:
        assert_exact(model, events, driver.process(events))
        with pytest.raises(DeviceError, match="Another driver"):
            connect(project, "pynq://")
    assert pynq.loaded == str(project / "tectum.bin") and pynq.Clocks.fclk0_mhz == 125
    assert pynq.hp0 == {0x00: 0x10, 0x14: 0xF00}


def test_the_board_lets_go_of_the_memory_even_after_a_failure(pynq, project, bundle):
    with connect(bundle, f"pynq://{project}") as driver, pytest.raises(ValueError):
        driver.exchange(np.array(["no words"]))
    assert pynq.ran_when_freed is False


@pytest.mark.parametrize(("clock_hz", "divisor"), [(142_857_143, 7), (160e6, 7), (100e6, 10)])
def test_the_clock_is_never_faster_than_the_manifests(clock_hz, divisor, pynq, project, bundle):
    (project / "manifest.json").write_text(json.dumps({"format": 1, "clock_hz": clock_hz}))
    PynqLink(project, bundle.manifest).close()
    assert pynq.Clocks.divisor == divisor


def test_what_is_missing_is_named(project, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "pynq", None)
    with pytest.raises(DeviceError, match="sudo -i"):
        connect(project, "pynq://")
    for _ in range(2):
        export(model.to_file(), project / "other")
        with pytest.raises(DeviceError, match=r"has no tectum\.bin with a known clock"):
            connect(project / "other", "pynq://")
        (project / "other/tectum.bin").touch()
