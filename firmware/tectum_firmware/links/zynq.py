"""The Zynq's own processor as the host: registers and DRAM, mapped through Linux's UIO."""

import fcntl
import mmap
import re
from pathlib import Path
from typing import IO, Any

import numpy as np

from tectum_firmware.errors import DeviceError
from tectum_firmware.links.mapped import MappedLink

_NAME = "tectum"


class ZynqLink(MappedLink):
    """UIO maps the memory without the cache, so the FPGA and the processor see the same."""

    name = "zynq://"

    def __init__(
        self, registers: Any, memory: np.ndarray, memory_address: int, lock: IO[bytes] | None = None
    ) -> None:
        super().__init__(registers, memory, memory_address)
        self._lock = lock

    @classmethod
    def open(cls, root: Path = Path("/")) -> "ZynqLink":
        """Map the device that Tectum's overlay declares, in the file system under `root`."""
        names = sorted(root.glob("sys/class/uio/uio*/name"))
        found = [name.parent for name in names if name.read_text().strip().split("@")[0] == _NAME]
        if not found:
            raise DeviceError(
                f"Linux has no UIO device named {_NAME}. Load the bitstream with its overlay, "
                "and boot with `uio_pdrv_genirq.of_id=generic-uio`. On PYNQ, use the link "
                "pynq://, which needs neither."
            )
        try:
            register_bytes, address, memory_bytes = (
                int((found[0] / "maps" / entry).read_text(), 16)
                for entry in ("map0/size", "map1/addr", "map1/size")
            )
            system_ram = _system_ram(root / "proc/iomem")
            device = (root / "dev" / found[0].name).open("r+b", buffering=0)
            fcntl.flock(device, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            raise DeviceError(
                f"Cannot open {found[0].name}: {error}. Run as root, one program at a time."
            ) from error
        if any(first < address + memory_bytes and address <= last for first, last in system_ram):
            device.close()
            raise DeviceError(
                f"Linux uses the memory at {address:#x}, which the FPGA would overwrite. "
                f"Boot with `mem={address >> 20}M`."
            )
        registers, memory = (
            np.frombuffer(mmap.mmap(device.fileno(), size, offset=index * mmap.PAGESIZE), "<u4")
            for index, size in enumerate((register_bytes, memory_bytes))
        )
        return cls(registers, memory, address, device)

    def close(self) -> None:
        if self._lock and not self._lock.closed:
            # The maps keep the file open, and with it the lock.
            fcntl.flock(self._lock, fcntl.LOCK_UN)
            self._lock.close()


def _system_ram(iomem: Path) -> list[tuple[int, int]]:
    found = re.findall(r"^(\w+)-(\w+) : System RAM", iomem.read_text(), re.MULTILINE)
    ranges = [(int(first, 16), int(last, 16)) for first, last in found]
    if not any(last for _, last in ranges):
        raise PermissionError(f"{iomem} hides which memory Linux uses")
    return ranges
