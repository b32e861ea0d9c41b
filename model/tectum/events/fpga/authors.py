"""Reads ROM files in the form that the PCA-RECT authors published."""

from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.events.model import EventModel, signed_bits
from tectum.events.params import MAX_DEPTH, EventParams
from tectum.events.stages.kd_tree import MAX_THRESHOLD, NODE, tree_depth
from tectum.events.stream import Sensor
from tectum.hardware.rom import read_rom
from tectum.integers import index_bits

DAVIS240 = Sensor(240, 180)
_WEIGHT_BITS = 48


def import_roms(folder: str | Path, sensor: Sensor = DAVIS240) -> EventModel:
    """The model in `kd_tree.mif`, `svm_w_bit.mif` and `svm_b_bit.mif`.

    Its filters are off and its classes are `0`, `1`, ... The files hold no landmarks.
    """
    paths = [Path(folder) / f"{name}.mif" for name in ("kd_tree", "svm_w_bit", "svm_b_bit")]
    if missing := [path.name for path in paths if not path.is_file()]:
        raise TectumError(f"{folder} lacks {', '.join(missing)}. Name the folder of all three.")
    nodes = np.array(read_rom(paths[0], NODE.width, base=2), np.int64)
    weights, bias = _read_signed(paths[1]), _read_signed(paths[2])
    if not len(bias) or not len(weights) or len(weights) % len(bias):
        raise TectumError(
            f"{folder}: {len(weights)} weights do not divide among {len(bias)} classes. "
            "One of the files is cut, or they come from different models."
        )
    words = len(weights) // len(bias)
    try:
        params = EventParams(
            sensor,
            len(bias),
            refractory_us=0,
            neighbour_us=0,
            count_bits=6 if NODE.field(nodes, "threshold").max(initial=0) < MAX_THRESHOLD else 7,
            depth=max(tree_depth(nodes, MAX_DEPTH), index_bits(words)),
            words=words,
            # A bias may be as large as a full window of 2^13 weights or more.
            weight_bits=max(signed_bits(weights), signed_bits(bias >> 13), 2),
        )
        return EventModel(
            params,
            tuple(map(str, range(len(bias)))),
            (nodes,),
            weights.reshape(len(bias), words).T[None],
            bias,
            np.zeros((1, len(bias), words, 1), np.bool_),
        )
    except TectumError as error:
        raise TectumError(f"{folder}: {error}") from error


def _read_signed(path: Path) -> np.ndarray:
    sign = 1 << _WEIGHT_BITS - 1
    return (np.array(read_rom(path, _WEIGHT_BITS, base=2), np.int64) ^ sign) - sign
