"""`python -m tectum_cli.demo_video [FOLDER]`: the video engine on a simulated street."""

import sys
from pathlib import Path

import tectum
from tectum.files.cache import cached
from tectum.progress import say
from tectum_cli.printing import show

_MODEL = "model.tectum"
_STEPS = 600
_CAMERAS = {"fixed": False, "moving": True}


def demo_model() -> Path:
    """A model of the simulated street's people and cars, trained on first use and then cached."""
    return cached("demo", "video", _train) / _MODEL


def _train(folder: Path) -> None:
    from tectum.video.simulator import write_scene

    say("Training the video demo's model on simulated streets.")
    for seed in range(6):
        write_scene(folder / "train" / f"street-{seed}", seed, frames=30, moving=seed % 2 == 1)
    # Unlike `scene`, this fits every board of `make bitstream`.
    tectum.video.train(folder / "train", "compact", _STEPS).save(folder / _MODEL)


def main(folder: Path) -> None:
    """Run the model on two streets that it has not seen: one from a mast, one from a drone."""
    from tectum.video.scores.curves import plot_curves
    from tectum.video.scores.scoring import DEFAULT_IOU, read_trial, score
    from tectum.video.simulator import write_scene

    model = tectum.load(demo_model())
    model.save(folder / _MODEL)
    trials = []
    for seed, (name, moving) in enumerate(_CAMERAS.items(), 100):
        scene = folder / name
        write_scene(scene, seed, moving=moving)
        found, film = folder / f"{name}.csv", folder / f"{name}.mp4"
        result = tectum.video.write_run(model, scene / "video.mp4", found, video=film)
        trials.append(read_trial(scene / "boxes.csv", found))
        figures = score(trials[-1:])
        show({key: (result | figures)[key] for key in ("camera", "nmotda", "pd", "fppi")}, False)
        show({"video": str(film)}, False)
    plot_curves(trials, DEFAULT_IOU, folder / "curves.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "build/demo-video"))
