"""The feed's rules. The model's time is a clock that the tests move, so load does not matter."""

import queue
import re
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from tectum.errors import TectumError
from tectum.live import feed as module
from tectum.live.feed import Feed, Piece
from tectum_sim.cases.cameras import wait_until


class Rig:
    """A source of 10 pieces a second, and a model."""

    def __init__(self, monkeypatch, room=1000, **options):
        self.now_s, self.sent, self.taken, self._pieces = 1.0, 0, [], queue.Queue()
        clock = SimpleNamespace(monotonic=lambda: self.now_s, sleep=time.sleep)
        monkeypatch.setattr(module, "time", clock)
        self.feed = Feed(lambda: (each for each in iter(self._pieces.get, None)), room, **options)
        self._batches = self.feed.batches()
        assert next(self._batches) == []

    def send(self, count, wait=True):
        for self.sent in range(self.sent + 1, self.sent + count + 1):  # noqa: B020
            self._pieces.put(Piece(self.sent - 1, 1, self.sent / 10))
        wait_until(lambda: self.feed.received == self.sent or not wait)

    def work(self, seconds):
        self.taken += next(self._batches)
        self.now_s += seconds

    def finish(self):
        self._pieces.put(None)
        self.taken += [piece for batch in self._batches for piece in batch]
        assert len(self.taken) + self.feed.lost == self.feed.received == self.sent


def test_a_camera_that_outruns_the_model_loses_its_oldest_until_the_model_keeps_up(monkeypatch):
    rig, ages = Rig(monkeypatch, is_camera=True), []
    rig.send(1)
    for _ in range(50):
        rig.work(0.3)
        ages.append(rig.sent - 1 - rig.taken[-1])
        rig.send(3)
    assert 0 < max(ages) <= 15 and ages[-20:] == [0] * 20
    rig.work(0.01)
    rig.work(0)
    lost = rig.feed.lost
    rig.send(100)
    rig.finish()
    assert rig.feed.lost == lost > 90


def test_a_camera_s_burst_of_buffered_input_waits(monkeypatch):
    rig = Rig(monkeypatch, is_camera=True)
    rig.send(200)
    for number in range(200):
        rig.work(1.5 if number == 100 else 0.05)  # Even a hiccup is covered by the lead so far.
        rig.send(number % 2)
    rig.finish()
    assert rig.taken == list(range(300))


def test_a_pipe_waits_for_any_model_in_little_memory(monkeypatch):
    rig = Rig(monkeypatch, room=2)
    rig.send(50, wait=False)
    while len(rig.taken) < 50:
        rig.work(10)
        assert rig.feed.received <= len(rig.taken) + 2
    rig.finish()
    assert rig.taken == list(range(50))


def dropping(*sessions):
    """Each session gives so many pieces and then fails."""
    left = iter(sessions)

    def read():
        yield from (Piece("piece", 1, 0) for _ in range(next(left, 0)))
        raise TectumError("It is gone.")

    return read


def drained(feed):
    with closing(feed.batches()) as batches:
        return sum(map(len, batches))


def test_a_camera_is_opened_again_after_a_growing_pause(monkeypatch, capfd):
    monkeypatch.setattr(module, "FIRST_PAUSE_S", 0.001)
    monkeypatch.setattr(module, "LONGEST_PAUSE_S", 0.005)
    feed = Feed(dropping(2, 0, 0, 0, 0, 3, 9), 99, is_camera=True, reopen_s=999, limit=6)
    assert (drained(feed), feed.reopened, feed.failure) == (6, 2, None)
    pauses = re.findall(r"gone. Trying again in (\S+) s", capfd.readouterr().err)
    assert pauses == ["0.001", "0.002", "0.004", "0.005", "0.005", "0.001"]


@pytest.mark.parametrize(
    ("first", "options"),
    [(0, {"is_camera": True, "reopen_s": 999}), (2, {"reopen_s": 999}), (2, {"is_camera": True})],
    ids=["never opened", "a pipe", "no patience"],
)
def test_what_is_not_opened_again(first, options):
    feed = Feed(dropping(first, 5), 99, **options)
    assert (drained(feed), str(feed.failure)) == (first, "It is gone.")
