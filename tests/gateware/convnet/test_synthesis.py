import json

import pytest

from tectum.boards import BOARDS
from tectum.video.convnet.cost import cost
from tectum.video.convnet.params import PRESETS, preset
from tectum_gateware.convnet.accelerator import Accelerator
from tectum_gateware.convnet.convolver import Convolver
from tectum_gateware.flows.synthesis import synthesise

pytestmark = pytest.mark.slow


def test_every_dsp48e1_does_two_multiplies_with_all_its_registers(tmp_path):
    synthesise(Convolver(PRESETS["xc7"]), "xc7", tmp_path)
    cells = json.loads((tmp_path / "top.json").read_text())["modules"]["top"]["cells"].values()
    dsps = [cell["parameters"] for cell in cells if cell["type"] == "DSP48E1"]
    assert len(dsps) == 28
    assert all(int(dsp[name], 2) for dsp in dsps for name in ("AREG", "BREG", "MREG", "PREG"))


@pytest.mark.parametrize("name", ["zedboard", "ulx3s"])
def test_the_estimate_is_close_to_synthesis(name):
    board = BOARDS[name]
    params = preset(board)
    measured, estimated = synthesise(Accelerator(params), board.family), cost(params, board.family)
    for field in "luts", "ffs", "brams", "dsps":
        assert getattr(measured, field) <= getattr(board, field)
        assert getattr(estimated, field) == pytest.approx(getattr(measured, field), rel=0.1)
