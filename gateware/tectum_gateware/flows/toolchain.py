"""What every flow from a project folder to a bitstream offers."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from tectum.boards import Board
from tectum.boards.pins import Pinout
from tectum.errors import TectumError
from tectum_gateware.flows.timing import Timing
from tectum_gateware.flows.tools import run_tool

BITSTREAM = "top.bit"
# An earlier bitstream must neither pass for this run's, nor be lost if the run fails.
_KEEP_LAST = f"if [ -f {BITSTREAM} ]; then mv {BITSTREAM} {BITSTREAM}.earlier; fi"


@dataclass(frozen=True)
class Toolchain:
    """A flow is a shell script in the project, so that it also runs on another machine.

    The script writes `top.bit` only if timing is met. A Zynq's clock is chosen afterwards.
    """

    board: Board
    engine: str
    pinout: Pinout
    mhz: int
    # What the model needs of the memory that its engine reaches.
    memory_bytes: int = 0

    name: ClassVar[str]
    programs: ClassVar[tuple[str, ...]] = ()
    variables: ClassVar[tuple[str, ...]] = ()
    timing_file: ClassVar[str]
    by_products: ClassVar[tuple[str, ...]] = ()
    caveat: ClassVar[str | None] = None

    @property
    def script(self) -> str:
        return f"build_{self.name.lower()}.sh"

    def missing(self) -> list[str]:
        """The programs that are not on PATH, and the variables that are not set."""
        programs = [program for program in self.programs if not shutil.which(program)]
        return programs + [f"${name}" for name in self.variables if not os.environ.get(name)]

    def write(self, folder: Path) -> None:
        """Add the constraints and the scripts to a project."""
        start = ["#!/bin/sh", "set -eu", 'cd "$(dirname "$0")"', _KEEP_LAST]
        files = {self.script: "\n".join([*start, *self.commands(), ""]), **self.files()}
        for name, text in files.items():
            (folder / name).write_text(text)
        (folder / self.script).chmod(0o755)

    def run(self, folder: Path) -> Timing:
        """Route the project. Missed timing is no error here, but leaves no bitstream."""
        try:
            run_tool(["sh", self.script], folder, "route.log", self.name)
        except TectumError:
            (folder / BITSTREAM).unlink(missing_ok=True)
            if not (folder / self.timing_file).exists() or self.timing(folder).met:
                raise
        return self.timing(folder)

    def finish(self, folder: Path) -> None:
        """Add what else the board needs of a bitstream that has met timing."""

    @classmethod
    def route_core(cls, board: Board, engine: str, folder: Path) -> Timing | None:
        """Route a bare engine with no pins, if this flow can."""
        return None

    def files(self) -> dict[str, str]:
        raise NotImplementedError

    def commands(self) -> list[str]:
        raise NotImplementedError

    def timing(self, folder: Path) -> Timing:
        raise NotImplementedError
