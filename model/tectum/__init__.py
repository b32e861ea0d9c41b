"""Models, training and export for Tectum's two engines: `events` and `video`."""

from tectum.files.cache import redirect_library_caches

redirect_library_caches()
