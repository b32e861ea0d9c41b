"""The error that users are meant to see, and the refusals that many places share."""

from collections.abc import Iterator
from contextlib import contextmanager


class TectumError(Exception):
    """A failure whose message names the cause and the remedy, and needs no traceback."""


def check_within(name: str, value: int, lowest: int, highest: int) -> None:
    if not lowest <= value <= highest:
        raise TectumError(f"{name} is {value}, and must be from {lowest} to {highest}.")


def lacks_extra(what: object, library: str | None, extra: str) -> TectumError:
    return TectumError(f"{what} needs {library}. Install Tectum with its extra: tectum[{extra}].")


@contextmanager
def needing_extra(extra: str, what: object = "This command") -> Iterator[None]:
    """Around imports of libraries that only come with `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise lacks_extra(what, error.name, extra) from error
