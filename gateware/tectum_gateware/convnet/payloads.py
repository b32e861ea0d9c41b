"""What travels between the accelerator's blocks.

Nothing here can be stalled. A round starts only when its inputs and weights are on chip and its
results have room, and then runs down the chain of tiles like a wave, a tile a clock.
"""

from collections.abc import Sequence

from amaranth import Value, signed
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import Out
from amaranth.utils import exact_log2

from tectum.hardware.layout import Layout
from tectum.video.convnet import words
from tectum.video.convnet.grid import ALUS, GROUP_CHANNELS, LANES, MAX_MEMORY_BYTES, WORD_BYTES
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.lib.load_port import RegionWrite

_SIGNED = ("x_start", "y_start", "line_start", "group_x_start", "jump_", "bias", "base", "slope")


def _struct(word: Layout, **inner: StructLayout) -> StructLayout:
    widths = word.widths.items()
    return StructLayout({x: signed(n) if x.startswith(_SIGNED) else n for x, n in widths} | inner)


PATTERN, CHANNEL, SEGMENT = map(_struct, (words.PATTERN, words.CHANNEL, words.SEGMENT))
INSTRUCTION = _struct(words.INSTRUCTION, read=PATTERN, write=PATTERN)

WORD_BITS = 8 * WORD_BYTES
CHIPS_BITS = 16
# A byte's place in the stream of a pass's input maps. Padding lies before its start.
POSITION = signed(exact_log2(MAX_MEMORY_BYTES) + 3)
_X, _Y = (signed(words.INSTRUCTION.widths[name] + 2) for name in ("row_bytes", "height"))

# A DSP48E1 takes two weights as `(odd << PACK_SHIFT) + even`.
PACK_SHIFT = 17

# What the accumulators and the poolers do with a step's sums: `clear` starts a sum, `close` ends
# one, `opens` says that it is its pool's first, and `emit` that it is its last.
CONTROL = StructLayout({"clear": 1, "close": 1, "opens": 1, "emit": 1})

Job = wiring.Signature(
    dict.fromkeys(("input_address", "output_address", "work_address"), Out(32))
    | {"more_chips": Out(CHIPS_BITS)}
)


def _place(params: ConvnetParams) -> dict[str, object]:
    """A place in the line buffer, and the same in the map, where it may lie in the padding."""
    return {"address": exact_log2(params.line_bytes), "x": _X, "y": _Y}


def origin(params: ConvnetParams) -> StructLayout:
    """The top-left of an output pixel's inputs. `last` marks a round's last pixel."""
    return StructLayout(_place(params) | {"valid": 1, "last": 1})


def step(params: ConvnetParams) -> StructLayout:
    """One clock's offset from every origin. `start` comes before a round's first step."""
    return StructLayout(_place(params) | {"start": 1, "control": CONTROL})


def frame(params: ConvnetParams) -> StructLayout:
    """What holds for a whole pass."""
    sizes = {"height": _Y.width, "row_bytes": exact_log2(params.line_bytes)}
    return StructLayout(sizes | {"pad": 8, "diagonal": 1})


def word_write(words: int) -> wiring.Signature:
    return wiring.Signature({"valid": Out(1), "index": Out(range(words)), "word": Out(WORD_BITS)})


def as_write(port: wiring.PureInterface, width: int = WORD_BITS) -> RegionWrite:
    return RegionWrite(port.valid, port.index, port.word[:width])


def output_banks(params: ConvnetParams) -> wiring.Member:
    """The even and the odd words of the output buffer, so that two can be written at once."""
    return Out(word_write(params.output_words // 2)).array(2)


def output_count(params: ConvnetParams) -> int:
    """The width of a count of output words, which wraps. Two of them differ by under 2 buffers."""
    return exact_log2(params.output_words) + 1


def weights(params: ConvnetParams) -> wiring.Member:
    """For each lane, its multipliers' operands."""
    if params.packed:
        return Out(signed(PACK_SHIFT + 8)).array(LANES, GROUP_CHANNELS // 2)
    return Out(signed(8)).array(LANES, GROUP_CHANNELS)


def wave(params: ConvnetParams) -> wiring.Signature:
    """All that goes down the chain of tiles. Having one speed, it stays in order."""
    return wiring.Signature(
        {
            "fill": Out(word_write(params.line_bytes // WORD_BYTES)),
            "frame": Out(frame(params)),
            "origin": Out(origin(params)),
            "step": Out(step(params)),
            "weights": weights(params),
        }
    )


def results(params: ConvnetParams) -> wiring.Signature:
    """Half a group of a pixel's sums, low half first. `last` ends a group of the round."""
    sums = Out(signed(params.accumulator_bits)).array(ALUS)
    return wiring.Signature({"valid": Out(1), "last": Out(1), "sums": sums})


def channels(bus: wiring.Signature, *names: str) -> wiring.Signature:
    """The members of some of an AXI bus's channels."""
    return wiring.Signature({key: bus.members[key] for key in bus.members if key.startswith(names)})


def assign(targets: Sequence[Value], sources: Sequence[Value]) -> list[object]:
    return [target.eq(source) for target, source in zip(targets, sources, strict=True)]
