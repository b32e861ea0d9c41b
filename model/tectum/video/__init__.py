"""For frame cameras. Its front door is `label`, `train`, `evaluate`, `run` and `write_run`.

The loose modules are its faces: the model, its settings, the recogniser, a run and an evaluation.
The folders hold the parts, by role.
"""

from typing import TYPE_CHECKING

from tectum.lazy import on_first_use

if TYPE_CHECKING:
    from tectum.video.evaluation import evaluate
    from tectum.video.labelling.labeller import label
    from tectum.video.running import run, write_run
    from tectum.video.training.trainer import train
else:
    __getattr__ = on_first_use(__name__)

__all__ = ["evaluate", "label", "run", "train", "write_run"]
