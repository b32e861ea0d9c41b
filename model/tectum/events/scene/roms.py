"""A `scene` model's ROM files: the filters' for the load port, and the network's for the memory."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tectum.boards import Board
from tectum.events.answers import Fate
from tectum.events.fpga import roms as event_roms
from tectum.events.fpga.layouts import INPUT, RESULT, pack_inputs
from tectum.events.fpga.patterns import busy_stream
from tectum.events.scene.fit import hardware_for
from tectum.events.scene.layouts import FRAME_REPORT
from tectum.events.scene.model import SceneModel
from tectum.events.scene.params import RESULT_SLOTS, SceneParams
from tectum.files.model_file import ModelFile
from tectum.hardware.rom import write_rom
from tectum.video.convnet import roms as convnet_roms

# Writes from this address on go to the accelerator's work area, and count its 32-bit words.
MEMORY_WRITES = 0x8000_0000
_TEST_EVENTS = 2000


def write_roms(model_file: ModelFile, folder: Path, board: Board) -> dict[str, Any]:
    """Compile the network for `board`, and return the engine's part of the manifest."""
    model = SceneModel.from_file(model_file)
    params, widths = hardware_for(model.frames, board), event_roms.FRONT_WIDTHS
    manifest = convnet_roms.write_network(
        model.network, folder, board, params.convnet, RESULT_SLOTS
    )
    roms = event_roms.front_contents(model.params, model.hot_pixels)
    for name, words in roms.items():
        write_rom(folder / name, words, widths[name])
    memory = manifest["memory"]
    slots = {"slots": RESULT_SLOTS, "ring_bytes": params.ring_bytes, "writes_from": MEMORY_WRITES}
    slots["slot_bytes"] = (memory["total_bytes"] - memory["output_offset"]) // RESULT_SLOTS
    slots["total_bytes"] = params.ring_bytes + memory["total_bytes"]
    layouts = {"input": INPUT.describe(), "result": RESULT.describe()}
    return manifest | {
        "shape": params.shape(),
        "capacity": params.capacity(),
        "params": params.to_json(),
        "layouts": layouts | {"report": [FRAME_REPORT.describe()]},
        "fates": {fate.name.lower(): fate.value for fate in Fate},
        "roms": {name: {"width": widths[name], "words": len(roms[name])} for name in roms},
        "memory": memory | slots,
        "head": model.head,
    }


def hardware_params(manifest: Mapping[str, Any]) -> SceneParams:
    return SceneParams.from_json(manifest["params"])


def load_writes(folder: Path, manifest: Mapping[str, Any], params: SceneParams) -> np.ndarray:
    """The (address, word) writes that put the ROM files into the engine and its memory."""
    in_memory = convnet_roms.load_writes(folder, manifest, params.convnet)
    in_memory[:, 0] += MEMORY_WRITES
    front = event_roms.front_writes(params.frames.front, event_roms.read_roms(folder, manifest))
    return np.concatenate([*front, in_memory])


def self_test(model_file: ModelFile, manifest: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Input words of which the last closes a frame, and what the network gives for each frame."""
    # Numba is slow to import.
    from tectum.events.scene.frames import FrameMaker

    model = SceneModel.from_file(model_file)
    front = model.params
    events = busy_stream(replace(front, expiry_us=0), min(_TEST_EVENTS, front.detect_window - 1))
    events = events[: front.detect_window - 1]
    since_us = events["t_us"] - events["t_us"].min()
    events["t_us"] = since_us * (front.expiry_us / max(since_us.max(), 1))
    events = np.append(events, model.last_tick(front.expiry_us))
    frames = FrameMaker(model.frames, model.hot_pixels)(events)
    return pack_inputs(events), model.network.run(frames.counts)
