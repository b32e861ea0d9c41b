"""Runs a cocotb bench on a component's emitted Verilog."""

import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

import cocotb
import find_libpython
from cocotb_tools import config

from tectum.files.cache import cached, digest
from tectum_gateware.lib.verilog import to_verilog
from tectum_sim.simulators.conda import fetched
from tectum_sim.simulators.verilator import Compiler, run_program

# Python takes most of a bench's time, so the quickest compile wins.
_COMPILER = Compiler(
    "-O0",
    ("verilated", "verilated_threads", "verilated_dpi", "verilated_vpi"),
    ("--vpi", "top.vlt"),
)
# Whatever the Verilog leaves unset, at power-up or by a read out of range, gets a random value.
_RANDOM_COMPILER = replace(
    _COMPILER,
    verilator_flags=(*_COMPILER.verilator_flags, "--x-initial", "unique", "--x-assign", "unique"),
)
_VISIBLE = '`verilator_config\npublic_flat_rw -module "top" -var "*"\n'
_TOP = re.compile(r"^module top\b.*?^endmodule", re.MULTILINE | re.DOTALL)
_INPUT = re.compile(r"^  input (?:signed )?(?:\[\d+:0\] )?\\?([^\s;]+)", re.MULTILINE)
_ARGUMENTS, _INPUTS = "TECTUM_BENCH_ARGUMENTS", "TECTUM_BENCH_INPUTS"
_WAVES = "TECTUM_WAVES"
_LOG_END_CHARACTERS = 12_000


# Verilator with zeros where the Verilog gives no value, the same with random ones, and four states.
Simulator = Literal["verilator", "random", "icarus"]


class BenchFailed(AssertionError):
    """A test of the bench failed, or none ran."""


def run_bench(
    design: Any,
    bench: str | Path,
    arguments: Any = None,
    *,
    tests: Sequence[str] | None = None,
    seed: int = 0,
    simulator: Simulator = "verilator",
) -> int:
    """Run `bench`, a module's name or a file, and return how many of its tests passed.

    `design` is a component or its Verilog. The bench gets `arguments` from `bench_arguments`.
    """
    verilog = to_verilog(design)
    command = _icarus(verilog) if simulator == "icarus" else _verilator(verilog, simulator, seed)
    search = [str(Path(entry).resolve()) for entry in sys.path]
    if isinstance(bench, Path):
        search.insert(0, str(bench.resolve().parent))
    with tempfile.TemporaryDirectory(prefix="tectum-bench-") as scratch:
        stored, results = Path(scratch, "arguments"), Path(scratch, "results.xml")
        stored.write_bytes(pickle.dumps(arguments))
        environment = os.environ | {
            _ARGUMENTS: str(stored),
            _INPUTS: json.dumps(_INPUT.findall(_TOP.findall(verilog)[0])),
            "GPI_USERS": f"{find_libpython.find_libpython()};{config.pygpi_entry_point()}",
            "PYGPI_PYTHON_BIN": sys.executable,
            "PYTHONPATH": os.pathsep.join(search),
            "TOPLEVEL_LANG": "verilog",
            "COCOTB_TOPLEVEL": "top",
            "COCOTB_TEST_MODULES": bench.stem if isinstance(bench, Path) else bench,
            "COCOTB_RANDOM_SEED": str(seed),
            "COCOTB_RESULTS_FILE": str(results),
            "COCOTB_TRUST_INERTIAL_WRITES": str(int(simulator != "icarus")),
        }
        if tests is not None:
            environment["COCOTB_TEST_FILTER"] = rf"\.({'|'.join(map(re.escape, tests))})(/.*)?$"
        done = subprocess.run(
            command,
            cwd=scratch,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
    ran = [case for case in cases if case.find("skipped") is None]
    failed = [case.attrib["name"] for case in ran if {"failure", "error"} & {c.tag for c in case}]
    absent = set(tests or ()) - {case.attrib["name"].partition("/")[0] for case in ran}
    if failed:
        fault = f"{', '.join(failed)} failed"
    elif absent or not ran:
        fault = f"no test ran {' '.join(sorted(absent))}"
    elif done.returncode:
        fault = f"the simulator exited with {done.returncode}"
    else:
        print(done.stdout)
        return len(ran)
    raise BenchFailed(f"{bench}: {fault}\n{done.stdout[-_LOG_END_CHARACTERS:]}")


def bench_arguments() -> Any:
    """Inside a bench: the `arguments` of `run_bench`."""
    return pickle.loads(Path(os.environ[_ARGUMENTS]).read_bytes())


def input_names() -> list[str]:
    """Inside a bench: the design's input ports, which VPI does not tell from its outputs."""
    return json.loads(os.environ[_INPUTS])


def _verilator(verilog: str, simulator: Simulator, seed: int) -> list[str]:
    compiler = _RANDOM_COMPILER if simulator == "random" else _COMPILER
    compiler = compiler.with_waves() if os.environ.get(_WAVES) else compiler

    def build(folder: Path) -> None:
        (folder / "top.vlt").write_text(_VISIBLE)
        compiler.translate(verilog, folder)
        main = (config.share_dir / "lib" / "verilator" / "verilator.cpp").read_text()
        libraries = (f"-L{config.libs_dir}", "-Xlinker", f"-rpath={config.libs_dir}")
        compiler.link(folder, main, "bench", [*libraries, "-lcocotbvpi_verilator"])

    folder = cached(
        "benches", compiler.key(verilog, cocotb.__version__, str(config.libs_dir)), build
    )
    randomised = ["+verilator+rand+reset+2", f"+verilator+seed+{seed + 1}"]
    return [str(folder / "bench"), *randomised * (simulator == "random"), *_wave_options()]


def _wave_options() -> list[str]:
    """With `make sim WAVES=1`, each run has a waveform that is named after its pytest test."""
    if not (folder := os.environ.get(_WAVES)):
        return []
    test = os.environ.get("PYTEST_CURRENT_TEST", "bench").removesuffix(" (call)")
    name = re.sub(r"\W+", "-", test.removeprefix("tests/")).strip("-")
    Path(folder).mkdir(parents=True, exist_ok=True)
    return ["--trace", "--trace-file", str(Path(folder, f"{name}.fst").absolute())]


def _icarus(verilog: str) -> list[str]:
    """As SystemVerilog, whose start-up is the less forgiving."""
    found = shutil.which("iverilog")
    programs = Path(found).parent if found else fetched("iverilog", ">=12", "put iverilog on PATH")

    def build(folder: Path) -> None:
        (folder / "top.v").write_text(f"`timescale 1ns/1ps\n{verilog}")
        run_program([programs / "iverilog", "-g2012", "-s", "top", "-o", "bench", "top.v"], folder)

    folder = cached("benches", digest(str(programs), verilog), build)
    return [str(programs / "vvp"), "-m", config.lib_entry("vpi", "icarus"), str(folder / "bench")]
