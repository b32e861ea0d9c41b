"""The paper's software methods, PCA-RECT and vPCA-RECT, in floating point."""

from tectum.events.software.engine import SoftwareEngine
from tectum.events.software.model import SoftwareModel

__all__ = ["SoftwareEngine", "SoftwareModel"]
