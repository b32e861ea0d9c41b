"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all of them."""

import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import NoData


def main(chosen: list[str]) -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = [module.name for module in modules if module.name not in ("__main__", "harness")]
    if unknown := set(chosen) - set(names):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(names)}.")
    if len(chosen) == 1:
        report(chosen[0])
        return
    # A process for each, so that one's peak memory does not count against the next.
    failed = [
        name
        for name in chosen or names
        if subprocess.run([sys.executable, "-m", "benchmarks", name]).returncode
    ]
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}.")


def report(name: str) -> None:
    print(f"\n{name}", flush=True)
    try:
        for figure in importlib.import_module(f"benchmarks.{name}").measure():
            print(f"  {figure.name:<72} {figure.value:>12,.6g} {figure.unit}", flush=True)
    except NoData as reason:
        print(f"  not measured: {reason}")


if __name__ == "__main__":
    main(sys.argv[1:])
