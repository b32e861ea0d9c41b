"""Names for the registers and memories that helpers make, taken from the line that calls them.

Amaranth names a `Signal` after its variable, but can't see through a helper such as `delay`. So
`late = delay(m, a > b)` is named `late` here, and a `delay(m, event.x)` within an expression
`event_x`.
"""

import ast
import inspect
from itertools import count

from amaranth import Elaboratable, Module
from executing import Source

# Their frames are passed over, on the way to the caller.
_HELPERS = tuple(f"tectum_gateware.lib.{name}" for name in ("naming", "delay", "ram"))
# Words that say nothing of what a value is.
_FILLERS = {"m", "self", "i", "o", "payload", "params", "index", "k"}
_MOST_WORDS = 3


def name_in_source() -> str:
    frame = inspect.currentframe()
    while frame and (frame.f_globals["__name__"] in _HELPERS or frame.f_code.co_name == "__init__"):
        frame = frame.f_back
    call = frame and Source.executing(frame).node
    if not isinstance(call, ast.Call):
        return "unnamed"
    words = _words(_target(call)) or _words(*call.args[1:2]) or [frame and frame.f_code.co_name]
    return "_".join(str(word).strip("_") for word in words[:_MOST_WORDS])


def add_named(m: Module, name: str, *submodules: Elaboratable) -> None:
    """Add submodules that share a name, as `name_0`, `name_1` and so on."""
    names = (f"{name}_{number}" for number in count())
    for submodule in submodules:
        m.submodules[next(each for each in names if not hasattr(m.submodules, each))] = submodule


def _target(node: ast.expr) -> ast.AST | None:
    """What the call's result is given to, if that is all of a variable, a signal or a keyword."""
    match node.parent:  # type: ignore[attr-defined]
        case ast.Assign(targets=[ast.Name() | ast.Attribute() as target]):
            return target
        case ast.keyword(arg=str(name)):
            return ast.Name(name)
        case ast.Call(func=ast.Attribute(attr="eq", value=signal)):
            return signal
        case ast.Subscript(value=inner) | ast.ListComp(elt=inner) as outer if inner is node:
            return _target(outer)
    return None


def _words(*nodes: ast.AST | None) -> list[str]:
    """The names in an expression, from left to right, without those of functions and indices."""
    words: list[str] = []
    for node in nodes:
        match node:
            case ast.Name(id=name):
                words.append(name)
            case ast.Attribute(value=owner, attr=name):
                words += [*_words(owner), name]
            case ast.Subscript(value=whole) | ast.GeneratorExp(elt=whole):
                words += _words(whole)
            case ast.Call(func=ast.Attribute(value=owner), args=arguments):
                words += _words(owner, *arguments)
            case ast.Call(args=arguments):
                words += _words(*arguments)
            case ast.AST():
                words += _words(*ast.iter_child_nodes(node))
    return [word for word in dict.fromkeys(words) if word not in _FILLERS and not word.isupper()]
