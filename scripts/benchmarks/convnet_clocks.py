"""The accelerator's clocks in simulation, beside their prediction. The same on any machine."""

from collections.abc import Iterator, Mapping

from benchmarks.harness import Figure
from tectum.boards import BOARDS
from tectum.video.classify.network import build_network
from tectum.video.convnet.from_torch import graph_from_torch
from tectum.video.convnet.network import Network
from tectum.video.convnet.quantiser import quantise
from tectum_sim.cases.networks import EXAMPLES, as_model, example_network, extreme_chips
from tectum_sim.verify.convnet import verify_chips

PRESET_BOARDS = ("zedboard", "ml605", "ulx3s")
_CHIPS = 32


def measure() -> Iterator[Figure]:
    networks = {name: example_network(name) for name in EXAMPLES}
    compact = graph_from_torch(build_network("compact", 10))
    networks["compact"] = quantise(compact, extreme_chips(compact.input_shape, 8, seed=0))
    for board in PRESET_BOARDS:
        yield from _on_board(board, networks)


def _on_board(board: str, networks: Mapping[str, Network]) -> Iterator[Figure]:
    errors = []
    hz = 1e6 * BOARDS[board].family.clock_mhz["video"]
    for name, network in networks.items():
        chips = extreme_chips(network.input_shape, _CHIPS, seed=1)
        batch, one = (verify_chips(as_model(network), x, board=board) for x in (chips, chips[:1]))
        label = f"{name} on {board}"
        yield Figure(label, batch["macs_per_cycle"], "multiply-adds/clock")
        yield Figure(f"{label}, at its design clock", _CHIPS * hz / batch["cycles"], "chips/s")
        yield Figure(f"{label}, one chip", one["cycles"], "clocks")
        yield Figure(label, batch["mismatches"] + one["mismatches"], "mismatches")
        errors += [abs(run["predicted_cycles"] / run["cycles"] - 1) for run in (batch, one)]
    yield Figure(f"largest error of the predicted clocks on {board}", 100 * max(errors), "%")
