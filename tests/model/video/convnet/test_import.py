"""The importer and the quantiser, against PyTorch and ONNX Runtime."""

import warnings
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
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
from tectum.video.convnet.importing.onnx_file import declared_shape
from tectum.video.convnet.importing.whole import import_model
from tectum.video.convnet.quantiser import quantise
from tectum.video.convnet.report import compare_layers
from tectum_firmware.tail.interface import as_floats
from tectum_firmware.tail.operators import POINTWISE
from tectum_sim.cases.graphs import random_graph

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


class Excited(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.gate = nn.Conv2d(3, 10, 3), nn.Linear(10, 10)

    def forward(self, x):
        x = self.conv(x).relu()
        return x * self.gate(x.mean((2, 3))).sigmoid()[:, :, None, None]


class Shuffled(nn.Module):
    def __init__(self):
        super().__init__()
        self.wide, self.branch = nn.Conv2d(3, 12, 3), nn.Conv2d(6, 6, 1)

    def forward(self, x):
        kept, changed = self.wide(x).relu().chunk(2, 1)
        x = torch.cat([kept, self.branch(changed).relu()], 1)
        return x.view(len(x), 2, 6, 18, 14).transpose(1, 2).flatten(1, 2)


class Focus(nn.Module):
    def forward(self, x):
        return torch.cat([x[..., y::2, z::2] for y in (0, 1) for z in (0, 1)], 1)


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
    "9x9 dilated": lambda: headed(nn.Conv2d(3, 2, 9), nn.Tanh(), nn.Conv2d(2, 4, 3, dilation=2)),
    "wide padding": lambda: headed(nn.Conv2d(3, 2, 1, padding=2), nn.ZeroPad2d((1, 0, 2, 3))),
    "upsampled": lambda: headed(nn.Conv2d(3, 2, 5), nn.ReLU(), nn.Upsample(scale_factor=2)),
    "ceil_mode": lambda: headed(nn.MaxPool2d(3, 2, 1, ceil_mode=True)),
    "uneven mean": lambda: headed(nn.AvgPool2d(3, 2, 1, count_include_pad=False)),
    "residual": lambda: headed(Residual()),
    "excited": lambda: headed(Excited()),
    "shuffled": lambda: headed(Shuffled(), nn.Conv2d(12, 4, 1)),
    "focus": lambda: headed(Focus(), nn.Conv2d(12, 4, 3, padding=1)),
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


@pytest.mark.parametrize("name", MODULES)
def test_float_and_integer_networks_follow_pytorch(name):
    module = made(MODULES[name])
    network = quantise(graph_from_torch(module, SHAPE), CHIPS[:32])
    wanted = module(FLOATS).detach().numpy()
    np.testing.assert_allclose(network.run_float(CHIPS), wanted, atol=1e-3)
    error = network.scores(network.run(CHIPS)) - wanted
    assert error.std() < 0.03 * wanted.std()


def test_random_graphs_follow_onnx_runtime():
    for seed in range(150):
        model = random_graph(seed)
        shape = tuple(declared_shape(model)[1:])
        inputs = np.random.default_rng(seed).normal(size=(3, *shape)).astype("f4")
        wanted = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": inputs})
        for got, each in zip(import_model(model, shape).run(inputs).values(), wanted, strict=True):
            np.testing.assert_allclose(got, each, atol=1e-4, rtol=1e-4, err_msg=f"seed {seed}")


def test_a_final_softmax_leaves_the_logits():
    module = made(headed)
    network = quantise(graph_from_torch(nn.Sequential(module, nn.Softmax(1)), SHAPE), CHIPS)
    np.testing.assert_allclose(network.run_float(CHIPS), module(FLOATS).detach(), atol=1e-4)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (nn.Conv2d(3, 2, 3, padding=1, padding_mode="reflect"), "Pad in reflect.*Pad with zeros"),
        (nn.ConvTranspose2d(3, 2, 3), "ConvTranspose.*Use nearest upsampling"),
        (nn.Upsample(scale_factor=2, mode="bilinear"), "Resize.*the mode `nearest`"),
        (nn.GroupNorm(1, 3), "Normalization.*Use batch norm"),
        (nn.Softmax(1), "Softmax, and the Gemm .* comes after it"),
    ],
)
def test_what_cannot_run_is_refused_with_its_layer_and_a_remedy(layer, message):
    with pytest.raises(TectumError, match=f"Layer '/0/.*cannot run.*{message}"):
        graph_from_torch(made(lambda: headed(layer)), SHAPE)


def test_a_wrong_input_size_and_broken_weights_are_named():
    module = made(headed)
    with pytest.raises(TectumError, match=r"input of \(3, 86, 86\).*22188 and 960"):
        graph_from_torch(module)
    module[1].weight.data[0, 0] = torch.nan
    with pytest.raises(TectumError, match="'/1/Gemm' has weights that are not finite"):
        graph_from_torch(module, SHAPE)


@pytest.mark.parametrize("content", [None, b"", b"<html>Not found</html>"])
def test_a_file_that_is_no_onnx_is_named(content, tmp_path):
    if content is not None:
        (tmp_path / "net.onnx").write_bytes(content)
    with pytest.raises(TectumError, match=r"net\.onnx: It is no readable ONNX file"):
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
    outputs = as_floats(network.trace(CHIPS)[0], network.coding(1))[..., :2]
    np.testing.assert_allclose(outputs, np.tanh(0.8), atol=0.01)


def test_the_report_shows_where_an_error_begins():
    layers = nn.Conv2d(3, 6, 5), nn.ReLU(), nn.Conv2d(6, 2, 1), nn.Tanh()
    network = quantise(graph_from_torch(made(lambda: headed(*layers)), SHAPE), CHIPS)
    assert all(row["snr_db"] > 25 for row in compare_layers(network, CHIPS))
    first, second, last = network.stages
    second = replace(second, multiplier=second.multiplier // 2)
    rows = compare_layers(replace(network, stages=(first, second, last)), CHIPS)
    assert [row["snr_db"] > 25 for row in rows] == [True, False, False]
    assert [row["macs"] for row in rows] == [192 * 6 * 75, 192 * 12, 384 * 5]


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


def test_a_hook_that_changes_values_is_followed():
    module = made(Functional)
    module.conv.register_forward_hook(lambda _, __, maps: maps.flip(1))
    network = quantise(graph_from_torch(module, SHAPE), CHIPS)
    np.testing.assert_allclose(network.run_float(CHIPS), module(FLOATS).detach(), atol=1e-4)


def test_a_misread_layer_is_found_out(monkeypatch):
    monkeypatch.setitem(POINTWISE, "Tanh", np.sin)
    with pytest.raises(TectumError, match="gives other outputs"):
        graph_from_torch(made(Functional), SHAPE)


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
    with pytest.raises(TectumError, match=r"Layer 'moved'.*Add of a reshaped map"):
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
