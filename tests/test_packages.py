import ast
import graphlib
import importlib
import subprocess
import sys
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
WHEEL = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]
MODULES = {
    ".".join(path.relative_to((ROOT / package).parent).with_suffix("").parts): path
    for package in WHEEL["packages"]
    for path in (ROOT / package).rglob("*.py")
}
MAY_IMPORT = {
    "tectum": {"tectum_firmware"},
    "tectum_firmware": set(),
    "tectum_gateware": {"tectum", "tectum_firmware"},
    "tectum_sim": {"tectum", "tectum_gateware", "tectum_firmware"},
}


def imports(path):
    """What a file imports when it runs, which leaves out the front door's lazy names."""
    nodes = [ast.parse(path.read_text())]
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if {inner, f"{inner}.__init__"} & set(MODULES) else node.module
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            nodes += ast.iter_child_nodes(node)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way_between_packages(package):
    own = [path for name, path in MODULES.items() if name.startswith(f"{package}.")]
    tops = {name.split(".")[0] for path in own for name in imports(path)}
    assert {top for top in tops if top.startswith("tectum")} - {package} == MAY_IMPORT[package]


def test_imports_run_one_way_between_the_folders_and_modules_of_a_folder():
    needs = defaultdict(set)
    for name, path in MODULES.items():
        for other in imports(path):
            parts = zip(name.split("."), other.split("."), strict=False)
            depth = next((at + 1 for at, (one, two) in enumerate(parts) if one != two), 0)
            if depth and other.startswith("tectum"):
                needs[tuple(name.split(".")[:depth])].add(tuple(other.split(".")[:depth]))
    assert ("tectum", "events", "stages") in needs["tectum", "events", "exact"]
    assert ("tectum", "events") not in needs["tectum", "video"]
    graphlib.TopologicalSorter(needs).prepare()


def test_each_folder_is_small_and_says_what_belongs_in_it():
    for folder, count in Counter(path.parent for path in MODULES.values()).items():
        assert count <= 21, folder
        assert ast.get_docstring(ast.parse((folder / "__init__.py").read_text())), folder


def test_the_wheel_imports_no_development_dependency():
    shipped = [
        path
        for path in MODULES.values()
        if not any(path.is_relative_to(ROOT / left_out) for left_out in WHEEL["exclude"])
    ]
    names = {name for path in shipped for name in imports(path)}
    tools = {"cocotb", "cocotb_tools", "cocotbext", "pytest", "hypothesis", "faery", "benchmarks"}
    assert "numpy" in names and not {name.split(".")[0] for name in names} & tools
    assert not [n for n in names if n.startswith(("tectum_sim.benches", "tectum_sim.cases"))]


def test_tests_import_no_benchmarks():
    names = {name for path in ROOT.glob("tests/**/*.py") for name in imports(path)}
    assert "pytest" in names and not [name for name in names if name.startswith("benchmarks")]


@pytest.mark.parametrize("package", ["tectum", "tectum.events", "tectum.net", "tectum.video"])
def test_no_module_hides_a_name_of_the_front_door(package):
    door = importlib.import_module(package)
    for name in set(door.__all__) - {"events", "net", "video"}:
        assert callable(getattr(door, name)) and getattr(door, name).__doc__
        assert not {f"{package}.{name}", f"{package}.{name}.__init__"} & set(MODULES)


@pytest.mark.parametrize("module", ["tectum", "tectum_cli.main"])
def test_the_front_door_and_the_command_start_without_heavy_libraries(module):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "tectum.events" in loaded
    assert not {"numpy", "numba", "amaranth", "torch", "cv2", "sklearn"} & set(loaded)
