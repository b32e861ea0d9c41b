"""The walk over a pattern of runs in the memory, burst by burst."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.video.convnet.grid import BURST_WORDS, WORD_BYTES
from tectum.video.convnet.words import LOOPS, Area
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.loop import Loop
from tectum_gateware.lib.delay import delay

WORD_ADDRESS_BITS = 32 - exact_log2(WORD_BYTES)
_BEAT_BITS = exact_log2(BURST_WORDS)


class BurstWalker(wiring.Component):
    """Gives the bursts of `Pattern.bursts` for each chip of the `job`, at most every third clock.

    It starts when `restart` falls, three clocks or more after `pattern` has settled. A burst is the
    word `address` and `more_beats`, and stays `valid` until it is `taken`. After the last one the
    walker is `exhausted`. No burst crosses a multiple of 128 bytes, and so none a page.
    """

    job: In(payloads.Job)
    pattern: In(payloads.PATTERN)
    restart: In(1)
    taken: In(1)
    valid: Out(1)
    address: Out(WORD_ADDRESS_BITS)
    more_beats: Out(_BEAT_BITS)
    exhausted: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A burst is measured on one clock and cut on the next. A run's first is loaded before that.
        loading = Signal()
        measuring = Signal()
        cutting = Signal()
        start, no_more_runs = self._runs(m, loading)

        place = Signal(WORD_ADDRESS_BITS, reset_less=True)
        # From the start of `place`'s block of 16 words to the run's last word.
        reach = Signal(len(self.pattern.more_words) + 1, reset_less=True)
        ends_run = Signal(reset_less=True)
        last_beat = Signal(_BEAT_BITS, reset_less=True)
        with m.If(measuring):
            is_within = ~reach[_BEAT_BITS:].any()
            m.d.sync += [ends_run.eq(is_within), last_beat.eq(Mux(is_within, reach, -1))]
        cuts = cutting & (~self.valid | self.taken)
        with m.If(loading):
            m.d.sync += [place.eq(start), reach.eq(self.pattern.more_words + start[:_BEAT_BITS])]
        with m.Elif(cuts):
            m.d.sync += place.eq((place[_BEAT_BITS:] + 1) << _BEAT_BITS)
            m.d.sync += reach[_BEAT_BITS:].eq(reach[_BEAT_BITS:] - 1)
        with m.If(cuts):
            m.d.sync += [self.address.eq(place), self.more_beats.eq(last_beat - place[:_BEAT_BITS])]

        going = ~self.restart
        m.d.sync += [
            loading.eq(going & (delay(m, self.restart) | cuts & ends_run & ~no_more_runs)),
            measuring.eq(going & (loading | cuts & ~ends_run)),
            cutting.eq(going & (measuring | cutting & ~cuts)),
            self.valid.eq(going & (cuts | self.valid & ~self.taken)),
            self.exhausted.eq(going & no_more_runs & ~Cat(measuring, cutting, self.valid).any()),
        ]
        return m

    def _runs(self, m: Module, loading: Signal) -> tuple[Signal, Signal]:
        """The next run's first word, and whether the last one has been loaded."""
        job, pattern, advance, loops = self.job, self.pattern, loading, []
        for more in *(pattern[f"more_turns_{n}"] for n in range(LOOPS)), job.more_chips:
            loops.append(Loop(m, more, advance, self.restart))
            advance = loops[-1].wraps
        chosen: Value = pattern[f"jump_{LOOPS}"]
        for number in reversed(range(LOOPS)):
            chosen = Mux(loops[number].last, chosen, pattern[f"jump_{number}"])
        jump = Signal(signed(len(chosen)), reset_less=True)
        m.d.sync += jump.eq(chosen)

        outside = Mux(pattern.area == Area.INPUT, job.input_address, job.output_address)
        area = delay(m, Mux(pattern.area == Area.WORK, job.work_address, outside))
        first = delay(m, (area[-WORD_ADDRESS_BITS:] + pattern.first_word)[:WORD_ADDRESS_BITS])
        start = Signal(WORD_ADDRESS_BITS, reset_less=True)
        no_more_runs = Signal()
        loaded = delay(m, loading & ~self.restart)
        with m.If(self.restart):
            m.d.sync += start.eq(first)
        with m.Elif(loaded):
            m.d.sync += start.eq(start + jump)
        m.d.sync += no_more_runs.eq(~self.restart & (no_more_runs | advance))
        return start, no_more_runs
