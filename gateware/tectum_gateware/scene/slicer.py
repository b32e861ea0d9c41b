"""Which count of its frame each event goes to."""

from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib.data import StructLayout
from amaranth.utils import exact_log2

from tectum.events.params import EventParams
from tectum.events.scene.params import FrameParams
from tectum_gateware.events import payloads
from tectum_gateware.events.loaded import loaded_settings
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.lib.arithmetic import bits_for, is_below, pixel_index, times
from tectum_gateware.lib.delay import delay


def sliced(params: FrameParams) -> StructLayout:
    """`channels` has a bit for the count that a kept event raises.

    A word that `ends` its frame, or that finds it `expired`, has the frame's `events`.
    """
    height, width, channels = params.frame_shape
    counting = {"pixel": bits_for(width * height), "channels": channels, "fate": 2}
    events = params.front.detect_window.bit_length()
    return StructLayout(counting | {"ends": 1, "expired": 1, "t_us": 32, "events": events})


class Slicer(Pipeline):
    """Matches `tectum.events.scene.frames.slice_of`. Words pass from `i` to `o` in 4 clocks."""

    latency = 4
    takes = staticmethod(payloads.windowed)

    def __init__(self, frames: FrameParams, writes: np.ndarray | None = None) -> None:
        self._frames = frames
        super().__init__(frames.front, writes)

    def gives(self, params: EventParams) -> Any:
        return sliced(self._frames)

    def build(self, m: Module) -> None:
        word, frames = self.i.payload, self._frames
        count = Signal(range(self.params.detect_window + 1))
        is_empty = Signal(init=1)
        kept, expired, ends = delay(m, self.kept), self.taken & word.expired, word.ends
        with m.If(expired):
            m.d.sync += [count.eq(self.kept), is_empty.eq(~self.kept)]
        with m.Elif(self.kept):
            m.d.sync += [count.eq(Mux(ends, 0, count + 1)), is_empty.eq(ends)]
        first_us = Signal(32, reset_less=True)
        with m.If(is_empty | expired):
            m.d.sync += first_us.eq(word.t_us)
        held, is_new = delay(m, count), delay(m, expired)

        # Whether the event lies in each slice or a later one, three clocks on.
        reached = [Const(1)]
        if frames.slices > 1:
            expiry_us = loaded_settings(m, self.load, self.writes).expiry_us
            slice_us = delay(m, (expiry_us + (frames.slices - 1))[exact_log2(frames.slices) :])
            age_us = delay(m, (delay(m, word.t_us) - first_us)[:32])
            for later in range(1, frames.slices):
                by_count = delay(m, ~is_new & (held >= later * frames.slice_events), 2)
                is_young = is_below(age_us[:31], delay(m, times(slice_us, later)[:31]))
                reached.append(by_count | ~delay(m, is_young) & ~delay(m, age_us[31]))
        polarities = delay(m, Cat(kept & ~delay(m, word.p), kept & delay(m, word.p)), 2)
        within = (
            own & ~later for own, later in zip(reached, [*reached[1:], Const(0)], strict=True)
        )
        self.answer(
            m,
            pixel=delay(m, pixel_index(m, word.x, word.y, self.params), 2),
            channels=delay(m, Cat(Mux(each, polarities, 0) for each in within)),
            events=delay(m, Mux(is_new, held, self.params.detect_window), 3),
        )
