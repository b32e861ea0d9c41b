"""Either kind of event model, and the CPU engine that runs it."""

from typing import TYPE_CHECKING, TypeAlias

from tectum.events.exact import ExactEngine
from tectum.events.model import EventModel
from tectum.files.model_file import ModelFile

if TYPE_CHECKING:
    from tectum.events.software import SoftwareEngine, SoftwareModel

Model: TypeAlias = "EventModel | SoftwareModel"


def model_of(file: ModelFile) -> Model:
    if not file.parameters.get("software_only"):
        return EventModel.from_file(file)
    from tectum.events.software import SoftwareModel  # an FPGA model starts sooner without it

    return SoftwareModel.from_file(file)


def cpu_engine(model: Model) -> "ExactEngine | SoftwareEngine":
    if isinstance(model, EventModel):
        return ExactEngine(model)
    from tectum.events.software import SoftwareEngine

    return SoftwareEngine(model)
