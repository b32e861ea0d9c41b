"""The way in: from an exported model and a link to a loaded driver."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tectum_firmware.bundle import Bundle
from tectum_firmware.convnet_driver import ConvnetDriver
from tectum_firmware.driver import Driver
from tectum_firmware.event_driver import EventDriver
from tectum_firmware.links.link import Link
from tectum_firmware.links.url import open_link
from tectum_firmware.scene_driver import SceneDriver

_DRIVERS: dict[str, type[Driver]] = {
    "events": EventDriver,
    "scene": SceneDriver,
    "video": ConvnetDriver,
}


def connect(model: str | Path | Bundle, link: str | Link, *, self_test: bool = True) -> Any:
    """Check the board, load the exported `model`, and test it.

    Returns an `EventDriver`, a `SceneDriver` or a `ConvnetDriver`, which owns the link.
    """
    bundle = model if isinstance(model, Bundle) else Bundle.read(model)
    link = open_link(link, bundle) if isinstance(link, str) else link
    with ExitStack() as on_failure:
        on_failure.callback(link.close)
        driver = _DRIVERS[bundle.manifest["engine"]](link, bundle)
        on_failure.enter_context(driver)
        driver.load(bundle)
        if self_test:
            driver.self_test()
        on_failure.pop_all()
    return driver
