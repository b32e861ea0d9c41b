"""The jobs that take a model of either engine towards a board."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import work_folder
from benchmarks.interfaces import Job
from tectum.exporting import export
from tectum_gateware.flows.build import build


def rom_jobs(model: Path, name: str, *, fits: bool = True) -> Iterator[Job]:
    folder = work_folder() / "project"
    yield Job(f"export, {name}", ("export", model, "-o", folder), partial(export, model, folder))
    if fits:
        command, estimate = ("build", model, "--until"), partial(build, model, until="estimate")
        yield Job(f"build --until estimate, {name}", (*command, "estimate"), estimate)
        yield Job(f"build --until verilog, {name}", (*command, "verilog", "-o", folder))
