import pytest

from tectum.boards import SHIPPED_FILES, find_board
from tectum.boards.pll import mmcm_dividers
from tectum.errors import TectumError
from tectum.video.convnet.cost import cost
from tectum.video.convnet.params import preset

MINE = """
family = "xc7"
part = "xc7a100tcsg324-1"
clock_mhz = 100
oscillator_mhz = 50

[budget]
luts = 30000
brams = 80
dsps = 130

[pins]
oscillator = "E3"
uart_rx = "C4"
uart_tx = { pins = "D4", standard = "LVCMOS18" }
"""


@pytest.fixture
def board(tmp_path):
    def read(text=MINE, encoding="utf-8"):
        (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
        return find_board(tmp_path / "mine.toml")

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_gives_a_board(board, encoding):
    mine = board(MINE.replace("\n", "\r\n"), encoding)
    assert (mine.name, mine.family.link.kind, mine.capacity.luts) == ("mine", "serial", 30000)
    assert [(pins.sites, pins.standard, pins.output) for pins in mine.pins().values()] == [
        ("E3", "LVCMOS33", False),
        ("C4", "LVCMOS33", False),
        ("D4", "LVCMOS18", True),
    ]
    assert find_board(mine.table).capacity == mine.capacity


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("luts", "lut", "`budget.lut` is unknown. Did you mean `luts`"),
        ("30000", '"30k"', "`budget.luts` is '30k', and must be a whole number"),
        ("130", "1300", "`budget.dsps` is 1300, and must be from 0 to 240"),
        ('"xc7"', '"ice40"', "`family` is 'ice40'"),
        ('"xc7"', '"ecp5"', "`part` is .* like LFE5U"),
        ("324-1", "324-1; rm", "`part` is"),
        ("= 100", "= 397", "`clock_mhz` is 397.* Use 375"),
        ("oscillator_mhz = 50", "", "`oscillator_mhz` is missing"),
        ('uart_rx = "C4"', "", "`pins.uart_rx` is missing"),
        ('"C4"', '"C4 C5"', "`pins.uart_rx` has 2 pins"),
        ('"C4"', '"E3"', "`pins.uart_rx` has E3, which `pins.oscillator` has too"),
        ('"C4"', '"[exit]"', "`pins.uart_rx` is"),
        ("[pins]", '[pins]\naer_req_n = "A1"', "`pins.aer_data` is missing"),
        ("family", 'platform = "Nope"\nfamily', "`platform` is 'Nope'"),
        ("family", 'platform = "ICEBreakerPlatform"\nfamily', "`platform` ICEBreakerPlatform has"),
        ("= 80", "= ", "line 9"),
    ],
)
def test_a_mistake_is_named_with_its_key(board, old, new, message):
    with pytest.raises(TectumError, match=f"mine.toml: .*{message}"):
        board(MINE.replace(old, new))


def test_the_accelerator_follows_the_budget(board):
    for dsps, tiles in (130, 4), (70, 2):
        mine = board(MINE.replace("130", str(dsps)))
        params = preset(mine)
        needs = cost(params, mine.family).resources
        assert params.tiles == tiles
        assert not mine.lacks(needs.plus(mine.family.link.cost("video", params.memory_bytes)))
    with pytest.raises(TectumError, match=r"smallest ConvNet.* 40 multipliers of 30"):
        preset(board(MINE.replace("130", "30")))


def test_a_platform_gives_the_pins_that_the_built_in_board_has():
    assert set(SHIPPED_FILES) == {"arty-a7-35", "kv260", "ulx3s-25f"}
    small, large = (find_board(name).pins().values() for name in ("ulx3s-25f", "ulx3s"))
    assert set(small) == set(large)


def test_without_pins_a_board_gets_the_core_alone(board):
    assert board(MINE[: MINE.index("[pins]")]).family.link.kind == "core"
    assert find_board("kv260").family.link.kind == "core"


@pytest.mark.parametrize(("oscillator", "mhz"), [(12, 100), (100, 100), (200, 125), (27, 108)])
def test_an_mmcm_makes_the_clock_exactly(oscillator, mhz):
    divider, multiplier, output = mmcm_dividers(oscillator, mhz)
    assert oscillator * multiplier == mhz * divider * output
    assert 600 <= mhz * output <= 1200
