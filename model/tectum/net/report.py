"""What an imported network costs, where it fits, and how far its integers are from its floats."""

from pathlib import Path
from typing import Any

from tectum.files.model_file import ModelFile
from tectum.net.inputs import Inputs
from tectum.net.trained import TrainedNet
from tectum.video.convnet.plan import Plan, plans_by_board
from tectum.video.convnet.report import compare_layers
from tectum.video.convnet.schedule import predict_cycles

_COMPARED_INPUTS = 8


def describe(model: str | Path | ModelFile, inputs: Inputs) -> dict[str, Any]:
    """What `net import` prints. `layers` compares the two networks on the first few `inputs`."""
    net = TrainedNet.from_file(ModelFile.of(model, "net"))
    description, plans = net.interface.description, plans_by_board(net.network.graph)
    cycles = {
        id(plan): predict_cycles(plan, 1) for plan in plans.values() if isinstance(plan, Plan)
    }
    return {
        "input": {description["input"]["name"]: [1, *description["input"]["shape"]]},
        "outputs": dict(description["outputs"]),
        "macs": net.network.macs,
        "host_operators": net.interface.operators,
        "predicted_cycles": {name: cycles[id(x)] for name, x in plans.items() if id(x) in cycles},
        "does_not_fit": {name: x for name, x in plans.items() if isinstance(x, str)},
        "layers": compare_layers(net.network, net.chips(inputs, _COMPARED_INPUTS)),
    }
