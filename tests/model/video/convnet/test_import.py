"""Both importers and the quantiser, against PyTorch itself."""

import warnings
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from torch import nn
from torch.nn import functional
from torch.nn.utils import prune

from tectum.errors import TectumError
from tectum.video.classify.network import build_network
from tectum.video.convnet.from_onnx import graph_from_onnx
from tectum.video.convnet.from_torch import graph_from_torch
from tectum.video.convnet.quantiser import quantise
from tectum.video.convnet.report import compare_layers

SHAPE = (20, 16, 3)
CHIPS = np.random.default_rng(0).integers(-128, 128, (40, *SHAPE), np.int8)
FLOATS = torch.from_numpy(CHIPS / np.float32(64)).permute(0, 3, 1, 2).contiguous()


class Functional(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.fc = nn.Conv2d(3, 6, 5), nn.Linear(6 * 8 * 6, 4)

    def forward(self, x):
        x = functional.max_pool2d(functional.relu(self.conv(x)), 2)
        return self.fc(torch.tanh(x.view(x.size(0), -1)))


class Averaging(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.fc = nn.Conv2d(3, 6, 3), nn.Linear(6, 4)

    def forward(self, x):
        return self.fc(self.conv(x).relu().mean((2, 3)))


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 3, 1)

    def forward(self, x):
        return x + self.conv(x)


def headed(*layers):
    return nn.Sequential(*layers, nn.Flatten(), nn.LazyLinear(5))


def with_pool(activation):
    return lambda: headed(nn.Conv2d(3, 5, 3), activation, nn.MaxPool2d(2))


ACTIVATIONS = [
    *(nn.ReLU(), nn.ReLU6(), nn.Hardtanh(-0.5, 1), nn.LeakyReLU(0.1), nn.PReLU(init=-0.3)),
    *(nn.ELU(0.7), nn.Softplus(), nn.Tanh(), nn.Sigmoid(), nn.Hardsigmoid(), nn.Hardswish()),
    *(nn.SiLU(), nn.GELU()),
]
MODULES = {type(activation).__name__: with_pool(activation) for activation in ACTIVATIONS} | {
    "strided": lambda: headed(
        nn.Conv2d(3, 9, (7, 2), (3, 2), (2, 1)), nn.BatchNorm2d(9), nn.ReLU()
    ),
    "same": lambda: headed(nn.Conv2d(3, 4, 4, padding="same", bias=False), nn.AvgPool2d(3, 2, 1)),
    "grouped": lambda: headed(nn.Conv2d(3, 6, 3, groups=3), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
    "late norm": lambda: headed(nn.Conv2d(3, 4, 1), nn.MaxPool2d(2), nn.BatchNorm2d(4), nn.Tanh()),
    "pool first": lambda: headed(nn.MaxPool2d(2), nn.BatchNorm2d(3), nn.Conv2d(3, 4, 3, padding=1)),
    "global": lambda: headed(nn.Conv2d(3, 12, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1)),
    "large mean": lambda: headed(nn.Conv2d(3, 64, 1), nn.ReLU(), nn.AvgPool2d((15, 8), (5, 8), 1)),
    "large maximum": lambda: headed(nn.Conv2d(3, 64, 1), nn.Tanh(), nn.AdaptiveMaxPool2d(1)),
    "head": lambda: nn.Sequential(
        headed(), nn.BatchNorm1d(5), nn.ReLU(), nn.Dropout(), nn.Linear(5, 2), nn.Sigmoid()
    ),
    "functional": Functional,
    "averaging": Averaging,
}


def made(factory):
    torch.manual_seed(0)
    module = factory()
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        module(FLOATS)
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            nn.init.normal_(layer.weight)
            nn.init.normal_(layer.bias, std=0.3)
    return module.eval()


def through_torch(module, folder):
    return graph_from_torch(module, SHAPE)


def through_onnx(module, folder):
    path, batch = folder / "net.onnx", {"chips": {0: "batch"}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module, (FLOATS,), path, input_names=["chips"], dynamic_axes=batch, dynamo=False
        )
    return graph_from_onnx(path)


importers = pytest.mark.parametrize("importer", [through_torch, through_onnx])


@importers
@pytest.mark.parametrize("name", MODULES)
def test_float_and_integer_networks_follow_pytorch(name, importer, tmp_path):
    module = made(MODULES[name])
    network = quantise(importer(module, tmp_path), CHIPS[:32])
    wanted = module(FLOATS).detach().numpy()
    np.testing.assert_allclose(network.run_float(CHIPS), wanted, atol=1e-3)
    error = network.scores(network.run(CHIPS)) - wanted
    assert error.std() < 0.03 * wanted.std()


@importers
def test_a_final_softmax_leaves_the_logits(importer, tmp_path):
    module = made(headed)
    network = quantise(importer(nn.Sequential(module, nn.Softmax(1)), tmp_path), CHIPS)
    np.testing.assert_allclose(network.run_float(CHIPS), module(FLOATS).detach(), atol=1e-4)


@importers
@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (lambda: headed(nn.Conv2d(3, 2, 9)), "a 9x9 convolution"),
        (lambda: headed(nn.Conv2d(3, 2, 3, dilation=2)), "a dilated Conv"),
        (lambda: headed(nn.Conv2d(3, 2, 1, padding=1)), "Pad by less than the window"),
        (lambda: headed(nn.Conv2d(3, 2, 3, padding=1, padding_mode="reflect")), "(?i)run.*pad"),
        (lambda: headed(nn.ConvTranspose2d(3, 2, 3)), "ConvTranspose"),
        (lambda: headed(nn.Upsample(scale_factor=2)), "Upsample|Resize"),
        (lambda: headed(nn.MaxPool2d(3, 2, 1)), "values that may be negative"),
        (lambda: headed(nn.MaxPool2d(3, ceil_mode=True)), "ceil_mode"),
        (lambda: headed(nn.AvgPool2d(3, 2, 1, count_include_pad=False)), "divides by other"),
        (lambda: headed(nn.Softmax(1)), "softmax before the last"),
        (lambda: headed(Residual()), "(?i)add, which is off the one path"),
        (lambda: nn.Sequential(nn.Conv2d(3, 2, 7)), "ends in a 14x10 map"),
    ],
)
def test_what_cannot_run_is_refused_by_name(factory, message, importer, tmp_path):
    with pytest.raises(TectumError, match=message):
        importer(made(factory), tmp_path)


def test_a_wrong_input_size_and_broken_weights_are_named():
    module = made(headed)
    with pytest.raises(TectumError, match="'1' takes 960 inputs, and is given 22188"):
        graph_from_torch(module)
    module[1].weight.data[0, 0] = torch.nan
    with pytest.raises(TectumError, match="'1' has weights that are not finite"):
        graph_from_torch(module, SHAPE)


@pytest.mark.parametrize("content", [None, b"", b"<html>Not found</html>"])
def test_a_file_that_is_no_onnx_is_named(content, tmp_path):
    if content is not None:
        (tmp_path / "net.onnx").write_bytes(content)
    with pytest.raises(TectumError, match=r"net\.onnx is no readable ONNX file"):
        graph_from_onnx(tmp_path / "net.onnx")


@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER", "VALID"])
def test_other_exporters_spellings_follow_onnxs_own_evaluator(auto_pad, tmp_path):
    random = np.random.default_rng(0)
    shapes = {
        "mean": (3, 1, 1),
        "spread": (),
        "kernel": (4, 3, 4, 3),
        "matrix": (4, 2),
        "bias": (2,),
    }
    steps = [
        ("Sub", ["mean"], {}),
        ("Div", ["spread"], {}),
        ("Conv", ["kernel"], {"auto_pad": auto_pad, "strides": [3, 2]}),
        ("Abs", [], {}),
        ("GlobalMaxPool", [], {}),
        ("Flatten", [], {}),
        ("MatMul", ["matrix"], {}),
        ("Add", ["bias"], {}),
    ]
    graph = helper.make_graph(
        [
            helper.make_node(operator, [f"x{n}", *operands], [f"x{n + 1}"], **options)
            for n, (operator, operands, options) in enumerate(steps)
        ],
        "net",
        [helper.make_tensor_value_info("x0", onnx.TensorProto.FLOAT, ["n", 3, 20, 16])],
        [helper.make_tensor_value_info("x8", onnx.TensorProto.FLOAT, ["n", 2])],
        [
            numpy_helper.from_array(np.array(random.normal(size=shape), np.float32), name)
            for name, shape in shapes.items()
        ],
    )
    onnx.save(model := helper.make_model(graph), tmp_path / "net.onnx")
    network = quantise(graph_from_onnx(tmp_path / "net.onnx"), CHIPS)
    (wanted,) = ReferenceEvaluator(model).run(None, {"x0": FLOATS[:1].numpy()})
    np.testing.assert_allclose(network.run_float(CHIPS[:1]), wanted, rtol=1e-4)


def test_dead_channels_keep_their_bias():
    module = made(lambda: headed(nn.Conv2d(3, 4, 3), nn.Tanh()))
    module[0].weight.data[:2] *= torch.tensor([0, 1e-20])[:, None, None, None]
    module[0].bias.data[:2] = 0.8
    network = quantise(graph_from_torch(module, SHAPE), CHIPS)
    outputs = network.trace(CHIPS)[0][..., :2] * network.stages[0].output_scale
    np.testing.assert_allclose(outputs, np.tanh(0.8), atol=0.01)


def test_the_report_shows_where_an_error_begins():
    network = quantise(graph_from_torch(made(Functional), SHAPE), CHIPS)
    assert all(row["snr_db"] > 30 for row in compare_layers(network, CHIPS))
    first, second, last = network.stages
    second = replace(second, multiplier=second.multiplier // 2)
    rows = compare_layers(replace(network, stages=(first, second, last)), CHIPS)
    assert [row["snr_db"] > 30 for row in rows] == [True, False, False]
    assert [row["macs"] for row in rows] == [16 * 12 * 6 * 75, 0, 288 * 4]


def test_neovus_has_the_size_that_the_manual_gives():
    assert graph_from_torch(build_network("neovus", 10)).macs == 10_187_008


def test_a_pruned_checkpoint_is_read_with_its_own_weights():
    def pruned(seed):
        torch.manual_seed(seed)
        module = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Flatten(), nn.Linear(18 * 14 * 4, 2))
        return prune.l1_unstructured(module[0], "weight", 0.5) and module

    loaded, source = pruned(0), pruned(1)
    loaded.load_state_dict(source.state_dict())
    network = quantise(graph_from_torch(loaded, SHAPE), CHIPS)
    np.testing.assert_allclose(network.run_float(CHIPS), source(FLOATS).detach(), atol=1e-4)
    assert loaded.training


def test_a_hook_that_changes_values_is_found_out():
    module = made(Functional)
    module.conv.register_forward_hook(lambda _, __, maps: maps.flip(1))
    with pytest.raises(TectumError, match="gives other outputs"):
        graph_from_torch(module, SHAPE)


def saved_onnx(folder, steps, **constants):
    graph = helper.make_graph(
        [helper.make_node(op, ins.split(), [out], **options) for op, ins, out, options in steps],
        "net",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 3, 2, 2])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["rows", "columns"])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    onnx.save(helper.make_model(graph), folder / "net.onnx")
    return folder / "net.onnx"


def test_a_reshape_that_is_no_flatten_is_found_out(tmp_path):
    steps = [
        ("Reshape", "x shape", "rows", {}),
        ("Add", "rows offsets", "moved", {}),
        ("Reshape", "moved flat", "vector", {}),
        ("MatMul", "vector w", "y", {}),
    ]
    shapes = {"shape": np.array([1, 4, 3]), "flat": np.array([1, 12])}
    w = np.random.default_rng(0).normal(size=(12, 2)).astype("f4")
    path = saved_onnx(tmp_path, steps, **shapes, offsets=np.float32([1, -2, 3]), w=w)
    with pytest.raises(TectumError, match="reshape that is no flatten"):
        graph_from_onnx(path)


def test_a_constants_cast_is_carried_out(tmp_path):
    steps = [
        ("Cast", "w", "whole", {"to": onnx.TensorProto.INT32}),
        ("Cast", "whole", "weights", {"to": onnx.TensorProto.FLOAT}),
        ("Flatten", "x", "vector", {}),
        ("MatMul", "vector weights", "y", {}),
    ]
    graph = graph_from_onnx(saved_onnx(tmp_path, steps, w=np.full((12, 2), 1.9, "f4")))
    assert set(graph.stages[0].weights.ravel()) == {1}
