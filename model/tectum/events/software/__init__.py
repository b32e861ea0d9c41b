"""The paper's software methods, PCA-RECT and vPCA-RECT, in floating point."""

from tectum.events.software.engine import SoftwareEngine
from tectum.events.software.model import SoftwareModel
from tectum.model_file import ModelFile

__all__ = ["SoftwareEngine", "SoftwareModel", "load_engine"]


def load_engine(model_file: ModelFile) -> SoftwareEngine:
    return SoftwareEngine(SoftwareModel.from_file(model_file))
