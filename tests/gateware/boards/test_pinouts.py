import pytest
from amaranth_boards.arty_z7 import ArtyZ720Platform
from amaranth_boards.ulx3s import ULX3S_85F_Platform

from tectum.boards import BOARDS
from tectum.boards.pins import bits


def sites(board, *ports):
    return [site for port in ports for site in BOARDS[board].pins()[port].sites.split()]


def published(resource):
    return resource.ios[0].names


AER = ("aer_data", "aer_req_n", "aer_ack_n")


@pytest.mark.parametrize("board", BOARDS)
def test_no_pin_is_used_twice(board):
    used = [site for _, site, _ in bits(BOARDS[board].pins())]
    assert len(set(used)) == len(used) > 12


def test_the_arty_z7_is_wired_as_published():
    board = ArtyZ720Platform()
    ja, jb = (list(board.connectors["pmod", number].mapping.values()) for number in (0, 1))
    assert sites("arty-z7-20", *AER) == ja + jb[:4]
    assert sites("arty-z7-20", "led") == published(board.lookup("led"))


def test_the_ulx3s_is_wired_as_published():
    board = ULX3S_85F_Platform()
    gpio = board.connectors["gpio", 0].mapping
    assert sites("ulx3s", *AER) == [gpio[f"{n}+"] for n in range(10)] + [gpio["0-"], gpio["1-"]]
    for port, name in ("oscillator", "clk25"), ("led", "led"):
        assert sites("ulx3s", port) == published(board.lookup(name))
    for name, signal in ("uart", "rx"), ("uart", "tx"):
        (pin,) = (each for each in board.lookup(name).ios if each.name == signal)
        assert sites("ulx3s", f"{name}_{signal}") == published(pin)


def test_the_esp32s_gpio0_is_high_on_every_ulx3s_and_no_output_of_its_is_fought():
    pins = {site: pins for _, site, pins in bits(BOARDS["ulx3s"].pins())}
    assert pins["F1"].held_high
    assert pins["L2"].pull_up and not pins["L2"].output
