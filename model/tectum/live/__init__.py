"""How either engine's run takes its input and gives its answers, live or from a file.

A `Feed` reads a live source beside the model. A `Run` turns the model's steps into rows, files,
MAVLink messages and a page. `Live` holds the user's choices.
"""

from tectum.live.options import Live

__all__ = ["Live"]
