"""Published networks through `tectum net`: their clocks, their errors, and their speed on the CPU.

They are calibrated on crops of training clips, and compared on crops of test clips.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from benchmarks import onnx_peer
from benchmarks.harness import Figure, best_seconds, data_folder, made, tectum, work_folder
from benchmarks.interfaces import Job
from tectum.boards import BOARDS, DEFAULT_BOARD
from tectum.files.model_file import ModelFile
from tectum.files.splits import Purpose
from tectum.net.inputs import Levels
from tectum.net.trained import TrainedNet
from tectum.threads import CORES
from tectum.video.data.dataset import open_clips
from tectum_sim.cases import architectures

# The architecture, the side of its input, and its weights on the model hub.
NETWORKS = {
    "ResNet-18": (architectures.resnet18, 224, "timm/resnet18.a1_in1k"),
    "MobileNetV2": (architectures.mobilenetv2, 224, "timm/mobilenetv2_100.ra_in1k"),
    "YOLOv5n-320": (architectures.YoloV5n, 320, None),
    "YOLOv8n-320": (architectures.YoloV8n, 320, None),
}
_IMAGENET = Levels((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_CROPS, _TIMED = 64, 16


def crops(part: Purpose, side: int) -> np.ndarray:
    """Seeded squares of real frames, from each clip in turn, as ImageNet's networks take them."""
    sets = [data_folder() / "video" / name for name in ("fixed", "moving", "stills")]
    clips, random = [*open_clips(sets, part).main], np.random.default_rng(0)
    pictures = []
    for number in range(_CROPS):
        frames = clips[number % len(clips)].frames
        *_, frame = islice(frames, int(random.integers(1, 40)))
        sides = frame.image.shape[:2]
        size = int(min(sides) * random.uniform(0.4, 1))
        top, left = (random.integers(each - size + 1) for each in sides)
        square = frame.image[top : top + size, left : left + size, ::-1]
        pictures.append(cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA))
    batch = _IMAGENET.batch(np.array(pictures), {"channels_last": False, "shape": (3, side, side)})
    return np.ascontiguousarray(batch)


def _crops_file(part: Purpose, side: int) -> Path:
    return made(f"crops-{part}-{side}.npy", lambda path: np.save(path, crops(part, side)))


def _in_batches(net: TrainedNet, inputs: np.ndarray, batch: int) -> None:
    for start in range(0, len(inputs), batch):
        net.run(inputs[start : start + batch])


def _write_onnx(name: str, samples: np.ndarray, path: Path) -> None:
    build, side, weights = NETWORKS[name]
    torch.manual_seed(0)
    module = build()
    if weights:
        module.load_state_dict(load_file(hf_hub_download(weights, "model.safetensors")))
    else:
        architectures.settled(module, torch.from_numpy(samples[:8]))
    onnx_peer.write_onnx(module.eval(), path, side)


def measure() -> Iterator[Figure]:
    for name in NETWORKS:
        yield from measure_one(name)


def measure_one(name: str) -> Iterator[Figure]:
    _, side, is_trained = NETWORKS[name]
    seen, unseen = _crops_file("train", side), _crops_file("test", side)
    samples, inputs, model = np.load(seen), np.load(unseen), work_folder() / f"{name}.tectum"
    network = made(f"{name}.onnx", partial(_write_onnx, name, samples))
    imported = tectum("net", "import", network, "-o", model, "--calibrate", seen)
    yield Figure(f"{name}: net import", imported.seconds, "s")
    yield Figure(f"{name}: net import", imported.peak_mb, "MB")
    verified = tectum("verify", model, unseen)
    hz, result = 1e6 * BOARDS[DEFAULT_BOARD].family.clock_mhz["video"], verified.result
    yield Figure(f"{name}: verify", verified.seconds, "s")
    for key in "macs", "cycles", "predicted_cycles", "mismatches":
        yield Figure(f"{name}: one input on the Zynq", result[key], key)
    yield Figure(f"{name}: at the design clock", hz / result["cycles"], "inputs/s")
    yield Figure(f"{name}: at the design clock", 2e-9 * hz * result["macs_per_cycle"], "GOP/s")

    net, files = (
        TrainedNet.from_file(ModelFile.load(model)),
        onnx_peer.with_int8(network, samples[:32]),
    )
    if is_trained:
        floats, theirs = (onnx_peer.outputs(path, inputs) for path in files.values())
        (ours,) = net.run(inputs).values()
        for label, logits in ("integer", ours), ("ONNX Runtime int8", theirs):
            each = [np.corrcoef(*pair)[0, 1] for pair in zip(logits, floats, strict=True)]
            same = np.mean(logits.argmax(axis=1) == floats.argmax(axis=1))
            yield Figure(f"{name}, {label}: mean correlation with float", np.mean(each), "")
            yield Figure(f"{name}, {label}: least correlation with float", min(each), "")
            yield Figure(f"{name}, {label}: the same best class", 100 * same, "%")
    one = made(f"crop-{side}.npy", lambda path: np.save(path, inputs[:1]))
    for batch_file, count in (one, 1), (unseen, _CROPS):
        command = "net", "run", model, batch_file, "-o", work_folder() / "outputs.npz"
        yield from Job(f"{name}: net run, {count} inputs", command).figures()
    timed, threads = inputs[:_TIMED], CORES
    for batch in 1, _TIMED:
        seconds = best_seconds(partial(_in_batches, net, timed, batch), 3)
        yield Figure(f"{name}, batches of {batch}: integer", _TIMED / seconds, "inputs/s")
        for kind, path in files.items():
            rate = onnx_peer.rate(path, timed, threads, (batch,))
            yield Figure(f"{name}, batches of {batch}: ONNX Runtime {kind}", rate, "inputs/s")
