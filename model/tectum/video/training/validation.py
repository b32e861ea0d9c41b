"""What the validation part is for: choosing the threshold, and an honest score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tectum.files.model_file import ModelFile
from tectum.integers import divide_up
from tectum.progress import say
from tectum.video.data.clip import Clip
from tectum.video.evaluation import trial
from tectum.video.model import AnyVideoModel, VideoModel
from tectum.video.scores.scoring import score

# So that validating takes less time than training.
_MOST_STILLS, _MOST_FRAMES = 300, 3000
# With fewer objects, the best threshold would be chance.
_FEWEST_OBJECTS = 100
_THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def validated(model: AnyVideoModel, clips: Sequence[Clip], notes: dict[str, Any]) -> ModelFile:
    """The model's file, with `notes` and its score on an even share of `clips`."""
    stills, videos = ([clip for clip in clips if clip.stills == kind] for kind in (True, False))
    step = divide_up(sum(len(clip.frames.files) for clip in stills), _MOST_STILLS)
    stills = [clip.only(range(0, len(clip.frames.files), step)) for clip in stills]
    each = _MOST_FRAMES // max(len(videos := videos[:: divide_up(len(videos), 30) or 1]), 1)
    trials = [trial(model, clip, limit=None if clip.stills else each) for clip in stills + videos]
    objects = sum(int((~each.truth.ignore).sum()) for each in trials)
    if not objects:
        return _noted(model.to_file(), notes)
    is_choosing = objects >= _FEWEST_OBJECTS and not any(clip.partial for clip in clips)
    scores = {
        least: score([each.above(least) for each in trials])["nmotda"]
        for least in (model.settings.threshold, *_THRESHOLDS * is_choosing)
    }
    best = max(scores, key=scores.__getitem__)
    say(f"On {objects} validation objects NMOTDA is {scores[best]:.3f}, at a threshold of {best}.")
    file = VideoModel.load(model.to_file(), threshold=best).to_file()
    scored = {
        "validation_nmotda": scores[best],
        "validation_objects": objects,
        "threshold": best,
    }
    return _noted(file, notes | scored)


def _noted(file: ModelFile, notes: dict[str, Any]) -> ModelFile:
    return replace(file, parameters={**file.parameters, "notes": notes})
