"""From a link's URL to the link."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from tectum_firmware.errors import DeviceError
from tectum_firmware.links.framed import FramedLink
from tectum_firmware.links.link import Link
from tectum_firmware.links.serial import SerialWire
from tectum_firmware.links.udp import UdpWire
from tectum_firmware.links.zynq import ZynqLink

FORMS = "zynq://, udp://HOST[:PORT] or serial:///dev/PORT[?baud=N]"


def open_link(url: str, protocol: Mapping[str, Any]) -> Link:
    """`protocol` is the manifest's."""
    try:
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query, strict_parsing=bool(parts.query)))
        port, baud = parts.port or protocol["port"], int(options.pop("baud", protocol["baud"]))
    except ValueError as error:
        raise DeviceError(f"{url!r} is no link: {error}. Use {FORMS}.") from error
    if url == "zynq://":
        return ZynqLink.open()
    if parts.scheme == "udp" and parts.hostname and not parts.query:
        return FramedLink(UdpWire(parts.hostname, port), protocol)
    if parts.scheme == "serial" and parts.path and not parts.netloc and not options:
        return FramedLink(SerialWire(parts.path, baud), protocol)
    raise DeviceError(f"{url!r} is no link. Use {FORMS}.")
