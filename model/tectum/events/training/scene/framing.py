"""Picks a frame's pixels and its length to suit the recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tectum.events.params import MAX_EXPIRY_US, MAX_WINDOW, MIN_WINDOW, EventParams
from tectum.events.scene.params import FRONT_SETTINGS, FrameParams
from tectum.events.training.corpus import Corpus
from tectum.events.training.scene.reels import Reel
from tectum.events.training.settings import Settings
from tectum.integers import divide_up
from tectum_firmware.overlap import centres, sizes

# On more pixels the network would take over 200,000 clocks of a Zynq.
_MOST_PIXELS = 24_000
_CLIP_SLICES, _LONGEST_CLIP_US = 4, 1_000_000
# Without boxes, a frame has an event for so many pixels.
_PIXELS_AN_EVENT = 5
_FRAME_US = 10_000, 1_500_000
# With boxes, a frame ends when an object has moved by this share of its size.
_SMEAR, _BOXED_FRAME_US = 0.15, (10_000, 100_000)
# Objects smaller than this need cells of 4 pixels.
_SMALL_PIXELS = 20


def designs(
    corpus: Corpus, has_hot_pixels: bool, is_clips: bool, pinned: Settings
) -> Iterator[FrameParams]:
    """Views, filters and slices, from the finest that is quick enough to ever coarser ones.

    The refractory filter tames pixels that turn hot only later.
    """
    usual: dict[str, Any] = {
        "refractory_us": 0 if is_clips else 1000,
        "neighbour_us": 0,
        "expiry_us": 1,
    }
    usual |= {"hot_pixel_mask": has_hot_pixels}
    given = {name: pinned[name] for name in FRONT_SETTINGS if name in pinned}
    for downscale in [given["downscale"]] if "downscale" in given else (1, 2, 4, 8, 16, 32):
        usual["downscale"] = downscale
        front = EventParams(corpus.sensor, 2, **usual | given)
        if front.field.width * front.field.height <= _MOST_PIXELS or "downscale" in given:
            yield FrameParams(front, pinned.get("slices", _CLIP_SLICES if is_clips else 1))


def choose_frames(
    design: FrameParams, reels: Sequence[Reel], is_clips: bool, pinned: Settings
) -> FrameParams:
    """A clip is one frame. Where no boxes tell how fast things move, a frame ends by its count."""
    front = design.front
    pixels = front.field.width * front.field.height
    events: float
    if is_clips:
        longest_us = np.quantile([reel.marks["t_us"][-1] + 1 for reel in reels], 0.95)
        events, frame_us = MAX_WINDOW, min(1.01 * longest_us, _LONGEST_CLIP_US)
    elif speeds := [speed for reel in reels for speed in _speeds(reel)]:
        frame_us = np.clip(_SMEAR / max(np.median(speeds), 1e-12), *_BOXED_FRAME_US)
        frame_us = pinned.get("frame_us", frame_us)
        counts = [np.bincount(reel.marks["t_us"] // int(frame_us)) for reel in reels]
        events = max(np.quantile(np.concatenate(counts), 0.9), pixels / _PIXELS_AN_EVENT)
    else:
        events = pinned.get("frame_events", pixels * front.downscale**0.5 / _PIXELS_AN_EVENT)
        lengths = [np.diff(reel.marks["t_us"][:: max(int(events), 1)]) for reel in reels]
        slow_us = np.quantile(np.concatenate([*lengths, _FRAME_US[:1]]), 0.95)
        frame_us = np.clip(2 * slow_us, *_FRAME_US)
    whole_events = pinned.get(
        "frame_events", int(np.clip(_rounded(events), MIN_WINDOW, MAX_WINDOW))
    )
    frame_us = pinned.get("frame_us", min(_rounded(frame_us), MAX_EXPIRY_US))
    return replace(design, front=replace(front, detect_window=whole_events, expiry_us=frame_us))


def choose_stride(corpus: Corpus, front: EventParams) -> int:
    boxes = [take.boxes[take.boxes.is_shown].xywh for take in corpus.takes if take.boxes]
    sides = sizes(np.concatenate([*boxes, np.empty((0, 4))])) / front.downscale
    return 4 if len(sides) and np.quantile(sides, 0.3) < _SMALL_PIXELS else 8


def _rounded(value: float) -> int:
    """Up, to two digits."""
    unit = 10 ** max(len(str(int(value))) - 2, 0)
    return divide_up(int(value), unit) * unit


def _speeds(reel: Reel) -> list[float]:
    """In sizes of the object a microsecond, from boxes to the nearest ones a little later."""
    speeds, boxes = [], reel.boxes
    times = np.unique(boxes.t_us) if boxes else ()
    for at in range(0, len(times) - 3, max(len(times) // 30, 1)):
        assert boxes
        now, later = (boxes.in_force(times[each]).xywh for each in (at, at + 3))
        if len(now) and len(later):
            moved = np.linalg.norm(centres(now)[:, None] - centres(later), axis=2).min(axis=1)
            speeds += (moved / now[:, 2:].max(axis=1) / (times[at + 3] - times[at])).tolist()
    return speeds
