"""Writes a stand-alone core with its kit. `templates/` has the texts, where `@name@` is a blank."""

import math
import re
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from amaranth.lib.wiring import In

from tectum.exporting import rom_writes
from tectum.hardware.rom import write_rom
from tectum_gateware.cores.core import Core, EventCore, make_core
from tectum_gateware.cores.standalone import LAYOUTS, MODULE, ports, standalone_verilog
from tectum_gateware.kit import constants
from tectum_gateware.kit.constants import Constant
from tectum_gateware.kit.vectors import c_array, vectors

_PARTS = {
    "events": ("streams", "events"),
    "video": ("memory", "video"),
    "scene": ("streams", "memory", "scene"),
}
_MEMORY_DEPTH = re.compile(r"^  reg \[\d+:0\] \S+ +\[(\d+):0\];", re.MULTILINE)
# From a reset to the first sweep, and from the last to the `ready` register.
_RESET_MARGIN_CYCLES = 64


def write_kit(manifest: Mapping[str, Any], folder: Path, clock_hz: int) -> None:
    """`folder` holds what `export` wrote, with its self-test. docs/kit.md lists the new files."""
    engine, test = manifest["engine"], vectors(manifest, folder)
    core = make_core(manifest, rom_writes(folder), clock_hz=clock_hz)
    verilog = standalone_verilog(core)
    timing = _timing(manifest, core, verilog)
    groups = constants.constants(manifest, timing)
    sizes = [Constant(f"test_{name}", len(words)) for name, words in test.bench.items()]
    maps = map(constants.result_map, manifest.get("memory", {}).get("results", ()))
    blanks = {
        "defines": constants.as_c(groups),
        "class_names": ", ".join([*map(constants.c_string, manifest["classes"]), "0"]),
        "maps": ", ".join(f"{{{', '.join(map(str, each.values()))}}}" for each in maps),
        "parameters": constants.as_verilog(groups),
        "sizes": constants.as_verilog({"Words in the vector files": sizes}),
        "structs": "".join(constants.packed_struct(n, x) for n, (_, x) in LAYOUTS[engine].items()),
        "core": _instance(core),
        "figures": "\n".join(
            f"| `{constants.PREFIX}{name.upper()}` | {value:,} | {about} |"
            for name, value, about, _ in timing
        ),
    }
    texts = {
        f"{MODULE}.v": verilog,
        f"{MODULE}.core": _fusesoc_core(engine, [f"{MODULE}_tb_{x}.hex" for x in test.bench]),
        "tectum_vectors.h": "// A test's input, and the right answer.\n#include <stdint.h>\n"
        + "".join(c_array(*each) for each in test.example.items()),
    }
    for name in (f"{MODULE}{end}" for end in (".h", "_pkg.sv", "_tb.v", ".md")):
        texts[name] = filled(name, engine, blanks)
    for name in ("tectum_example.c", "tectum_harness.cpp"):
        texts[name] = filled(name, engine, blanks)
    for name, text in texts.items():
        (folder / name).write_text(text)
    for name, words in test.bench.items():
        write_rom(folder / f"{MODULE}_tb_{name}.hex", words, 64)


def filled(name: str, engine: str, blanks: Mapping[str, str]) -> str:
    """A template. Its blank `@parts@` takes the files of the same name in the engine's parts."""
    templates = resources.files(__package__) / "templates"
    parts = (templates / part / name for part in _PARTS[engine])
    own = "\n".join(part.read_text() for part in parts if part.is_file())
    text = (templates / name).read_text().replace("@parts@\n", own)
    return re.sub(r"@(\w+)@", lambda blank: blanks[blank[1]], text)


def _timing(manifest: Mapping[str, Any], core: Core, verilog: str) -> list[Constant]:
    """The test bench holds the core to these, but for the prediction."""
    # A reset sweeps an event engine's memories side by side, a word a clock.
    swept = max(map(int, _MEMORY_DEPTH.findall(verilog))) if isinstance(core, EventCore) else 0
    about = "From a reset until `ready`, at most, if no burst is open"
    timing = [Constant("ready_cycles", swept + _RESET_MARGIN_CYCLES, about)]
    if isinstance(core, EventCore):
        timing.append(Constant("latency_cycles", core.latency, "From an input to its result"))
    if "memory" in manifest:
        job = math.ceil(manifest["cycles_per_chip"] * manifest["memory"]["max_chips"])
        about = "The largest job, predicted for a memory that never stalls"
        timing.append(Constant("job_cycles", job, about))
    return timing


def _instance(core: Core) -> str:
    """A variable for each port, and the core on them."""
    declared = (
        f"  reg [{width - 1}:0] {name} = 0;\n"
        if flow == In
        else f"  wire [{width - 1}:0] {name};\n"
        for name, flow, width in ports(core)
    )
    joined = ",\n".join(f"    .{name}({name})" for name, _, _ in ports(core))
    return f"{''.join(declared).replace('[0:0] ', '')}\n  {MODULE} core (\n{joined}\n  );"


def _fusesoc_core(engine: str, vector_files: list[str]) -> str:
    def target(about: str, files: list[str], top: str, flow: str, **options: Any) -> dict:
        chosen = {"description": about, "filesets": ["rtl", *files], "toplevel": top}
        return chosen | {"flow": flow, "flow_options": options}

    def header(name: str) -> dict:
        return {name: {"is_include_file": True}}

    loaded = [*vector_files, *(("program.mem", "weights.mem") * ("memory" in _PARTS[engine]))]
    data = [{name: {"file_type": "user", "copyto": name}} for name in loaded]
    example = ["tectum_example.c", "tectum_harness.cpp"]
    content = {
        "name": f"::{MODULE}:0",
        "description": f"Tectum's recogniser for {engine}",
        "filesets": {
            "rtl": {"file_type": "verilogSource", "files": [f"{MODULE}.v"]},
            "package": {"file_type": "systemVerilogSource", "files": [f"{MODULE}_pkg.sv"]},
            "bench": {"file_type": "verilogSource", "files": [f"{MODULE}_tb.v", *data]},
            "example": {
                "file_type": "cppSource",
                "files": [*example, header(f"{MODULE}.h"), header("tectum_vectors.h")],
            },
        },
        "targets": {
            "default": {"filesets": ["package", "rtl"], "toplevel": MODULE},
            "sim": target("The test bench", ["bench"], f"{MODULE}_tb", "sim", tool="icarus"),
            "lint": target("Verilator's lint", ["package"], MODULE, "lint", tool="verilator"),
            "example": target(
                "The C example on the simulated core",
                *(["example"], MODULE, "sim"),
                tool="verilator",
                verilator_options=["-CFLAGS", "-DTECTUM_SIMULATED"],
            ),
        },
    }
    return "CAPI=2:\n" + yaml.safe_dump(content, sort_keys=False)
