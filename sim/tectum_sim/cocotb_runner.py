"""Runs a cocotb bench on a component's emitted Verilog."""

import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cocotb
import find_libpython
from cocotb_tools import config

from tectum.cache import cached
from tectum_gateware.verilog import to_verilog
from tectum_sim.verilator import Compiler

# Python takes most of a bench's time, so the quickest compile wins.
_COMPILER = Compiler(
    "-O0",
    ("verilated", "verilated_threads", "verilated_dpi", "verilated_vpi"),
    ("--vpi", "top.vlt"),
)
_VISIBLE = '`verilator_config\npublic_flat_rw -module "top" -var "*"\n'
_ARGUMENTS, _INPUTS = "TECTUM_BENCH_ARGUMENTS", "TECTUM_BENCH_INPUTS"
_LOG_END_CHARACTERS = 12_000


class BenchFailed(AssertionError):
    """A test of the bench failed, or none ran."""


def run_bench(
    design: Any,
    bench: str | Path,
    arguments: Any = None,
    *,
    tests: Sequence[str] | None = None,
    seed: int = 0,
) -> int:
    """Run `bench`, a module's name or a file, and return how many of its tests passed.

    `design` is a component or its Verilog. The bench gets `arguments` from `bench_arguments`.
    """
    verilog = to_verilog(design)
    key = _COMPILER.key(verilog, cocotb.__version__, str(config.libs_dir))
    build = cached("benches", key, lambda folder: _build(verilog, folder))
    search = [str(Path(entry).resolve()) for entry in sys.path]
    if isinstance(bench, Path):
        search.insert(0, str(bench.resolve().parent))
    with tempfile.TemporaryDirectory(prefix="tectum-bench-") as scratch:
        stored, results = Path(scratch, "arguments"), Path(scratch, "results.xml")
        stored.write_bytes(pickle.dumps(arguments))
        environment = os.environ | {
            _ARGUMENTS: str(stored),
            _INPUTS: (build / "inputs.json").read_text(),
            "GPI_USERS": f"{find_libpython.find_libpython()};{config.pygpi_entry_point()}",
            "PYGPI_PYTHON_BIN": sys.executable,
            "PYTHONPATH": os.pathsep.join(search),
            "TOPLEVEL_LANG": "verilog",
            "COCOTB_TOPLEVEL": "top",
            "COCOTB_TEST_MODULES": bench.stem if isinstance(bench, Path) else bench,
            "COCOTB_RANDOM_SEED": str(seed),
            "COCOTB_RESULTS_FILE": str(results),
            "COCOTB_TRUST_INERTIAL_WRITES": "1",
        }
        if tests is not None:
            environment["COCOTB_TEST_FILTER"] = rf"\.({'|'.join(map(re.escape, tests))})(/.*)?$"
        done = subprocess.run(
            [build / "bench"],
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


def _build(verilog: str, folder: Path) -> None:
    (folder / "top.vlt").write_text(_VISIBLE)
    ports = _COMPILER.translate(verilog, folder)
    (folder / "inputs.json").write_text(json.dumps([port.name for port in ports if port.is_input]))
    main = (config.share_dir / "lib" / "verilator" / "verilator.cpp").read_text()
    libraries = (f"-L{config.libs_dir}", "-Xlinker", f"-rpath={config.libs_dir}")
    _COMPILER.link(folder, main, "bench", [*libraries, "-lcocotbvpi_verilator"])
