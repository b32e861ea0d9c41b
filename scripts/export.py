#!/usr/bin/env python3
"""Regenerate ROM contents: `python scripts/export.py [MODEL] [-o DIR] [--board B] [--json]`.

This is `tectum export`, with the demo model and build/roms as defaults. Run by a Python that lacks
Tectum, it sets up the checkout's own environment and runs there.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a model's ROM files and manifest.")
    parser.add_argument("model", nargs="?", help="default: the demo model")
    parser.add_argument("-o", "--output", default=str(ROOT / "build" / "roms"), metavar="DIR")
    parser.add_argument("--board", help="default: zedboard")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    options = parser.parse_args()
    if not importlib.util.find_spec("tectum"):
        run_in_checkout()

    from tectum_cli import main as cli

    if options.model is None:
        from tectum_cli.demo import demo_model

        options.model = str(demo_model())
    sys.argv[1:] = ["export", f"--output={options.output}", *["--json"] * options.json]
    sys.argv += [f"--board={options.board}"] * bool(options.board) + ["--", options.model]
    cli.main()


def run_in_checkout() -> None:
    environment = ROOT / ".venv"
    if Path(sys.prefix).resolve() == environment.resolve():
        sys.exit(f"{environment} lacks Tectum. Run `make setup`.")
    try:
        subprocess.run(["make", "-C", ROOT, ".venv/.base"], stdout=sys.stderr, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Could not set up {environment}: {error} `make setup` shows why.")
    python = str(environment / "bin" / "python")
    os.execv(python, [python, *sys.argv])


if __name__ == "__main__":
    main()
