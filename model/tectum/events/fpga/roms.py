"""An event model's ROM files, and where their contents go in the engine."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tectum.boards import Board
from tectum.events.answers import Fate
from tectum.events.fpga import memory_map
from tectum.events.fpga.layouts import (
    INPUT,
    REPORT_PARTS,
    RESULT,
    pack_inputs,
    pack_reports,
    pack_results,
)
from tectum.events.fpga.memory_map import BITMAP_ROW, SETTINGS
from tectum.events.fpga.patterns import busy_stream
from tectum.events.fpga.spare import built_params
from tectum.events.model import EventModel
from tectum.events.params import EventParams
from tectum.events.stages.kd_tree import NODE, to_levels
from tectum.files.model_file import ModelFile
from tectum.hardware.rom import Words, read_exported, write_rom

_ROWS_AFTER_A_WINDOW = 64
FRONT_WIDTHS = {"settings.mem": SETTINGS.width, "hot_pixels.mem": BITMAP_ROW}


def write_roms(model_file: ModelFile, folder: Path, board: Board) -> dict[str, Any]:
    """Write the ROM files, which suit every board, and return their part of the manifest."""
    model = EventModel.from_file(model_file)
    params = model.params
    widths, roms = _widths(params), _contents(model)
    for name, words in roms.items():
        write_rom(folder / name, words, widths[name])
    return {
        "shape": params.shape(),
        "capacity": built_params(model_file).capacity(),
        "params": params.to_json(),
        "layouts": {
            "input": INPUT.describe(),
            "result": RESULT.describe(),
            "report": [layout.describe() for layout in REPORT_PARTS],
        },
        "fates": {fate.name.lower(): fate.value for fate in Fate},
        "roms": {name: {"width": widths[name], "words": len(roms[name])} for name in roms},
        "tree_nodes": [len(nodes) for nodes in model.trees],
    }


def hardware_params(manifest: Mapping[str, Any]) -> EventParams:
    return EventParams.from_json({**manifest["params"], **manifest["capacity"]})


def load_writes(folder: Path, manifest: Mapping[str, Any], params: EventParams) -> np.ndarray:
    """The (address, word) writes that put the ROM files into an engine."""
    roms = read_roms(folder, manifest)
    params = replace(params, classes=manifest["params"]["classes"])  # without the spare ones
    return np.concatenate(
        [*front_writes(params, roms), *_writes(params, roms, manifest["tree_nodes"])]
    )


def read_roms(folder: Path, manifest: Mapping[str, Any]) -> dict[str, list[int]]:
    return {
        name: read_exported(folder / name, rom["width"], rom["words"])
        for name, rom in manifest["roms"].items()
    }


def front_contents(params: EventParams, hot_pixels: np.ndarray | None) -> dict[str, Words]:
    """The ROMs of the blocks before the count matrix."""
    settings = {name: getattr(params, name) for name in SETTINGS.widths}
    if params.background is None:
        settings["background"] = -1
    word = SETTINGS.pack(**{name: int(value) for name, value in settings.items()})
    mask = {} if hot_pixels is None else {"hot_pixels.mem": _bitmap_rows(hot_pixels)}
    return {"settings.mem": [word], **mask}


def front_writes(params: EventParams, roms: Mapping[str, list[int]]) -> Iterator[np.ndarray]:
    yield memory_map.SETTINGS_REGION.writes(roms["settings.mem"])
    if params.hot_pixel_mask:
        yield memory_map.hot_pixels(params).writes(roms["hot_pixels.mem"])


def self_test(model_file: ModelFile, manifest: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Input words that fill a window, and then let one expire; their results, and their reports."""
    # Numba is slow to import.
    from tectum.events.exact import ExactEngine
    from tectum.events.stages.filters import Filters

    model = EventModel.from_file(model_file)
    params = model.params
    events = busy_stream(params, 8 * params.detect_window)
    if params.expiry_us:  # Hurried, so that the window does not expire before it is full.
        since_us = events["t_us"] - events["t_us"].min()
        events["t_us"] = since_us * min(params.expiry_us / since_us.max(), 1)
    kept_so_far = np.cumsum(Filters(params, model.hot_pixels)(events)[0] == Fate.KEPT)
    events = events[: np.searchsorted(kept_so_far, params.detect_window) + _ROWS_AFTER_A_WINDOW]
    events["t_us"][-_ROWS_AFTER_A_WINDOW // 2 :] += 2 * params.expiry_us
    answers = ExactEngine(model, check=True)(events)
    return pack_inputs(events), np.append(pack_results(answers), pack_reports(answers.reports))


def _widths(params: EventParams) -> dict[str, int]:
    return FRONT_WIDTHS | {
        "kd_tree.mem": NODE.width,
        "svm_weights.mem": params.weight_bits,
        "svm_bias.mem": params.score_bits,
        "landmarks.mem": BITMAP_ROW,
    }


def _contents(model: EventModel) -> dict[str, Words]:
    params = model.params
    bits = model.landmarks.reshape(params.trees, params.classes, -1)
    landmarks = np.zeros((*bits.shape[:2], memory_map.landmark_bits(params)), np.bool_)
    landmarks[..., : bits.shape[2]] = bits
    return front_contents(params, model.hot_pixels) | {
        "kd_tree.mem": np.concatenate(model.trees),
        "svm_weights.mem": model.weights.transpose(0, 2, 1).ravel(),
        "svm_bias.mem": model.bias,
        "landmarks.mem": _bitmap_rows(landmarks),
    }


def _bitmap_rows(bits: np.ndarray) -> list[int]:
    padded = np.pad(bits.ravel().astype(np.bool_), (0, -bits.size % BITMAP_ROW))
    return np.packbits(padded, bitorder="little").view("<u4").tolist()


def _writes(
    params: EventParams, roms: Mapping[str, list[int]], tree_nodes: list[int]
) -> Iterator[np.ndarray]:
    trees = np.split(np.array(roms["kd_tree.mem"], np.int64), np.cumsum(tree_nodes)[:-1])
    weights = np.array(roms["svm_weights.mem"]).reshape(params.trees, params.classes, -1)
    landmarks = np.array(roms["landmarks.mem"]).reshape(params.trees, -1)
    for tree, nodes in enumerate(trees):
        yield from _tree_writes(params, tree, nodes)
        yield memory_map.landmarks(params, tree).writes(landmarks[tree])
        for label in range(params.classes):
            yield memory_map.weights(params, tree, label).writes(weights[tree, label])
    for label, bias in enumerate(roms["svm_bias.mem"]):
        yield memory_map.bias(params, label).writes([bias])


def _tree_writes(params: EventParams, tree: int, nodes: np.ndarray) -> Iterator[np.ndarray]:
    levels = to_levels(nodes, params.depth)
    tests = memory_map.TEST.pack(**{name: getattr(levels, name) for name in memory_map.TEST.widths})
    yield memory_map.tree_level(tree, 0).writes(tests[1:2])
    entries = np.concatenate([tests, levels.word])
    for level in range(1, params.depth + 1):
        left, right = entries[1 << level : 2 << level].reshape(-1, 2).T
        yield memory_map.tree_level(tree, level).writes(left | right << memory_map.TEST.width)
