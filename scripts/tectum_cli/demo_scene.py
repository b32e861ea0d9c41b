"""`python -m tectum_cli.demo_scene`: preset `scene` on three objects and a stranger in one view."""

from pathlib import Path

import numpy as np

import tectum
from tectum.files.cache import cached, source_digest
from tectum.progress import say
from tectum_cli.printing import show

FOLDER = Path("build/demo-scene")
_MODEL = "model.tectum"
_SCENES_A_CLASS, _FLIGHT_S, _STEPS = 16, 0.15, 1500
_UNSEEN_SEED, _MOVES, _MOVE_US, _HEIGHT_M = 1000, 100, 10_000, 4.2
_VERIFIED_FRAMES = 8


def demo_model() -> Path:
    """It is trained on first use, on flights over one object each."""

    def train(folder: Path) -> None:
        from tectum.events.simulator import write_flights

        say("Training on simulated flights. This takes minutes.")
        write_flights(folder / "flights", range(_SCENES_A_CLASS), _FLIGHT_S)
        model = tectum.events.train(folder / "flights", preset="scene", settings={"steps": _STEPS})
        model.save(folder / _MODEL)

    return cached("demo-scene", source_digest("tectum.events"), train) / _MODEL


def _over_a_crowd() -> np.ndarray:
    """The events of a circle over ground that training has not seen."""
    from tectum.events.simulator import Camera, Pose, Scene
    from tectum.events.simulator.scene import LABELS
    from tectum.events.stream import join_events

    scene, *others = (Scene(label, _UNSEEN_SEED) for label in LABELS)
    rows = [np.hstack([each.sprite for each in pair]) for pair in (others[:2], others[2:])]
    scene.sprite = np.vstack(rows)
    angles = np.linspace(0, np.pi / 2, _MOVES)
    poses = [Pose(0.6 * np.cos(x), 0.3 * np.sin(x), _HEIGHT_M, x / 8) for x in angles]
    camera = Camera(scene, poses[0])
    return join_events([camera.move_to(pose, _MOVE_US) for pose in poses[1:]])


def main(folder: Path = FOLDER) -> None:
    model = tectum.load(demo_model())
    model.save(folder / _MODEL)
    np.save(folder / "crowd.npy", _over_a_crowd())
    rows, film = folder / "objects.csv", folder / "demo.mp4"
    ran = tectum.events.write_run(model, folder / "crowd.npy", rows, video=film)
    say("Running the first frames through the RTL, in Verilator.")
    verified = tectum.verify(model, folder / "crowd.npy", chips=_VERIFIED_FRAMES)
    if verified["first_difference"]:
        raise SystemExit(f"The RTL differs from the model: {verified['first_difference']}")
    result = {key: verified[key] for key in ("mismatches", "cycles_per_event", "latency_cycles")}
    show({"found": ran["found"], **result, "rows": str(rows), "video": str(film)}, as_json=False)


if __name__ == "__main__":
    main()
