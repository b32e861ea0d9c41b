"""The tail's operators against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from tectum_firmware.tail.operators import OPERATORS

X = np.random.default_rng(0).normal(0, 2, (1, 8, 4, 6)).astype("f4")
ROW = np.linspace(0.5, 2, 6, dtype="f4")
ALONE = """Abs Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity LeakyRelu LogSoftmax Mish Neg
Reciprocal Relu Selu Sigmoid Softmax Softplus Softsign Squeeze Tanh Transpose Flatten ArgMax"""
CASES = [
    *((name, [], {}) for name in ALONE.split()),
    *((name, [ROW], {}) for name in "Add Sub Mul Div Max Min Sum PRelu Less Greater".split()),  # noqa: SIM905
    *((f"Reduce{name}", [[1, -1]], {"keepdims": 0}) for name in ("L2", "Max", "Mean", "Sum")),
    ("Clip", [np.float32(-1), np.float32(2)], {}),
    ("Concat", [X], {"axis": -2}),
    ("Conv", [X.reshape(-1, 8, 1, 1)[:6], ROW], {}),
    ("DepthToSpace", [], {"blocksize": 2}),
    ("DepthToSpace", [], {"blocksize": 2, "mode": "CRD"}),
    ("Expand", [[2, 1, 1, 1]], {}),
    ("Gather", [[[-1, 2]]], {"axis": 2}),
    ("Gelu", [], {"approximate": "tanh"}),
    ("MatMul", [ROW[:, None]], {}),
    ("Pow", [np.float32(2)], {}),
    ("Reshape", [[0, -1, 3]], {}),
    ("Slice", [[-1, 1], [-99, 99], [3, 1], [-2, 3]], {}),
    ("SpaceToDepth", [], {"blocksize": 2}),
    ("Split", [[8]], {"axis": 1}),
    ("Tile", [[1, 2, 1, 3]], {}),
    ("Unsqueeze", [[0, -1]], {}),
]


@pytest.mark.parametrize(("name", "constants", "options"), CASES, ids=[case[0] for case in CASES])
def test_an_operator_gives_what_onnx_runtime_does(name, constants, options):
    constants = list(map(np.asarray, constants))
    stored = [numpy_helper.from_array(value, f"c{n}") for n, value in enumerate(constants)]
    node = helper.make_node(name, ["x", *(each.name for each in stored)], ["y"], **options)
    way_in = helper.make_tensor_value_info("x", TensorProto.FLOAT, X.shape)
    way_out = helper.make_empty_tensor_value_info("y")
    graph = helper.make_graph([node], "one", [way_in], [way_out], stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    (wanted,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": X})
    got = OPERATORS[name](X, *constants, **options)
    got = got[0] if isinstance(got, list) else got
    np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5, strict=True)
