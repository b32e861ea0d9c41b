"""A network's outputs as a file."""

import time
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.files.model_file import ModelFile
from tectum.files.output import atomic_file, refuse_overwrite
from tectum.net.inputs import Inputs
from tectum.net.trained import TrainedNet
from tectum_firmware.convnet_driver import ConvnetDriver


def write_run(
    model: str | Path | ModelFile,
    source: Inputs,
    output: str | Path,
    driver: ConvnetDriver | None = None,
) -> dict[str, Any]:
    """Run a batch on the CPU or a `driver`, save the outputs in a `.npz` file, and give totals."""
    if Path(output).suffix.lower() != ".npz":
        raise TectumError(f"The outputs go into a .npz file. Name it like {Path(output).stem}.npz.")
    refuse_overwrite(output, *(each for each in (model, source) if isinstance(each, str | Path)))
    net = TrainedNet.from_file(ModelFile.of(model, "net"))
    batch = net.batch(source)
    with atomic_file(output) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        if not driver:
            # No input at all takes the start-up out of the timing.
            net.network.run(np.empty((0, *net.network.input_shape), np.int8))
        began = time.perf_counter()
        outputs = net.run(batch, driver)
        seconds = time.perf_counter() - began
        # `savez` takes names as keywords, and so can't take an output that is called `file`.
        for name, values in outputs.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values)
    return {
        "inputs": len(batch),
        "outputs": {name: list(values.shape) for name, values in outputs.items()},
        "seconds": seconds,
        "inputs_per_s": len(batch) / seconds,
    }
