"""Opens the networks of model format 1, which were chains with named activations."""

from collections.abc import Mapping
from typing import Any

_OPERATORS = {
    "relu": "Relu",
    "clip": "Clip",
    "leaky_relu": "LeakyRelu",
    "elu": "Elu",
    "softplus": "Softplus",
    "tanh": "Tanh",
    "sigmoid": "Sigmoid",
    "hard_sigmoid": "HardSigmoid",
    "hard_swish": "HardSwish",
    "abs": "Abs",
}
_FORMULAS = {"identity": [], "silu": [["Sigmoid", 0], ["Mul", 0, 1]], "gelu": [["Gelu", 0, "tanh"]]}


def migrated(stored: Mapping[str, Any]) -> Mapping[str, Any]:
    """A file's `parameters["network"]` as today's format has them. The tensors need no change."""
    if "results" in stored:
        return stored
    stages = [
        stage
        | {
            "sources": [[[number, 0, stage["geometry"]["input_shape"][2]]]],
            "gate": [],
            "activation": _formula(**stage["activation"]),
            "pad": 0,
            "zero": 0,
        }
        for number, stage in enumerate(stored["stages"])
    ]
    shape = stages[0]["geometry"]["input_shape"]
    return {
        **stored,
        "input_shape": shape,
        "input_zero": 0,
        "results": [len(stages)],
        "stages": stages,
    }


def _formula(function: str, arguments: list[float]) -> list[Any]:
    if function in _FORMULAS:
        return _FORMULAS[function]
    return [[_OPERATORS[function], 0, *map(float, arguments)]]
