import numpy as np
import onnx
import onnxruntime
import pytest

from tectum_sim.cases.graphs import GraphWriter


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, net = tmp_path_factory.mktemp("net"), GraphWriter((3, 12, 12), 0)
    x = net.node("Relu", net.convolve(net.input, 8, (3, 3), pads=[1] * 4))
    x = net.node("Add", x, net.convolve(x, 8, (3, 3), pads=[1] * 4, group=8))
    onnx.save(net.model(net.node("Softmax", net.connect(x, 4)), x), folder / "net.onnx")
    np.save(folder / "x.npy", np.random.default_rng(0).random((16, 3, 12, 12), "f4"))
    return folder


def test_import_run_and_verify(tectum, folder):
    network, inputs, model = folder / "net.onnx", folder / "x.npy", folder / "net.tectum"
    report = tectum.json("net", "import", network, "-o", model, "--calibrate", inputs)
    macs = 144 * 8 * (27 + 9 + 4)
    assert (report["macs"], report["host_operators"]) == (macs, ["Softmax"])
    assert all(layer["snr_db"] > 25 for layer in report["layers"])

    for on in "cpu", "rtl":
        tectum.json("net", "run", model, inputs, "-o", folder / f"{on}.npz", "--on", on)
    session = onnxruntime.InferenceSession(network)
    wanted = session.run(None, {"x": np.load(inputs)})
    with np.load(folder / "cpu.npz") as cpu, np.load(folder / "rtl.npz") as rtl:
        for output, values in zip(session.get_outputs(), wanted, strict=True):
            np.testing.assert_allclose(cpu[output.name], values, atol=0.06)
            np.testing.assert_array_equal(rtl[output.name], cpu[output.name])

    verified = tectum.json("verify", model, inputs, "--chips", 2)
    assert (verified["macs"], verified["mismatches"]) == (2 * macs, 0)
    assert "Use `tectum net ...`" in tectum.fails("events", "run", model, inputs)


def test_an_input_is_never_overwritten(tectum, folder):
    network, inputs = folder / "net.onnx", folder / "x.npy"
    before = inputs.read_bytes()
    tectum.fails("net", "import", network, "-o", inputs, "--calibrate", inputs)
    assert inputs.read_bytes() == before
