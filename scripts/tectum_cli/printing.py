"""How every command prints its result."""

import json
import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def show(result: Mapping[str, Any], as_json: bool, *, aside: bool = False) -> None:
    """`aside` is on standard error, for when standard output has the rows."""
    file = sys.stderr if aside else sys.stdout
    if as_json:
        print(json.dumps(result, default=_plain, allow_nan=False), file=file)
        return
    for key, value in result.items():
        print(f"{key}: {_text(value)}", file=file)


def _plain(value: Any) -> Any:
    """NumPy values as lists and numbers, and paths as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    if isinstance(value, str):
        return value
    return json.dumps(value, default=_plain, ensure_ascii=False)
