"""Time and peak memory of finding large data sets. The pictures and the recordings are tiny."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import Figure, work_folder

_PICTURES, _RECORDINGS, _BOXES = 100_000, 50_000, 4
_VOC_OBJECT = (
    "<object><name>a</name>"
    "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></object>"
)
# In a process of its own, so that the peak is this job's. `ru_maxrss` would be the parent's too.
_FINDING = """
import re, sys, time
from tectum.events.data.dataset import open_dataset
from tectum.video.data.dataset import open_clips
start = time.perf_counter()
(open_dataset if "recordings" in sys.argv[1] else open_clips)(sys.argv[1], "train")
seconds, status = time.perf_counter() - start, open("/proc/self/status").read()
print(seconds, re.search(r"VmHWM:\\s*(\\d+)", status)[1])
"""


def _files() -> Iterator[tuple[str, bytes | str]]:
    picture = cv2.imencode(".jpg", np.zeros((32, 32, 3), np.uint8))[1].tobytes()
    for number in range(_PICTURES):
        yield f"YOLO/images/{7 * number}.jpg", picture
        yield f"YOLO/labels/{7 * number}.txt", "0 0.5 0.5 0.2 0.2\n" * _BOXES
        yield (
            f"VOC/Annotations/{7 * number}.xml",
            f"<annotation>{_VOC_OBJECT * _BOXES}</annotation>",
        )
    yield "VOC/ImageSets/Main/train.txt", "".join(f"{7 * n}\n" for n in range(_PICTURES))
    box = {"category_id": 1, "bbox": [1.5, 2.5, 3.5, 4.5], "segmentation": [[1.25] * 40]}
    coco = {
        "images": [{"id": n, "file_name": f"{7 * n}.jpg"} for n in range(_PICTURES)],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [box | {"image_id": n // _BOXES} for n in range(_BOXES * _PICTURES)],
    }
    yield "COCO/annotations/instances_train2017.json", json.dumps(coco)
    events = np.column_stack([np.arange(50), np.ones((50, 3), int)])
    with tempfile.TemporaryFile() as file:
        np.save(file, events)
        file.seek(0)
        recording = file.read()
    for number in range(_RECORDINGS):
        yield f"recordings/{number % 2}/{number}.npy", recording
        yield f"boxed recordings/{number}.npy", recording
        yield (
            f"boxed recordings/{number}.boxes.csv",
            f"t_us,x,y,w,h,label\n0,0,0,5,5,{number % 2}\n",
        )


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory(dir=work_folder()) as folder:
        for name, content in _files():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        for link in "VOC/JPEGImages", "COCO/train2017":
            Path(folder, link).symlink_to("../YOLO/images")
        for name in "YOLO", "VOC", "COCO", "recordings", "boxed recordings":
            printed = subprocess.check_output([sys.executable, "-c", _FINDING, name], cwd=folder)
            seconds, peak_kb = map(float, printed.split())
            yield Figure(f"{name}: time", seconds, "s")
            yield Figure(f"{name}: peak memory", peak_kb / 1024, "MB")
