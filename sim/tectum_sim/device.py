"""From a model to a loaded driver on the simulated core."""

from pathlib import Path

from tectum.boards import DEFAULT_BOARD, Board
from tectum.exporting import make_bundle
from tectum.files.model_file import ModelFile
from tectum_firmware.connect import connect
from tectum_firmware.convnet_driver import ConvnetDriver
from tectum_firmware.event_driver import EventDriver
from tectum_sim.links.simulated import SimulatedLink


def open_driver(
    source: str | Path | ModelFile,
    board: str | Board = DEFAULT_BOARD,
    *,
    self_test: bool = False,
    waves: bool = False,
) -> EventDriver | ConvnetDriver:
    """The firmware's driver, loaded with a model or with the ROM files in a folder as they now are.

    With `waves`, the link's `buses.model` is able to record a waveform.
    """
    bundle = make_bundle(source, board, self_test=self_test)
    return connect(bundle, SimulatedLink(bundle.manifest, waves), self_test=self_test)
