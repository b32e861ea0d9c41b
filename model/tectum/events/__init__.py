"""Event cameras. The front door is `record`, `simulate`, `train`, `evaluate` and `run`.

The loose modules are its faces: the model, its parameters, the exact engine, a recording, a run and
an evaluation. The folders hold the parts, by role.
"""

from typing import TYPE_CHECKING

from tectum.lazy import on_first_use

if TYPE_CHECKING:
    from tectum.events.evaluation import evaluate
    from tectum.events.recorder import record
    from tectum.events.running import run, write_run
    from tectum.events.simulator.from_video import simulate
    from tectum.events.software.estimators import FpgaClassifier, PcaRect, VpcaRect
    from tectum.events.training import train
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "FpgaClassifier",
    "PcaRect",
    "VpcaRect",
    "evaluate",
    "record",
    "run",
    "simulate",
    "train",
    "write_run",
]
