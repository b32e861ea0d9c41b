"""Names that a package offers, and loads only when they are first used."""

import ast
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path


def on_first_use(package: str) -> Callable[[str], object]:
    """A `__getattr__` for `package`, which makes one of its `if TYPE_CHECKING` imports when asked.

    So each name is declared once, where editors and type checkers see it too.
    """

    def find(name: str) -> object:
        module = sys.modules[package]
        for node in ast.walk(ast.parse(Path(module.__file__ or "").read_bytes())):
            if isinstance(node, ast.ImportFrom) and name in (each.name for each in node.names):
                setattr(module, name, pkgutil.resolve_name(f"{node.module}:{name}"))
                return getattr(module, name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
