"""`python -m tectum_cli.demo`: the paper's scenario on simulated scenes, from training to RTL."""

import time
from pathlib import Path
from typing import Any

import tectum
from tectum.files.cache import cached, source_digest
from tectum.progress import say
from tectum_cli.printing import show

FOLDER = Path("build/demo")
_MODEL = "model.safetensors"
_UNSEEN_SEED = 1000
_UNSEEN_S = 0.5


def demo_model() -> Path:
    """The model of the simulated scenes, which fits every board. It is trained on first use."""

    def train(folder: Path) -> None:
        from tectum.events.simulator.scenario import train_on_flights

        say("Training on simulated flights over a drone, a ground robot, a landing pad and ground.")
        train_on_flights().save(folder / _MODEL)

    return cached("demo", source_digest("tectum.events"), train) / _MODEL


def main(folder: Path = FOLDER) -> None:
    from tectum.events.fpga.device_engine import DeviceEngine
    from tectum.events.outputs.drawing import write_video
    from tectum.events.simulator import CLASSES, SENSOR, STRANGER, fly
    from tectum.events.simulator.scenario import one_after_another, score_flights, write_picture
    from tectum_sim.device import open_driver

    start = time.perf_counter()
    model = tectum.load(demo_model())
    model.save(folder / _MODEL)
    tectum.export(model, folder / "rom")
    flights = {label: fly(label, _UNSEEN_SEED, _UNSEEN_S) for label in (*CLASSES, STRANGER)}
    for label, flight in flights.items():
        flight.save(folder / "flights" / label / "unseen.npy")

    say("Running unseen flights through the RTL, in Verilator.")
    verified = tectum.verify(
        model, [flight.events for flight in flights.values()], rom=folder / "rom"
    )
    if verified["first_difference"]:
        raise SystemExit(f"The RTL differs from the model: {verified['first_difference']}")
    runs = []
    driver: Any
    with open_driver(folder / "rom") as driver:
        for flight in flights.values():
            driver.reset()
            runs.append((flight, DeviceEngine(driver)(flight.events)))

    write_picture(folder / "demo.png", runs)
    write_video(folder / "demo.mp4", CLASSES, SENSOR, one_after_another(runs))
    *known, (_, strange) = runs
    detection = score_flights(known).figures()
    result = {
        "scenes": "simulated",
        **{key: verified[key] for key in ("events", "mismatches", "cycles_per_event")},
        **{key: detection[key] for key in ("precision", "recall", "box_overlap")},
        "stranger_reported": float(strange.reports["found"].mean()),
        "picture": str(folder / "demo.png"),
        "video": str(folder / "demo.mp4"),
        "seconds": time.perf_counter() - start,
    }
    show(result, as_json=False)


if __name__ == "__main__":
    main()
