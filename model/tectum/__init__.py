"""Models, training and export for Tectum's two engines: `events` and `video`."""
