"""What Numba's intrinsics share, where both engines spell out their vector code."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types


def made_by(
    generate: Callable[..., Any], kinds: Sequence[Any], result: Any = types.void
) -> tuple[Any, Callable[..., Any]]:
    """An intrinsic's signature and body. `generate` gets each array as a pointer to its values."""

    def body(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, types.int64)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return generate(builder, *operands) or context.get_dummy_value()

    return result(*kinds), body


def pointer_at(builder: Any, pointer: Any, index: Any, kind: Any = None) -> Any:
    place = builder.gep(pointer, [ir.IntType(32)(index) if isinstance(index, int) else index])
    return place if kind is None else builder.bitcast(place, kind.as_pointer())


def load(builder: Any, pointer: Any, index: Any, kind: Any = None) -> Any:
    return builder.load(pointer_at(builder, pointer, index, kind), align=1)
