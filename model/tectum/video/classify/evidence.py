"""What speaks for or against an object besides the network's class scores.

Each piece of evidence adds to the log odds. The weights were chosen on training clips.
"""

import numpy as np

from tectum.video.attention.detector import Attention
from tectum.video.classify.head import Verdicts
from tectum_firmware.overlap import areas, shares_inside

# As (values, log odds), between which is interpolated.
_FIT = (0.45, 0.8), (-4.0, 0.0)
_MOTION_FIXED = (0.0, 0.3, 0.8), (-3.0, 0.0, 1.5)
_MOTION_FLYING = (0.0, 0.15), (-1.0, 1.0)  # Differences miss slow objects, and plain insides.
_TRAVEL = (0.05, 0.2), (-3.2, 0.5)
_GAP_MOTION = (0.0, 0.1), (0.0, 1.0)  # Not log odds, but a share.
_COVERED = (0.2, 0.9), (0.0, -4.0)


def with_fit_and_motion(verdicts: Verdicts, attention: Attention, motion_weight: float) -> Verdicts:
    """The network sees one frame, so whether a box moves is news to it."""
    log_odds = np.interp(verdicts.fits, *_FIT)
    if attention.foreground is not None:
        weights = _MOTION_FLYING if attention.camera_moves else _MOTION_FIXED
        log_odds += motion_weight * np.interp(attention.moving_shares(verdicts.boxes), *weights)
    return _shifted(verdicts, log_odds)


def with_cover(verdicts: Verdicts) -> Verdicts:
    """Marks down a box that better ones of its size cover. `verdicts` come best first."""
    area = areas(verdicts.boxes)
    shares = shares_inside(verdicts.boxes, verdicts.boxes) * (8 * area[:, None] > area)
    return _shifted(verdicts, np.interp(np.tril(shares, -1).sum(axis=1), *_COVERED))


def with_travel(score: float, travel: float, motion_weight: float) -> float:
    """`travel` is how many of its own lengths an object has lately moved over the ground."""
    return float(score * _gains(score, motion_weight * np.interp(travel, *_TRAVEL)))


def trust_in_gap(moving_share: float, motion_weight: float) -> float:
    """How far other frames may vouch for a box. Where nothing moves, it is bare ground."""
    return float(1 - motion_weight * (1 - np.interp(moving_share, *_GAP_MOTION)))


def _shifted(verdicts: Verdicts, log_odds: np.ndarray) -> Verdicts:
    gains = _gains(verdicts.scores, log_odds)
    return verdicts._replace(probabilities=verdicts.probabilities * gains[:, None])


def _gains(scores: np.ndarray | float, log_odds: np.ndarray | float) -> np.ndarray:
    odds = np.exp(log_odds)
    return odds / (1 + scores * (odds - 1))
