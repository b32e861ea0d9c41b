"""Training event models: `presets` is the way in, and the rest are the steps that presets share."""

from tectum.events.training.presets import PRESETS, train, train_arrays

__all__ = ["PRESETS", "train", "train_arrays"]
