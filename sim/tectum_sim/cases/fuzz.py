"""`make fuzz`: damaged files through our parsers. Each must give a result, or a clear refusal."""

import argparse
import faulthandler
import json
import resource
import shutil
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import partial
from importlib.resources import files
from io import StringIO
from pathlib import Path

import cv2
import joblib
import numpy as np

from tectum.boards import find_board
from tectum.errors import TectumError
from tectum.events.recording import open_recording
from tectum.events.stream import Sensor
from tectum.files.model_file import ModelFile
from tectum.video.data.labels import Boxes, read_boxes, write_boxes
from tectum_firmware.errors import DeviceError
from tectum_firmware.event_input import read_events
from tectum_sim.cases import encoders

_MOST_SECONDS, _MOST_MB = 30, 1024
# Bytes that mean something in some text format.
_TELLING = np.frombuffer(b'\0\n",.-9e[ <{\xff', np.uint8)
_COCO = {
    "images": [{"id": 1, "file_name": "a.png", "width": 64, "height": 48}],
    "categories": [{"id": 7, "name": "car"}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 7, "bbox": [1, 2, 30, 4.5]}],
}
_TEXTS = {
    "coco.json": json.dumps(_COCO),
    "voc.xml": "<annotation><filename>a.png</filename><object><name>car</name><bndbox>"
    "<xmin>1</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax></bndbox></object></annotation>",
    "cvat.xml": '<annotations><track id="0" label="car"><box frame="3" xtl="1" ytl="2" xbr="30.5" '
    'ybr="40" outside="0" rotation="10"/></track></annotations>',
}
# A file for each picture, which lies beside it.
_PER_PICTURE = {
    "yolo": "0 0.5 0.5 0.2 0.25\n1 0.1 0.2 0.1 0.1\n",
    "dota": "gsd:0.1\n1 2 30 2 30 40 1 40 ship 0\n",
    "kitti": "Car 0.00 0 -1.58 5.01 17.33 61.12 40.12 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59\n",
    "visdrone": "1,2,30,40,1,4,0,1\n5,6,7,8,0,0,0,0\n",
}

# It writes a sound file into a folder, and returns that with what reads it.
Sample = Callable[[Path], tuple[Path, Callable[[], object]]]


def mutated(content: bytes, random: np.random.Generator) -> bytes:
    """With a few bytes changed, lost or added, or cut short."""
    data = np.frombuffer(content, np.uint8).copy()
    # Half of the time in the header, where most decisions are made.
    reach = min(len(data), 200) if random.random() < 0.5 else len(data)
    at = random.integers(reach, size=random.integers(1, 5))
    match random.integers(6):
        case 0:
            data[at] ^= 1 << int(random.integers(8))
        case 1:
            data[at[0] : at[0] + 4] = random.choice([0, 0x7F, 0xFF])
        case 2:
            data = np.delete(data, at)
        case 3:
            data = np.insert(data, at, random.integers(256, size=len(at)))
        case 4:
            data[at] = random.choice(_TELLING, len(at))
        case 5:
            data = data[: at[0]]
    return data.tobytes()


def _recording(name: str, folder: Path) -> tuple[Path, Callable[[], object]]:
    encoders.ENCODERS[name](folder / name, encoders.random_events(40, sensor=Sensor(34, 34)))
    return folder / name, lambda: open_recording(folder / name).read()


def _boxes(form: str, folder: Path) -> tuple[Path, Callable[[], object]]:
    with write_boxes(folder / "boxes.csv", form) as write:
        write(Boxes([0, 0, 3], np.arange(1, 13), ["car", "bus", "car"]))
    return folder / "boxes.csv", partial(read_boxes, folder / "boxes.csv")


def _text(
    name: str, text: str, read: Callable[[Path], object], folder: Path
) -> tuple[Path, Callable[[], object]]:
    (folder / name).write_text(text)
    return folder / name, partial(read, folder / name)


def _beside_a_picture(path: Path) -> Boxes:
    cv2.imwrite(path.with_suffix(".png"), np.zeros((48, 64), np.uint8))
    return read_boxes(path.parent)


def _model(folder: Path) -> tuple[Path, Callable[[], object]]:
    ModelFile("video", ("a",), {"x": [1, 2]}, {"y": np.arange(4)}).save(folder / "model")
    return folder / "model", partial(ModelFile.load, folder / "model")


_BOARD = (files("tectum.boards.own") / "arty-a7-35.toml").read_text()
SAMPLES: dict[str, Sample] = {
    **{name: partial(_recording, name) for name in encoders.ENCODERS},
    **{f"{form} boxes": partial(_boxes, form) for form in ("tectum", "mot", "neovision2")},
    **{name: partial(_text, name, text, read_boxes) for name, text in _TEXTS.items()},
    **{
        name: partial(_text, "a.txt", text, _beside_a_picture)
        for name, text in _PER_PICTURE.items()
    },
    "board file": partial(_text, "board.toml", _BOARD, lambda path: find_board(str(path))),
    "on-board text": partial(
        _text, "e.csv", "t_us,x,y,p\n1,2,3,1\n20,4,5,0\n", lambda x: list(read_events(str(x)))
    ),
    "model file": _model,
}


def fuzz(name: str, rounds: int, seed: int, folder: Path) -> Counter[str]:
    """An input that crashes, or passes a cap, stays in `folder`. A hang ends the process."""
    random, counts, folder = np.random.default_rng(seed), Counter[str](), folder / name
    (folder / "work").mkdir(parents=True, exist_ok=True)
    path, read = SAMPLES[name](folder / "work")
    read()
    content, before_mb = path.read_bytes(), _peak_mb()
    for number in range(rounds):
        path.write_bytes(mutated(content, random))
        faulthandler.dump_traceback_later(_MOST_SECONDS, exit=True, file=2)
        failure = None
        try:
            with redirect_stderr(StringIO()):
                read()
            counts["read"] += 1
        except TectumError, DeviceError:
            counts["refused"] += 1
        except Exception:
            failure = traceback.format_exc(limit=-2)
        finally:
            faulthandler.cancel_dump_traceback_later()
        if _peak_mb() > before_mb + _MOST_MB:
            failure, before_mb = f"It took over {_MOST_MB} MB.", _peak_mb()
        if failure:
            counts["crashed"] += 1
            print(shutil.copyfile(path, folder / f"{number}-{path.name}"), failure, file=sys.stderr)
    return counts


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5000, help="for each kind of file")
    parser.add_argument("--seed", type=int, default=0)
    options, totals = parser.parse_args(), Counter(crashed=0)
    jobs = (
        joblib.delayed(fuzz)(name, options.rounds, options.seed, Path("build/fuzz"))
        for name in SAMPLES
    )
    for counts in joblib.Parallel(-1)(jobs):
        totals.update(counts)
    print(json.dumps({"kinds": len(SAMPLES), **totals}))
    sys.exit(bool(totals["crashed"]))


if __name__ == "__main__":
    main()
