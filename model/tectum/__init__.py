"""Tectum's front door: `load`, `export`, `verify`, `build`, `events`, `video` and `net`.

docs/python.md is its reference. The names load on first use, so that importing this is quick. That
is also why it alone may reach up to the gateware and the simulator.

Beside it lie the few modules that both engines share, and the rooms `boards`, `hardware` and
`files`.
"""

from typing import TYPE_CHECKING

from tectum import events, net, video
from tectum.errors import TectumError
from tectum.files.cache import redirect_library_caches
from tectum.lazy import on_first_use

if TYPE_CHECKING:
    from tectum.exporting import export, open_board
    from tectum.trained import TrainedModel, load
    from tectum_gateware.flows.build import build
    from tectum_sim.verify import verify
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "TectumError",
    "TrainedModel",
    "build",
    "events",
    "export",
    "load",
    "net",
    "open_board",
    "verify",
    "video",
]

redirect_library_caches()
