"""The event engine's clocks and area. Routing takes about a quarter of an hour."""

from collections.abc import Iterator

from benchmarks.harness import Figure, data_folder, tectum, work_folder


def measure() -> Iterator[Figure]:
    events, work = data_folder() / "events", work_folder()
    davis = events / "formats/davis240.aedat"
    sets = {"objects": ("--holdout", 0.2), "nmnist": ()}
    for name, options in sets.items():
        for preset in "paper-fpga", "default":
            model = work / f"{name}-{preset}.tectum"
            tectum("events", "train", events / name, "-o", model, "--preset", preset, *options)
            yield from _verified(f"{preset} on {name}", model, events / name)

    paper = work / "paper-size.tectum"
    options = ("--preset", "paper-fpga", "--sensor", "240x180", "--holdout", 0.2)
    tectum("events", "train", events / "objects", "-o", paper, *options)
    yield from _verified("paper's size on davis240.aedat", paper, davis)
    for board, until in ("zedboard", "synth"), ("ulx3s", "bitstream"):
        target = ("--board", board, "--until", until, "--core-only", "-o", work / f"core-{board}")
        result = tectum("build", paper, *target).result
        for key in "luts", "ffs", "brams", "dsps", "fmax_mhz":
            if result[key] is not None:
                yield Figure(f"paper's size, core only, {board}", result[key], key)


def _verified(name: str, model: object, source: object) -> Iterator[Figure]:
    result = tectum("verify", model, source).result
    for key in "events", "mismatches", "cycles_per_event", "latency_cycles":
        yield Figure(name, result[key], key)
