"""The exported self-test, as files for `$readmemh` and as arrays for C."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tectum.exporting import rom_writes
from tectum_firmware.convnet_driver import chip_words

_C_TYPES = {"uint64": "uint64_t", "int32": "int32_t", "int8": "int8_t"}
_VALUES_A_LINE = 8


class Vectors(NamedTuple):
    """Arrays by name. Those of the test bench are uint64."""

    bench: dict[str, np.ndarray]
    example: dict[str, np.ndarray]


def vectors(manifest: Mapping[str, Any], folder: Path) -> Vectors:
    with np.load(folder / "self_test.npz") as stored:
        inputs, expected = stored["inputs"], stored["expected"]
    if manifest["engine"] == "events":
        words = {"inputs": inputs, "outputs": expected}
        return Vectors(words, words)
    plan = manifest["memory"]
    writes = rom_writes(folder)
    network = np.ascontiguousarray(writes[writes[:, 0] >= plan.get("writes_from", 0), 1], "<u4")
    example = {"network": network.view("<u8"), "outputs": expected.ravel().astype(np.int32)}
    if manifest["engine"] == "video":
        example["chip"], inputs = inputs.ravel(), chip_words(inputs, plan).view("<u8")
    else:
        example["inputs"] = inputs
    return Vectors({"inputs": inputs, **_results(expected[0], plan)}, example)


def _results(outputs: np.ndarray, plan: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """A chip's results as they lie in the memory, and a mask of the bits that mean anything."""
    words, mask = np.zeros((2, plan["result_bytes"]), np.uint8)
    for result in plan["results"]:
        (height, width, channels), pixel_bytes = result["shape"], result["pixel_bytes"]
        own, outputs = np.split(outputs, [height * width * channels])
        for area, values in (words, own.reshape(-1, channels)), (mask, -1):
            pixels = area[result["offset"] :][: height * width * pixel_bytes]
            pixels.reshape(-1, pixel_bytes).view(result["type"])[:, :channels] = values
    return {"outputs": words.view("<u8"), "mask": mask.view("<u8")}


def c_array(name: str, values: np.ndarray) -> str:
    form = "0x%016x," if values.dtype == np.uint64 else "%d,"
    whole, rest = divmod(len(values), _VALUES_A_LINE)
    rows = ((form * _VALUES_A_LINE + "\n") * whole + form * rest) % tuple(values.tolist())
    return (
        f"static const {_C_TYPES[values.dtype.name]} test_{name}[{len(values)}] = {{\n{rows}}};\n"
    )
