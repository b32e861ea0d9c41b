"""`make soak`: the RTL beside the exact models, on random designs, with stalls and resets."""

import argparse
import json
import sys
from collections import Counter
from contextlib import suppress
from typing import Any

import joblib
import numpy as np

from tectum.boards import find_board
from tectum.errors import TectumError
from tectum.events.fpga.patterns import busy_stream
from tectum.events.params import EventParams
from tectum.events.stream import Sensor
from tectum.progress import track
from tectum.video.convnet.params import preset
from tectum_sim.cases.networks import as_model, extreme_chips, random_network, with_tiny_convnet
from tectum_sim.cases.random_model import random_model
from tectum_sim.device import open_driver
from tectum_sim.verify.events import Comparison

_STALLS = 0, 0, 0.05, 0.2, 0.5
_LONGEST_STREAM, _CHUNK = 2_000_000, 100_000
# In each stream. More would spend most clocks on the sweep that follows an expiry.
_SILENCES = 10
# A board with room for any shape.
_ROOMY = {"luts": 10**7, "ffs": 10**7, "brams": 10**5, "dsps": 10**5}
_BOARD = {"name": "roomy", "part": "xczu19eg-ffvc1760-2-e", "budget": _ROOMY}


def random_shape(seed: int) -> EventParams:
    random = np.random.default_rng(seed)

    def pick(*choices: Any) -> Any:
        return choices[random.integers(len(choices))]

    while True:
        width, height, depth = random.integers((12, 12, 1), (200, 160, 8)).tolist()
        windows = random.integers(64, (3000, 3000, 6000)).tolist()
        with suppress(TectumError):
            return EventParams(
                Sensor(width, height),
                pick(2, 2, 3, 5, 11),
                **dict(
                    zip(("count_window", "class_window", "detect_window"), windows, strict=True)
                ),
                crop=pick(None, None, (3, 2, width - 5, height - 4)),
                downscale=pick(1, 1, 2, 4),
                hot_pixel_mask=pick(False, True),
                refractory_us=pick(0, 40, 1000),
                neighbour_us=pick(0, 0, 5000),
                subsample=pick(1, 2, 4),
                count_bits=pick(2, 3, 5, 7),
                polarity=pick(False, True),
                trees=pick(1, 1, 2, 3),
                depth=depth,
                words=int(random.integers(2, 2**depth + 1)),
                cells=pick((1, 1), (1, 1), (2, 3)),
                square_root=pick(False, True),
                weight_bits=pick(2, 6, 16, 34),
                background=pick(None, 1),
                detector=pick("paper", "box"),
                expiry_us=pick(0, 30_000_000, 60_000_000),
            )


def soak_events(seed: int, count: int) -> Counter[str]:
    """At least `count` events through one shape, in streams that each begin with a reset."""
    model, random = random_model(random_shape(seed), seed), np.random.default_rng(seed)
    driver: Any
    with open_driver(model.to_file(), find_board(_BOARD)) as driver:
        comparison, buses, resets = Comparison(model, driver), driver.link.buses, 0
        while comparison.totals["events"] < count and not comparison.first_difference:
            length = int(random.integers(1, min(count // 2, _LONGEST_STREAM)))
            events = busy_stream(
                model.params, length, int(random.integers(2**31)), _SILENCES / length
            )
            buses.stall(random.choice(_STALLS), int(random.integers(2**31)))
            comparison.run(f"shape {seed}", np.array_split(events, length // _CHUNK + 1))
            # The next reset meets a full pipeline, whose results nobody has taken.
            for word in driver.encode(events[: random.integers(200)]).tolist():
                buses.model["s_axis__tdata"], buses.model["s_axis__tvalid"] = word, 1
                buses.run(1)
            buses.model["s_axis__tvalid"], resets = 0, resets + 1
    if comparison.first_difference:
        print(comparison.first_difference, model.params, file=sys.stderr)
    counts = {key: comparison.totals[key] for key in ("events", "reports", "mismatches")}
    return Counter(counts | {"shapes": 1, "resets": resets})


def soak_graphs(seeds: range) -> Counter[str]:
    """On a grid so small that every buffer wraps. Each graph runs again after a broken-off job."""
    board, counts = with_tiny_convnet("zedboard"), Counter[str]()
    driver: Any
    for seed in seeds:
        network, random = random_network(preset(board), seed), np.random.default_rng(seed)
        chips = extreme_chips(network.input_shape, 4, seed)
        with open_driver(as_model(network), board) as driver:
            driver.link.buses.stall(random.choice(_STALLS), seed)
            first = driver.classify(chips)
            driver.registers.write(start=1)
            driver.link.buses.run(int(random.integers(driver.cycles)))
            driver.reset()
            wrong = int(
                (np.array([first, driver.classify(chips[::-1])[::-1]]) != network.run(chips)).sum()
            )
        if wrong:
            print(f"graph {seed}: {wrong} outputs differ.", file=sys.stderr)
        counts.update(graphs=1, resets=1, outputs=2 * first.size, mismatches=wrong)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, usual in ("events", 10**9), ("shapes", 50), ("graphs", 1000), ("seed", 0):
        parser.add_argument(f"--{name}", type=int, default=usual, help=f"default: {usual:,}")
    options = parser.parse_args()
    shapes, graphs = (
        range(options.seed, options.seed + n) for n in (options.shapes, options.graphs)
    )
    jobs = [joblib.delayed(soak_events)(seed, -(-options.events // len(shapes))) for seed in shapes]
    jobs += [joblib.delayed(soak_graphs)(graphs[at : at + 50]) for at in range(0, len(graphs), 50)]
    totals = Counter(mismatches=0)
    for counts in track(
        joblib.Parallel(-1, return_as="generator_unordered")(jobs), "Soaking", len(jobs)
    ):
        totals.update(counts)
    print(json.dumps(totals))
    sys.exit(bool(totals["mismatches"]))


if __name__ == "__main__":
    main()
