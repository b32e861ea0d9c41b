"""From a model to an estimate, a netlist or a bitstream."""

import json
import shutil
from collections.abc import Sequence
from ipaddress import IPv4Address
from itertools import count
from pathlib import Path
from typing import Any

from tectum.boards import DEFAULT_BOARD, Board, find_board
from tectum.errors import TectumError
from tectum.events.fpga.spare import with_spare_classes
from tectum.exporting import engine_roms
from tectum.files.model_file import ModelFile
from tectum.files.output_folder import OutputFolder, files_in
from tectum.hardware.protocol import DEFAULT_IP
from tectum.progress import say
from tectum_gateware.flows.estimate import estimate
from tectum_gateware.flows.synthesis import report_rules, synthesise_folder
from tectum_gateware.flows.timing import report_timing
from tectum_gateware.flows.toolchain import BITSTREAM, Toolchain

STAGES = ("estimate", "verilog", "synth", "bitstream")
REPORT_FILE = "build.json"
# Where a build that fails goes, in a folder that has a bitstream.
FAILED_FOLDER = "failed"
_WRITER = "build"


class BuildFailed(TectumError):
    """A build that stopped short. `report` has what is known, with no bitstream."""

    def __init__(self, message: str, report: dict[str, Any]) -> None:
        super().__init__(message)
        self.report = report


def build(
    model: str | Path | ModelFile,
    board: str | Path | Board = DEFAULT_BOARD,
    folder: str | Path | None = None,
    *,
    until: str = "bitstream",
    core_only: bool = False,
    toolchain: str | None = None,
    ip: str = DEFAULT_IP,
    spare_classes: int | None = None,
) -> dict[str, Any]:
    """Build as far as `until`, one of `STAGES`, and return the report. docs/boards.md has its keys.

    An estimate writes nothing. If a tool is absent or fails, or timing is missed, `folder` keeps
    the project and the logs. No build loses an earlier bitstream, except to a new one.
    """
    target = find_board(board)
    _check_options(until, folder, ip)
    model = ModelFile.of(model)
    engine_roms(model.engine)
    if spare_classes is not None or not core_only:
        model = with_spare_classes(model, target, spare_classes)
    # Such a board has no pins: its project is the core with its kit, for the user's own design.
    has_no_link = target.family.link.kind == "core"
    guess = estimate(model, target, core_only)
    report = {
        "engine": model.engine,
        "board": target.name,
        "core_only": core_only,
        "fits": guess.shortfall is None,
        "counted_by": "estimate",
        **guess.resources._asdict(),
        "estimated_memories": guess.memories,
        "clock_mhz": target.family.clock_mhz[model.engine],
        **guess.speed,
        "fmax_mhz": None,
        "bitstream": None,
    }
    if guess.shortfall:
        raise BuildFailed(guess.shortfall, report)
    if until == "estimate" or folder is None:
        return report

    from tectum_gateware.flows import project

    preferred = project.choose_toolchains(target, toolchain)
    output, failure = OutputFolder(folder, _WRITER), None
    with output.staged() as staged:
        say("Writing the Verilog.")
        toolchains = []
        if core_only:
            project.write_engine(model, target, staged)
        elif has_no_link:
            project.write_core_alone(model, target, staged)
        else:
            written = project.write_system(model, target, staged, ip)
            toolchains = [each for each in written if isinstance(each, preferred)]
        # Before the long work. In a project of ours, its own scripts may have made the products.
        products = () if until == "verilog" or output.written else project.PRODUCTS
        output.check([*files_in(staged), REPORT_FILE, *products], staged)
        try:
            if until != "verilog":
                _synthesise(staged, target, report)
            if until == "bitstream" and core_only:
                _route_core(staged, target, preferred[0], report)
            elif until == "bitstream" and has_no_link:
                say(f"{target.name} has no pins, and so no bitstream. Use the project's core.")
            elif until == "bitstream":
                _route(staged, _first_installed(toolchains), report)
        except TectumError as error:
            (staged / BITSTREAM).unlink(missing_ok=True)
            failure = error
        if (staged / BITSTREAM).exists():
            report["bitstream"] = BITSTREAM
        (staged / REPORT_FILE).write_text(json.dumps(report, indent=1) + "\n")
        if failure and (output.path / BITSTREAM).exists():
            output = OutputFolder(output.path / FAILED_FOLDER, _WRITER)
        _set_aside(output, project.PRODUCTS, is_rerouted=bool(report["bitstream"]))
        output.take(staged)
    if failure:
        raise BuildFailed(
            f"{failure} There is no new bitstream. The project is in {output.path}.", report
        )
    return report | {"bitstream": report["bitstream"] and str(output.path / BITSTREAM)}


def _set_aside(output: OutputFolder, products: Sequence[str], *, is_rerouted: bool) -> None:
    """Keep what an earlier project's tools made, unless this build can replace all of it.

    It moves to a folder of its own, with a copy of its project, so that it can't pass for new.
    """
    written = output.written
    made = {name for name in products if (output.path / name).is_file()}
    would_be_lost = any(map(output.is_users, made)) or (BITSTREAM in made and not is_rerouted)
    if not written or not would_be_lost:
        return
    places = (output.path / f"earlier-{number}" for number in count(1))
    earlier = next(place for place in places if not place.exists())
    earlier.mkdir()
    for name in {*written, *OutputFolder(output.path, "export").written} - made:
        shutil.copy2(output.path / name, earlier)
    for name in made:
        (output.path / name).rename(earlier / name)
    say(f"The earlier build is now in {earlier}.")


def _check_options(until: str, folder: str | Path | None, ip: str) -> None:
    if until not in STAGES:
        raise TectumError(f"There is no stage {until!r}. Choose one of {', '.join(STAGES)}.")
    if folder is None and until != "estimate":
        raise TectumError("Name a folder for the project, with -o.")
    try:
        IPv4Address(ip)
    except ValueError:
        raise TectumError(f"{ip!r} is no IPv4 address. Write it like {DEFAULT_IP}.") from None


def _synthesise(folder: Path, board: Board, report: dict[str, Any]) -> None:
    say("Synthesising with Yosys. This takes minutes.")
    resources = synthesise_folder(folder, board.family)
    too_large = board.lacks(resources)
    report.update(resources._asdict(), fits=too_large is None, counted_by="Yosys")
    report_rules(folder, board.family, report)
    if too_large:
        raise TectumError(f"{too_large} Train a smaller model, or choose a larger board.")


def _route(folder: Path, toolchain: Toolchain, report: dict[str, Any]) -> None:
    say(f"Routing with {toolchain.name}. This takes minutes.")
    timing = toolchain.run(folder)
    report["routed_by"] = toolchain.name
    if toolchain.caveat:
        report["fmax_caveat"] = toolchain.caveat
    report_timing(timing, report)
    toolchain.finish(folder)


def _route_core(folder: Path, board: Board, kind: type[Toolchain], report: dict[str, Any]) -> None:
    if timing := kind.route_core(board, report["engine"], folder):
        report["routed_by"] = "nextpnr, out of context"
        report_timing(timing, report)
    else:
        say(f"A bare core has no bitstream, and {kind.name} does not route one.")


def _first_installed(toolchains: Sequence[Toolchain]) -> Toolchain:
    for toolchain in toolchains:
        if not toolchain.missing():
            return toolchain
    names = " or ".join(
        f"{each.name} (missing: {', '.join(each.missing())})" for each in toolchains
    )
    scripts = " or ".join(each.script for each in toolchains)
    raise TectumError(
        f"Synthesised, but not routed. Install {names} and build again, or run {scripts} "
        "on a machine that has it."
    )
