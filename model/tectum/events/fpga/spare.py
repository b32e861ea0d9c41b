"""Room in a build for classes that the model does not have yet."""

from dataclasses import replace

from tectum.boards import Board
from tectum.errors import TectumError, check_within
from tectum.events.fpga.fit import is_roomy
from tectum.events.model import ENGINE, EventModel
from tectum.events.params import MAX_CLASSES, EventParams
from tectum.files.model_file import ModelFile

USUAL_SPARE_CLASSES = 3
_KEY = "spare_classes"


def with_spare_classes(model: ModelFile, board: Board, spare: int | None = None) -> ModelFile:
    """`model`, marked for hardware with `spare` more classes: by default a few, if they fit."""
    if model.engine != ENGINE:
        if spare:
            raise TectumError(
                "Only a PCA-RECT engine is sized by classes. Leave out --spare-classes."
            )
        return model
    params = EventModel.from_file(model).params
    most = MAX_CLASSES - params.classes
    if spare is None:
        counts = range(min(USUAL_SPARE_CLASSES, most), 0, -1)
        fitting = (
            n for n in counts if is_roomy(replace(params, classes=params.classes + n), board)
        )
        spare = next(fitting, 0)
    check_within("--spare-classes", spare, 0, most)
    return replace(model, parameters={**model.parameters, _KEY: spare})


def built_params(model: ModelFile) -> EventParams:
    """What sizes the hardware for `model`."""
    params = EventModel.from_file(model).params
    return replace(params, classes=params.classes + model.parameters.get(_KEY, 0))
