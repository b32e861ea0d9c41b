"""What a run does besides writing its rows."""

import math
from dataclasses import dataclass

from tectum.errors import TectumError


@dataclass(frozen=True)
class Live:
    """The options of the same names. With `show` or `mavlink`, a file plays in real time.

    `show` is True for any free port on loopback, or else "PORT" or "HOST:PORT". `fov` is in
    degrees. A camera that has dropped is tried for `reopen_s`.
    """

    show: bool | int | str = False
    mavlink: str | None = None
    target: str = "landing_pad"
    fov: float | None = None
    autopilot: str = "ardupilot"
    system_id: int = 1
    reopen_s: float = math.inf

    def __post_init__(self) -> None:
        if self.mavlink and self.fov is None:
            raise TectumError("--mavlink needs --fov, to turn pixels into angles.")
        if not self.reopen_s >= 0:
            raise TectumError(f"--reopen is {self.reopen_s}. Give seconds, or 0 for no second try.")

    @property
    def is_watched(self) -> bool:
        return bool(self.show or self.mavlink)
