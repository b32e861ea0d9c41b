"""The error that users are meant to see."""


class TectumError(Exception):
    """A failure whose message names the cause and the remedy, and needs no traceback."""
