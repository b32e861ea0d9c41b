import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "model/tectum": {"tectum_firmware"},
    "firmware/tectum_firmware": set(),
    "gateware/tectum_gateware": {"tectum"},
    "sim/tectum_sim": {"tectum", "tectum_gateware", "tectum_firmware"},
}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    imported = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module or "")
    ours = {name.split(".")[0] for name in imported if name.startswith("tectum")}
    assert ours - {Path(folder).name} == MAY_IMPORT[folder]


def test_the_command_starts_without_heavy_libraries():
    program = "import sys, tectum_cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "typer" in loaded
    assert not {"numpy", "numba", "amaranth", "torch", "cv2", "sklearn"} & set(loaded)
