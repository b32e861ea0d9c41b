"""Training event models. `train` takes a folder, and `train_arrays` takes events in memory."""

from tectum.events.training.presets import PRESETS, train, train_arrays

__all__ = ["PRESETS", "train", "train_arrays"]
