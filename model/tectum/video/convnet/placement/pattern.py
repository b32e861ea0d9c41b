"""The words that a DMA reads or writes in a pass."""

from dataclasses import dataclass

import numpy as np

from tectum.integers import divide_up
from tectum.video.convnet.grid import BURST_WORDS
from tectum.video.convnet.words import LOOPS, PATTERN, Area


@dataclass(frozen=True)
class Pattern:
    """Runs of `words`, in `loops` of (turns, stride), the innermost first. All counts are words."""

    area: Area
    first: int
    words: int
    loops: tuple[tuple[int, int], ...]
    chip_stride: int

    @classmethod
    def simplest(
        cls, area: Area, first: int, words: int, loops: list[tuple[int, int]], chip_stride: int
    ) -> Pattern:
        """Runs that follow each other become one, which gives longer bursts."""
        loops = [loop for loop in loops if loop[0] > 1]
        while loops and loops[0][1] == words:
            words *= loops.pop(0)[0]
        return cls(area, first, words, tuple(loops), chip_stride)

    def packed(self) -> int:
        fields: dict[str, int] = {}
        covered = 0
        for number, (turns, stride) in enumerate([*self.loops, *[(1, 0)] * LOOPS][:LOOPS]):
            fields |= {
                f"more_turns_{number}": turns - 1,
                f"jump_{number}": (stride - covered) * (turns > 1),
            }
            covered += (turns - 1) * stride
        fields[f"jump_{LOOPS}"] = self.chip_stride - covered
        return PATTERN.pack(
            area=self.area, first_word=self.first, more_words=self.words - 1, **fields
        )

    def bursts(self, chips: int) -> np.ndarray:
        """The length of each burst. One ends with its run, or at a multiple of the longest."""
        starts = np.array([self.first])
        for turns, stride in (*self.loops, (chips, self.chip_stride)):
            starts = (stride * np.arange(turns)[:, None] + starts).ravel()
        lead = starts[:, None] % BURST_WORDS
        edges = BURST_WORDS * np.arange(divide_up(self.words, BURST_WORDS) + 2) - lead
        lengths = np.diff(edges.clip(0, self.words)).ravel()
        return lengths[lengths > 0]
