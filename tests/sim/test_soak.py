"""A short part of `make soak`."""

from tectum.events.exact import ExactEngine
from tectum.video.convnet.network import Network
from tectum_sim.cases import soak


def test_a_random_shape_under_stalls_and_resets(monkeypatch):
    counts = soak.soak_events(seed=1, count=100_000)
    assert counts["events"] >= 100_000 and counts["resets"] > 2 and counts["reports"]
    assert not counts["mismatches"]

    real = ExactEngine.__call__
    monkeypatch.setattr(
        ExactEngine, "__call__", lambda self, events: real(self, events[::-1].copy())
    )
    assert soak.soak_events(seed=1, count=1000)["mismatches"]


def test_random_graphs_under_stalls_and_resets(monkeypatch):
    counts = soak.soak_graphs(range(6))
    assert (counts["graphs"], counts["mismatches"]) == (6, 0)

    real = Network.run
    monkeypatch.setattr(Network, "run", lambda self, chips: real(self, chips) + 1)
    assert soak.soak_graphs(range(1))["mismatches"]
