"""The words of the accelerator's program."""

from enum import IntEnum

from tectum.hardware.layout import Layout
from tectum.integers import index_bits
from tectum.video.convnet.arithmetic import MAX_SHIFT, MULTIPLIER_BITS, TOTAL_BITS

# Of an offset in an area of the memory, in words and in bursts.
WORD_OFFSET_BITS = 24
_BURST_OFFSET_BITS = WORD_OFFSET_BITS - 4
LOOPS = 3


class Area(IntEnum):
    """Each starts at the address in a register of its own."""

    WORK, INPUT, OUTPUT = range(3)


# A field `more_X` holds the number of X less one.
# What a DMA reads or writes: a run of words in a nest of loops, the innermost first, for each chip.
# A jump leads from the start of a run to that of the next, when its loop moves on.
PATTERN = Layout(
    area=2,
    first_word=WORD_OFFSET_BITS,
    more_words=WORD_OFFSET_BITS,
    **{f"more_turns_{loop}": 12 for loop in range(LOOPS)},
    **{f"jump_{loop}": WORD_OFFSET_BITS + 1 for loop in range(LOOPS + 1)},
)

# One instruction is one pass: some channels of a rectangle of a stage's outputs, for every chip.
# An `x` counts bytes along a row of the input as the line buffers hold it, a `y` counts rows, and
# a `line` counts those rows' bytes.
INSTRUCTION = Layout(
    final=1,
    # So many bursts follow it, with a mapper table and its channels. With none, the last ones stay.
    setting_bursts=7,
    read=PATTERN.width,
    write=PATTERN.width,
    # The last pass read the same. If all of that fitted the line buffers, it is not read again.
    same_maps=1,
    # The input, and the byte that lies all round it.
    chip_words=WORD_OFFSET_BITS,
    height=12,
    row_bytes=16,
    pad=8,
    # The walk over output pixels. The starts are negative by the padding.
    more_columns=12,
    more_rows=12,
    x_start=18,
    y_start=13,
    line_start=22,
    x_step=17,
    y_step=12,
    line_step=22,
    span_bytes=16,
    more_tiles=5,
    # The walk under one pixel: groups, their pools, and the rows, taps and steps of each window.
    more_groups=7,
    group_x_start=17,
    group_x_step=16,
    more_pool_rows=11,
    pool_line_start=16,
    pool_y_step=12,
    pool_line_step=16,
    more_pool_columns=11,
    pool_x_step=16,
    more_kernel_rows=11,
    row_y_step=12,
    row_line_step=16,
    more_taps=11,
    tap_x_step=16,
    more_steps=12,
    # Each of a group's channels takes its own byte of a window of eight.
    diagonal=1,
    average=1,
    pause_cycles=6,
    # Where the job's weights start, and this pass's first step among them. It needs so many
    # bursts of them, and so many may be fetched before the next instruction.
    weights_burst=_BURST_OFFSET_BITS,
    weight_step=12,
    weight_bursts_needed=_BURST_OFFSET_BITS,
    weight_bursts_allowed=_BURST_OFFSET_BITS,
    # With `totals`, a group gives four words of those, and not one of activations.
    totals=1,
    round_words=10,
)

CHANNEL = Layout(bias=TOTAL_BITS, multiplier=MULTIPLIER_BITS, shift_less_one=index_bits(MAX_SHIFT))

# `base` includes the half that rounds the result.
SEGMENT = Layout(base=18, slope=14)
