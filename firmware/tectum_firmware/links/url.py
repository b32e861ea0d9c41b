"""From a link's URL to the link."""

from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tectum_firmware.bundle import Bundle
from tectum_firmware.errors import DeviceError
from tectum_firmware.links.framed import FramedLink
from tectum_firmware.links.link import Link
from tectum_firmware.links.pynq import PynqLink
from tectum_firmware.links.serial import SerialWire
from tectum_firmware.links.udp import UdpWire
from tectum_firmware.links.zynq import ZynqLink

FORMS = "zynq://, udp://HOST[:PORT], serial:///dev/PORT[?baud=N] or pynq://[PROJECT]"


def open_link(url: str, bundle: Bundle) -> Link:
    scheme, separator, project = url.partition("://")
    if scheme == "pynq" and separator:
        # A folder's name is taken as it is typed, with no escapes.
        return PynqLink(Path(project).expanduser() if project else bundle.folder, bundle.manifest)
    protocol = bundle.manifest["protocol"]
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
