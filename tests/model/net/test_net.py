"""A user's own network through the front door, as exporters write it."""

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import helper
from onnxruntime import quantization
from torch import nn

import tectum
from tectum.video.convnet.from_torch import onnx_of
from tectum_sim.cases import architectures
from tectum_sim.cases.graphs import GraphWriter, Map

INPUTS = np.random.default_rng(0).normal(size=(24, 3, 16, 12)).astype("f4")


def small():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 14 * 10, 5)
    return nn.Sequential(*layers).eval()


def held_to_onnx_runtime(model, inputs, folder, share=0.05):
    onnx.save(model, path := folder / "net.onnx")
    session = onnxruntime.InferenceSession(path)
    tectum.net.import_network(path, inputs).save(folder / "net.tectum")
    net = tectum.load(folder / "net.tectum")
    got, name = net.run(inputs), session.get_inputs()[0].name
    assert list(got) == [output.name for output in session.get_outputs()]
    wanted = zip(*(session.run(None, {name: one[None]}) for one in inputs), strict=True)
    for ours, theirs in zip(got.values(), map(np.concatenate, wanted), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert (ours - theirs).std() <= share * theirs.std()
    return net


def test_channels_last_with_a_pad_and_a_softmax_as_keras_writes_them(tmp_path):
    net = GraphWriter((16, 12, 3), 0)
    x = Map(net.node("Transpose", net.input, perm=(0, 3, 1, 2)).name, 3, (17, 13))
    x = net.convolve(net.node("Pad", x, np.array([0, 0, 0, 0, 0, 0, 1, 1])), 6, (3, 3))
    maps = Map(net.node("Transpose", net.node("Relu", x), perm=(0, 2, 3, 1)).name, 15, (11, 6))
    model = net.model(net.node("Softmax", net.connect(maps, 4)), maps)
    imported = held_to_onnx_runtime(model, INPUTS.transpose(0, 2, 3, 1), tmp_path)
    assert "Softmax" in imported.interface.operators


def test_an_activation_that_is_spelt_out_runs_on_the_accelerator(tmp_path):
    net = GraphWriter((3, 16, 12), 0)
    x = net.convolve(net.input, 8, (3, 3))
    erf = net.node("Erf", net.node("Div", x, np.array(2**0.5)))
    gelu = net.node("Mul", net.node("Mul", x, net.node("Add", erf, np.array(1.0))), np.array(0.5))
    imported = held_to_onnx_runtime(net.model(net.connect(gelu, 3)), INPUTS, tmp_path)
    assert (len(imported.network.stages), imported.interface.operators) == (2, [])


def test_a_network_that_onnx_runtime_has_quantised(tmp_path):
    class Samples:
        def __init__(self):
            self.left = ({"input": one[None]} for one in INPUTS)

        def get_next(self):
            return next(self.left, None)

    onnx.save(onnx_of(small(), INPUTS.shape[1:]), tmp_path / "float.onnx")
    quantization.quantize_static(tmp_path / "float.onnx", tmp_path / "qdq.onnx", Samples())
    held_to_onnx_runtime(onnx.load(tmp_path / "qdq.onnx"), INPUTS, tmp_path)


@pytest.mark.parametrize("yolo", [architectures.YoloV5n, architectures.YoloV8n])
def test_the_host_decodes_a_yolos_boxes(yolo, tmp_path):
    torch.manual_seed(0)
    inputs = torch.rand(8, 3, 64, 64)
    model = onnx_of(architectures.settled(yolo(classes=2), inputs), (3, 64, 64))
    net = held_to_onnx_runtime(model, inputs.numpy(), tmp_path, share=0.15)
    assert {"Concat", "Mul"} <= set(net.interface.operators)


def test_a_module_is_imported_and_predicts_its_classes():
    module, names = small(), list("abcde")
    net = tectum.net.import_network(module, torch.from_numpy(INPUTS), classes=names)
    logits = module(torch.from_numpy(INPUTS)).detach().numpy()
    np.testing.assert_allclose(net.scores(INPUTS), logits, atol=0.03)
    assert np.mean(np.equal(net.predict(INPUTS), np.take(names, logits.argmax(1)))) > 0.9


def test_pictures_are_scaled_as_the_network_was_trained(tmp_path):
    pictures = np.random.default_rng(0).integers(0, 256, (6, 16, 12, 3), np.uint8)
    for number, picture in enumerate(pictures):
        cv2.imwrite(str(tmp_path / f"{number}.png"), picture[..., ::-1])
    mean, std = np.array([0.2, 0.5, 0.7]), np.array([0.2, 0.3, 0.4])
    inputs = ((pictures / 255 - mean) / std).transpose(0, 3, 1, 2).astype("f4")
    wanted = small()(torch.from_numpy(inputs)).detach()
    for unit in 1, 255:
        levels = {"mean": mean * unit, "std": std * unit}
        net = tectum.net.import_network(small(), tmp_path, size=(12, 16), **levels)
        np.testing.assert_allclose(net.run(tmp_path)["output"], wanted, atol=0.04)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (INPUTS.transpose(0, 2, 3, 1), r"takes numbers of shape \(N, 3, 16, 12\)"),
        (INPUTS * np.nan, "not finite"),
        ("missing.npy", "missing.npy is no .npy file"),
    ],
)
def test_bad_inputs_are_named(inputs, message):
    with pytest.raises(tectum.TectumError, match=message):
        tectum.net.import_network(small(), INPUTS).run(inputs)


def test_inputs_beyond_the_calibration_get_a_warning(caplog):
    tectum.net.import_network(small(), INPUTS).run(50 * INPUTS)
    assert "outside the range that the model was calibrated on" in caplog.text


def test_an_unknown_operator_is_refused_before_anything_is_computed(tmp_path):
    net = GraphWriter((3, 16, 12), 0)
    model = net.model(net.node("Swirl", net.input, domain="my.own"))
    model.opset_import.append(helper.make_opsetid("my.own", 1))
    onnx.save(model, tmp_path / "net.onnx")
    with pytest.raises(tectum.TectumError, match=r"Layer 'Swirl0'.*my\.own\.Swirl\. Replace it"):
        tectum.net.import_network(tmp_path / "net.onnx", INPUTS)
