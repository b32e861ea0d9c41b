"""What speaks for or against an object besides the network's class scores.

Each piece of evidence adds to the log odds. The weights were chosen on training clips.
"""

import numpy as np

from tectum.video.blobs import moving_share
from tectum.video.detector import Attention
from tectum.video.head import Verdicts
from tectum.video.overlap import areas, shares_inside

# As (values, log odds), between which is interpolated.
_FIT = (0.45, 0.8), (-4.0, 0.0)
_MOTION_FIXED = (0.0, 0.3, 0.8), (-3.0, 0.0, 1.5)
_MOTION_FLYING = (0.0, 0.15), (-1.0, 1.0)  # Differences miss slow objects, and plain insides.
_COVERED = (0.2, 0.9), (0.0, -4.0)


def with_fit_and_motion(verdicts: Verdicts, attention: Attention) -> Verdicts:
    """The network sees one frame, so whether a box moves is news to it."""
    log_odds = np.interp(verdicts.fits, *_FIT)
    if attention.foreground is not None:
        boxes = verdicts.boxes / attention.pyramid.to_frame(np.ones(4), attention.foreground)
        weights = _MOTION_FLYING if attention.camera_moves else _MOTION_FIXED
        log_odds += np.interp(moving_share(attention.foreground, boxes), *weights)
    return _shifted(verdicts, log_odds)


def with_cover(verdicts: Verdicts) -> Verdicts:
    """Marks down a box that better ones of its size cover. `verdicts` come best first."""
    area = areas(verdicts.boxes)
    shares = shares_inside(verdicts.boxes, verdicts.boxes) * (8 * area[:, None] > area)
    return _shifted(verdicts, np.interp(np.tril(shares, -1).sum(axis=1), *_COVERED))


def _shifted(verdicts: Verdicts, log_odds: np.ndarray) -> Verdicts:
    odds = np.exp(log_odds)
    factors = odds / (1 + verdicts.scores * (odds - 1))
    return verdicts._replace(probabilities=verdicts.probabilities * factors[:, None])
