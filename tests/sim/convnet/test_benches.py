import os
from dataclasses import replace

import pytest

from tectum.boards import BOARDS
from tectum.files.model_file import ModelFile
from tectum.video.convnet.network import Network
from tectum.video.convnet.params import preset
from tectum_gateware.convnet.accelerator import Accelerator
from tectum_gateware.convnet.alu import Alu
from tectum_gateware.convnet.convolver import Convolver
from tectum_gateware.convnet.line_buffer import LineBuffer
from tectum_gateware.convnet.mapper import Mapper
from tectum_gateware.convnet.pooler import Pooler
from tectum_sim.benches.accelerator_bench import make_case
from tectum_sim.benches.runner import run_bench
from tectum_sim.cases.networks import (
    TINY,
    example_network,
    extreme_chips,
    random_network,
)
from tectum_sim.verify.convnet import chips_in

pytestmark = pytest.mark.cocotb

WHOLE = "tectum_sim.benches.accelerator_bench"
PORTABLE = replace(TINY, packed=False, tiles=2)


@pytest.mark.parametrize(
    ("name", "block", "params"),
    [
        ("line_buffer", LineBuffer, TINY),
        pytest.param("convolver", Convolver, TINY, id="packed-convolver"),
        pytest.param("convolver", Convolver, PORTABLE, id="portable-convolver"),
        ("pooler", Pooler, preset(BOARDS["ulx3s"])),
        ("alu", lambda params: Alu(), TINY),
        ("mapper", lambda params: Mapper(), TINY),
    ],
)
def test_block(name, block, params):
    run_bench(block(params), "tectum_sim.benches.tile_bench", params, tests=[name])


def random_cases(params, seeds):
    networks = [random_network(params, seed) for seed in seeds]
    return [make_case(net, params, extreme_chips(net.input_shape, 5, 0)) for net in networks]


def test_one_bitstream_takes_several_networks():
    tests = ["runs_each_network_and_the_first_again"]
    run_bench(Accelerator(TINY), WHOLE, random_cases(TINY, [2, 9, 17]), tests=tests)


@pytest.mark.slow
@pytest.mark.parametrize("params", [TINY, PORTABLE], ids=["packed", "portable"])
def test_whole_bench(params):
    cases = random_cases(params, range(2, 10))
    assert run_bench(Accelerator(params), WHOLE, cases) == 5


@pytest.mark.slow
def test_neovus_on_the_zynq_preset():
    params, network = preset(BOARDS["zedboard"]), example_network("neovus")
    case = make_case(network, params, extreme_chips(network.input_shape, 2, 0))
    run_bench(Accelerator(params), WHOLE, [case], tests=["takes_the_predicted_clocks"])


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("MODEL"), reason="`make sim MODEL=...` names one")
def test_the_users_own_model():
    """Four chips, or one input of a network. `tectum verify` runs any number."""
    model = ModelFile.load(os.environ["MODEL"])
    if model.engine != "video":
        pytest.skip("the model is for the other engine")
    params, network = preset(BOARDS["zedboard"]), Network.from_file(model)
    count = 1 if model.is_net else 4
    chips = extreme_chips(network.input_shape, count, 0)
    if source := os.environ.get("INPUT"):
        chips = chips_in(model, source, count)
    case = make_case(network, params, chips)
    run_bench(Accelerator(params), WHOLE, [case], tests=["takes_the_predicted_clocks"])
