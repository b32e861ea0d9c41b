"""Each kind of event model, and the CPU engine that runs it."""

from typing import TYPE_CHECKING, TypeGuard, cast

from tectum.events.exact import ExactEngine
from tectum.events.model import EventModel
from tectum.files.model_file import ModelFile

if TYPE_CHECKING:
    from tectum.events.scene.engine import SceneEngine
    from tectum.events.scene.model import SceneModel
    from tectum.events.software import SoftwareEngine, SoftwareModel

type Model = EventModel | SceneModel | SoftwareModel


def model_of(file: ModelFile) -> Model:
    if file.engine == "scene":
        from tectum.events.scene.model import SceneModel

        return SceneModel.from_file(file)
    if not file.parameters.get("software_only"):
        return EventModel.from_file(file)
    from tectum.events.software import SoftwareModel  # an FPGA model starts sooner without it

    return SoftwareModel.from_file(file)


def cpu_engine(model: Model) -> ExactEngine | SceneEngine | SoftwareEngine:
    if isinstance(model, EventModel):
        return ExactEngine(model)
    if is_scene(model):
        from tectum.events.scene.engine import SceneEngine

        return SceneEngine(model)
    from tectum.events.software import SoftwareEngine

    return SoftwareEngine(cast("SoftwareModel", model))


def is_scene(model: Model) -> TypeGuard[SceneModel]:
    """It does not load the ConvNet's modules to find out."""
    return hasattr(model, "network")
