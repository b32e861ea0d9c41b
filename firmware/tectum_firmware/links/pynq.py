"""A Zynq with PYNQ as it is shipped: PYNQ loads the bitstream, and lends the memory."""

import fcntl
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from tectum_firmware.errors import DeviceError
from tectum_firmware.links.mapped import MappedLink
from tectum_firmware.manifest import read_manifest

# Unlike top.bit, it is there only if timing was met, and the manifest has the safe clock.
BITSTREAM = "tectum.bin"
# It leaves room to load another model later.
_LEAST_BYTES = 16 << 20
# HP0's read and write control registers. Bit 0 of each makes the port 32 bits wide.
_HP0_ADDRESS, _HP0_CONTROLS = 0xF800_8000, (0x00, 0x14)


class PynqLink(MappedLink):
    """Loads the bitstream of the folder `project`, with memory for the model of `manifest`."""

    name = "pynq://"
    borrows_memory = True

    def __init__(self, project: Path, manifest: Mapping[str, Any]) -> None:
        if not (project / BITSTREAM).is_file() or "clock_hz" not in read_manifest(project):
            raise DeviceError(
                f"{project} has no {BITSTREAM} with a known clock. Name a folder that `tectum "
                "build` has routed, as in pynq:///home/xilinx/project. If you routed it by hand, "
                "or exported into it since, finish it where Tectum is installed: "
                "`python -m tectum_gateware.flows.fpga_manager PROJECT`."
            )
        mhz = read_manifest(project)["clock_hz"] / 1e6
        plan = manifest.get("memory")
        # With a second job's chips and results, for uploads to overlap.
        needed = 2 * plan["total_bytes"] - plan["input_offset"] if plan else 0
        with ExitStack() as held:
            try:
                import pynq

                # Any file would do that all users of PYNQ share.
                lock = held.enter_context(Path(pynq.__file__).open("rb"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # Before the bitstream, which has no reset to mend what too fast a clock would do.
                self.clock_hz = 1e6 * _set_clock(pynq.Clocks, mhz)
                pynq.Bitstream(str((project / BITSTREAM).resolve())).download()
                # PYNQ sets the ports' widths only on an UltraScale+.
                port = pynq.MMIO(_HP0_ADDRESS, max(_HP0_CONTROLS) + 4)
                for offset in _HP0_CONTROLS:
                    port.write(offset, port.read(offset) & ~1)
                registers = pynq.MMIO(*manifest["protocol"]["zynq_registers"]).array
                words = max(needed, _LEAST_BYTES) // 4
                self._buffer = held.enter_context(pynq.allocate((words,), "u4"))
            except BlockingIOError as error:
                raise DeviceError("Another driver is using the board. Close it first.") from error
            except (ImportError, OSError, RuntimeError) as error:
                raise DeviceError(
                    f"PYNQ cannot load {project / BITSTREAM}: {error}. Run on a PYNQ 3 board, in "
                    "a shell from `sudo -i`, which has PYNQ's Python and its settings."
                ) from error
            self._held = held.pop_all()
        super().__init__(registers, np.asarray(self._buffer), self._buffer.device_address)

    def close(self) -> None:
        # PYNQ unmaps the buffer, so a late access must find no array that points to it.
        self._memory = np.empty(0, "<u4")
        self._held.close()

    def _read_memory(self, words: slice) -> np.ndarray:
        self._buffer[words].invalidate()
        return super()._read_memory(words)

    def _write_memory(self, words: slice, content: np.ndarray) -> None:
        super()._write_memory(words, content)
        if len(content):
            self._buffer[words].flush()


def _set_clock(clocks: Any, mhz: float) -> float:
    """PYNQ takes the nearest clock that it can make. This takes the nearest that is no faster."""
    clocks.fclk0_mhz = asked = mhz
    while clocks.fclk0_mhz > mhz * 1.005:
        clocks.fclk0_mhz = asked = asked * 0.97
    return clocks.fclk0_mhz
