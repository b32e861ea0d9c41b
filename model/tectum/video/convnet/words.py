"""The words of the accelerator's ROMs."""

from tectum.hardware.layout import Layout
from tectum.integers import index_bits
from tectum.video.convnet.arithmetic import MAX_SHIFT, MULTIPLIER_BITS, TOTAL_BITS

# One instruction runs some of a stage's output channels over every chip of the job.
# A field `more_X` holds the number of X less one. An `x` counts bytes along a row of the input,
# a `y` counts rows, and a `line` counts those rows' bytes.
INSTRUCTION = Layout(
    final=1,
    # Where the input maps lie: the job's chips, or so many bursts into the work area.
    from_chips=1,
    source_burst=17,
    chip_words=18,
    height=10,
    row_bytes=16,
    # The walk over output pixels. The starts are negative by the padding.
    more_columns=10,
    more_rows=10,
    x_start=16,
    y_start=10,
    line_start=17,
    x_step=16,
    y_step=10,
    line_step=18,
    span_bytes=16,
    more_tiles=5,
    # The walk over one pixel's pool of windows, and over each window.
    more_steps=12,
    more_kernel_rows=3,
    more_pool_columns=8,
    more_pool_rows=8,
    pool_x_step=16,
    pool_y_step=10,
    pool_line_step=16,
    average=1,
    more_groups=9,
    pause_cycles=6,
    # The first step's place in the weights, the bursts of them that it needs, and how many of
    # them may be fetched before the next instruction.
    weight_step=12,
    weight_bursts_needed=17,
    weight_bursts_allowed=17,
    # The ALUs and mappers. With `totals`, each half of a group gives its first channel's total.
    first_group=9,
    table=4,
    totals=1,
    # Where the output goes: the job's results, or the work area. After each pixel's groups,
    # the words of other instructions' groups are skipped.
    to_results=1,
    target_word=21,
    skip_words=9,
    round_words=10,
)

CHANNEL = Layout(bias=TOTAL_BITS, multiplier=MULTIPLIER_BITS, shift_less_one=index_bits(MAX_SHIFT))

# `base` includes the half that rounds the result.
SEGMENT = Layout(base=18, slope=14)
