"""The k-d tree as 49-bit nodes, and as the full binary tree that the engine walks."""

from typing import NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.hardware.layout import Layout

# Children count from 1. `dx` and `dy` are signed.
NODE = Layout(dy=3, dx=3, threshold=6, word=12, right=12, left=12, leaf=1)
# In an inner node's `word`: probe the counts of the polarity that the event does not have.
OTHER_PLANE = 1
MAX_THRESHOLD = (1 << NODE.widths["threshold"]) - 1


class Levels(NamedTuple):
    """A tree padded to full depth. Node `n` has children `2n` and `2n + 1`; the root is 1.

    The first four have an entry for each inner node (and an unused 0), `word` for each leaf.
    """

    dx: np.ndarray
    dy: np.ndarray
    other_plane: np.ndarray
    threshold: np.ndarray
    word: np.ndarray


def pack_nodes(**fields: np.ndarray) -> np.ndarray:
    """Nodes from an integer array for each field of `NODE`."""
    return NODE.pack(**{name: np.asarray(a, np.int64) for name, a in fields.items()})


def from_levels(levels: Levels) -> np.ndarray:
    """The nodes of a full tree."""
    inner = np.arange(1, len(levels.word))
    tests = pack_nodes(
        dx=levels.dx[1:],
        dy=levels.dy[1:],
        threshold=levels.threshold[1:],
        word=levels.other_plane[1:] * OTHER_PLANE,
        left=2 * inner,
        right=2 * inner + 1,
    )
    return np.concatenate([tests, pack_nodes(word=levels.word, leaf=np.ones(len(levels.word)))])


def to_levels(nodes: np.ndarray, depth: int) -> Levels:
    """Pad a tree to `depth`: both children of an early leaf are that leaf again.

    Takes any bits, as hardware would, so that `verify` can show what a damaged ROM does.
    """
    *inner, leaves = _walk(nodes, depth)
    tests = np.concatenate([[0], *inner])
    tests[NODE.field(tests, "leaf") == 1] = 0
    dx, dy = ((NODE.field(tests, name) ^ 4) - 4 for name in ("dx", "dy"))
    other_plane = NODE.field(tests, "word") & OTHER_PLANE
    return Levels(dx, dy, other_plane, NODE.field(tests, "threshold"), NODE.field(leaves, "word"))


def check_tree(nodes: np.ndarray, depth: int, words: int) -> None:
    leaves = _walk(nodes, depth)[-1]
    if not NODE.field(leaves, "leaf").all():
        raise TectumError(f"The k-d tree has a path that reaches no leaf in {depth} levels.")
    if (highest := NODE.field(leaves, "word").max()) >= words:
        raise TectumError(f"The k-d tree gives word {highest}, but there are {words} words.")


def tree_depth(nodes: np.ndarray, deepest: int) -> int:
    """The levels of the longest path, or `deepest` if that is less."""
    ended = (NODE.field(level, "leaf").all() for level in _walk(nodes, deepest))
    return next((depth for depth, done in enumerate(ended) if done), deepest)


def _walk(nodes: np.ndarray, depth: int) -> list[np.ndarray]:
    """The nodes on each level, left to right."""
    table = np.zeros(1 << NODE.widths["left"], np.int64)
    table[1 : len(nodes) + 1] = nodes[: len(table) - 1]
    levels = [table[1:2]]
    for _ in range(depth):
        level = levels[-1][:, None]
        children = table[np.hstack([NODE.field(level, "left"), NODE.field(level, "right")])]
        levels.append(np.where(NODE.field(level, "leaf"), level, children).ravel())
    return levels
