"""Finding and mapping the UIO device, in a file system made for the test."""

import mmap

import numpy as np
import pytest

from tectum_firmware.errors import DeviceError
from tectum_firmware.links.link import Read, Write
from tectum_firmware.links.zynq import ZynqLink


@pytest.fixture
def root(tmp_path):
    files = {
        "sys/class/uio/uio0/name": "audio\n",
        "sys/class/uio/uio1/name": "tectum\n",
        "sys/class/uio/uio1/maps/map0/size": "0x00001000\n",
        "sys/class/uio/uio1/maps/map1/addr": "0x1f000000\n",
        "sys/class/uio/uio1/maps/map1/size": "0x00002000\n",
        "proc/iomem": "00000000-1effffff : System RAM\n  00008000-00afffff : Kernel code\n",
        "dev/uio1": "\0" * (mmap.PAGESIZE + 0x2000),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    return tmp_path


def test_both_maps_are_reached_by_one_program_at_a_time(root):
    link = ZynqLink.open(root)
    assert (link.memory_address, link.memory_bytes) == (0x1F00_0000, 0x2000)
    link.transact([Write(8, np.array([5, 6])), Write(4, np.array([7, 8]), in_memory=True)])
    words = np.fromfile(root / "dev/uio1", "<u4")
    assert words[:4].tolist() == [0, 0, 6, 0]
    assert words[mmap.PAGESIZE // 4 :][:4].tolist() == [0, 7, 8, 0]
    with pytest.raises(DeviceError, match="one program at a time"):
        ZynqLink.open(root)
    link.close()
    again = ZynqLink.open(root)
    assert again.transact([Read(8)])[0].tolist() == [6]
    again.close()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("proc/iomem", "00000000-1fffffff : System RAM\n", "Boot with `mem=496M`"),
        ("proc/iomem", "00000000-00000000 : System RAM\n", "Run as root"),
        ("sys/class/uio/uio1/name", "video\n", "no UIO device named tectum"),
    ],
)
def test_an_unsafe_or_absent_device_is_refused(name, content, message, root):
    (root / name).write_text(content)
    with pytest.raises(DeviceError, match=message):
        ZynqLink.open(root)
