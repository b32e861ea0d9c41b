"""The sizes that every accelerator shares."""

from tectum.integers import divide_up
from tectum.video.convnet.arithmetic import SEGMENTS, TOTAL_BITS
from tectum.video.convnet.words import INSTRUCTION, WORD_OFFSET_BITS

# Each clock, a tile multiplies LANES neighbouring bytes by the weights of GROUP_CHANNELS outputs.
# Seven lanes fit the rows of NEOVUS's 7x7 kernels with nothing left over.
LANES = 7
GROUP_CHANNELS = 8
# The ALUs and mappers take half a group a clock.
ALUS = GROUP_CHANNELS // 2
# A word of the memory holds a group's activations, or one lane's weights.
WORD_BYTES = GROUP_CHANNELS
BURST_WORDS = 16
BURST_BYTES = BURST_WORDS * WORD_BYTES
OPEN_READS = 8
# A group's totals take so many words.
TOTAL_WORDS = TOTAL_BITS // 8
# An instruction is the last words of a burst, which stay in the register that it shifts through.
INSTRUCTION_WORDS = divide_up(INSTRUCTION.width, 8 * WORD_BYTES)
TABLE_BURSTS = SEGMENTS // BURST_WORDS

MAX_TILES = 2 ** INSTRUCTION.widths["more_tiles"]
MAX_MEMORY_BYTES = WORD_BYTES << WORD_OFFSET_BITS
