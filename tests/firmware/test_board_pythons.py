"""The drivers from tectum_firmware.pyz, in a board's Python, against the UDP system's RTL."""

import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tectum
from tectum.events.fpga.patterns import busy_stream
from tectum.exporting import FIRMWARE_FILE, export
from tectum_firmware.tail.operators import OPERATORS
from tectum_sim.cases.graphs import GraphWriter
from tectum_sim.cases.networks import with_tiny_convnet
from tectum_sim.cases.scenes import random_scene, recorded, small_board
from tectum_sim.device import open_driver
from tectum_sim.links.boards import UdpBoard
from tectum_sim.links.simulated import cached_model

pytestmark = pytest.mark.slow


def evaluated(python, folder, code, **arrays):
    """The list of arrays that `code` leaves in `out`. It finds the `arrays` in `given`."""
    np.savez(folder / "given.npz", **arrays)
    program = (
        f"import sys, numpy as np; sys.path.insert(0, {FIRMWARE_FILE!r})\n"
        "from tectum_firmware.connect import connect\n"
        f"given = np.load('given.npz')\n{code}\nnp.savez('out.npz', *out)"
    )
    subprocess.run([python, "-W", "error::RuntimeWarning", "-c", program], cwd=folder, check=True)
    with np.load(folder / "out.npz") as out:
        return list(out.values())


def on_a_board(python, manifest, folder, calls, memory_bytes=None, **arrays):
    options = {"memory_bytes": memory_bytes} if memory_bytes else {}
    with UdpBoard(cached_model(manifest, "UdpSystem", **options)) as board:
        code = f"with connect('.', {board.url!r}) as driver: out = {calls}"
        return evaluated(python, folder, code, **arrays)


def test_events_whose_times_need_64_bits(python, model, tmp_path, assert_exact):
    events = busy_stream(model.params, 3000, seed=1)
    events["t_us"] += 2**50 - events["t_us"][1500]
    calls = "[*driver.process(given['e']), driver.reset() or driver.reports(given['e'])]"
    *answer, alone = on_a_board(
        python, export(model.to_file(), tmp_path), tmp_path, calls, e=events
    )
    assert len(assert_exact(model, events, answer).reports) > 1
    np.testing.assert_array_equal(alone, answer[1])


def test_an_imported_network_with_a_tail(python, tmp_path):
    writer, inputs = GraphWriter((3, 9, 8), 0), np.random.default_rng(0).normal(size=(9, 3, 9, 8))
    maps = writer.node("Relu", writer.convolve(writer.input, 6, (3, 3)))
    graph = writer.model(writer.node("Softmax", writer.connect(maps, 4)))
    (tmp_path / "net.onnx").write_bytes(graph.SerializeToString())
    net = tectum.net.import_network(tmp_path / "net.onnx", inputs.astype("f4"))
    manifest = export(net, tmp_path, with_tiny_convnet("zedboard"))
    (got,) = on_a_board(python, manifest, tmp_path, "driver.run(given['x']).values()", x=inputs)
    np.testing.assert_allclose(got, *net.run(inputs).values(), rtol=1e-5)


def test_the_objects_and_tracks_of_a_scene(python, tmp_path):
    model = random_scene(1)
    manifest, events = export(model.to_file(), tmp_path, small_board()), recorded(model, 1500)
    with open_driver(tmp_path) as driver:
        expected = driver.reports(events)
    (got,) = on_a_board(python, manifest, tmp_path, "[driver.reports(given['e'])]", 2**21, e=events)
    assert expected["found"].any()
    np.testing.assert_array_equal(got, expected)


def test_every_operator_of_the_tail(python, model, tmp_path):
    export(model.to_file(), tmp_path, self_test=False)
    tail = runpy.run_path(Path(__file__).with_name("test_tail.py"))
    arrays, calls = {"x": tail["X"]}, []
    for case, (name, constants, options) in enumerate(tail["CASES"]):
        own = {f"c{case}_{n}": np.asarray(value) for n, value in enumerate(constants)}
        arrays |= own
        calls.append(f"OPERATORS[{name!r}](*map(given.get, {['x', *own]}), **{options})")
    code = f"from tectum_firmware.tail.operators import OPERATORS\nout = [{', '.join(calls)}]"
    for call, got in zip(calls, evaluated(python, tmp_path, code, **arrays), strict=True):
        wanted = np.asarray(eval(call, {"OPERATORS": OPERATORS, "given": arrays}))
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5, err_msg=call)
