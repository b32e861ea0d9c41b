"""The float network beside the integer one, stage by stage."""

from typing import Any

import numpy as np

from tectum.video.convnet.network import Network, check_chips, chunks
from tectum_firmware.tail.interface import as_floats


def compare_layers(network: Network, chips: np.ndarray) -> list[dict[str, Any]]:
    """A row for each stage. `snr_db` is None where there is no signal or no error."""
    check_chips(chips, network.input_shape)
    powers = np.zeros((len(network.stages), 3))
    for chunk in chunks(chips):
        pairs = zip(
            network.graph.trace(network.input_floats(chunk)), network.trace(chunk), strict=True
        )
        for index, (wanted, integers) in enumerate(pairs):
            got = as_floats(integers, network.coding(index + 1))
            powers[index] += [len(chunk) * np.square(x).mean() for x in (wanted, got, got - wanted)]
    levels = np.sqrt(powers / max(len(chips), 1)).tolist()
    return [
        {
            "layer": stage.name,
            "shape": list(stage.geometry.output_shape),
            "macs": stage.macs,
            "float_rms": wanted,
            "integer_rms": got,
            "error_rms": error,
            "snr_db": float(20 * np.log10(wanted / error)) if wanted and error else None,
        }
        for stage, (wanted, got, error) in zip(network.graph.stages, levels, strict=True)
    ]
