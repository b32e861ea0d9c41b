"""The float network beside the integer one, stage by stage."""

from typing import Any

import numpy as np

from tectum.video.convnet.network import Network, check_chips, chunks


def compare_layers(network: Network, chips: np.ndarray) -> list[dict[str, Any]]:
    """A row for each stage. `snr_db` is None where there is no signal or no error."""
    check_chips(chips, network.input_shape)
    powers = np.zeros((len(network.stages), 3))
    for chunk in chunks(chips):
        *hidden, totals = network.trace(chunk)
        integers = [
            x * stage.output_scale for x, stage in zip(hidden, network.stages, strict=False)
        ]
        integers.append(network.scores(totals))
        for power, wanted, got in zip(powers, network.trace_float(chunk), integers, strict=True):
            power += [len(chunk) * np.square(x).mean() for x in (wanted, got, got - wanted)]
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
