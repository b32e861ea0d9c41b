"""A Verilator model that compiled loops drive, with no Python between clocks.

All ports lie in one uint64 array. Its first slots say where the model and its code are, so a
Numba loop needs only the array, and stays in Numba's cache from one design to the next.
"""

import ctypes
import json
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from tectum.files.cache import cached, digest, source_digest
from tectum.files.output import atomic_file
from tectum.integers import divide_up
from tectum.progress import say
from tectum_gateware.lib.verilog import to_verilog
from tectum_sim.simulators.verilator import Compiler, Port

_TICK, _MODEL, CYCLES, _FIRST_PORT = range(4)
_SLOT_BITS = 64
_COMPILER = Compiler("-O2", ("verilated", "verilated_threads"))
_GLUE = """
#if VM_TRACE
static VerilatedFstC* wave;
static uint64_t first, last;
extern "C" void record(Vtop* top, const char* path, uint64_t from, uint64_t to) {
    first = from, last = to;
    top->trace(wave = new VerilatedFstC, 99);
    wave->open(path);
}
extern "C" void finish() { last = 0, wave->close(); }
#define DUMP(clock, ps) if (clock >= first && clock < last) wave->dump(8000 * clock + ps);
#else
#define DUMP(clock, ps)
#endif
extern "C" Vtop* create() {
    auto* context = new VerilatedContext;
    context->traceEverOn(true);
    context->threads(1);
    return new Vtop(context);
}
extern "C" void destroy(Vtop* top) {
    auto* context = top->contextp();
    delete top;
    delete context;
}
extern "C" void tick(uint64_t* ports) {
    auto* top = reinterpret_cast<Vtop*>(ports[%(model)d]);
    %(inputs)s
    %(clocks)s = 0;
    top->eval_step();
    DUMP(ports[%(cycles)d], 0)
    %(outputs)s
    %(clocks)s = 1;
    top->eval_step();
    DUMP(ports[%(cycles)d], 4000)
    ports[%(cycles)d]++;
}
"""


@intrinsic
def _call(_: Any, function: Any, argument: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [values[1].type])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), [values[1]])
        return context.get_dummy_value()

    return numba.void(function, argument), generate


@numba.njit(cache=True, inline="always")
def tick(ports: np.ndarray) -> None:
    """Apply the inputs, note the outputs as they stand before the rising edge, and make it.

    So a word has moved on this clock if its `valid` and `ready` are both set afterwards.
    """
    _call(ports[_TICK], ports.ctypes.data)


class BatchModel:
    """A design just after reset. `index` gives each port's slot in `ports`.

    `clk` and every `*_clk` tick together. A port of more than 64 bits takes several slots, lowest
    first. `ports` is only good while this object lives.
    """

    def __init__(self, build: Path) -> None:
        ports = [Port(*port) for port in json.loads((build / "ports.json").read_text())]
        self.index, slots = _slots(ports)
        self._counts = {port.name: _slot_count(port) for port in ports}
        library = ctypes.CDLL(str(build / "model.so"))
        library.create.restype = ctypes.c_void_p
        self._library = library
        self.ports = np.zeros(slots, np.uint64)
        self.ports[_TICK] = ctypes.cast(library.tick, ctypes.c_void_p).value or 0
        self.ports[_MODEL] = model = library.create()
        weakref.finalize(self, library.destroy, ctypes.c_void_p(model))
        self.reset()

    @classmethod
    def of(cls, design: Any, waves: bool = False, optimise: str = "-O2") -> BatchModel:
        """The model of a component or its Verilog, compiled unless the cache has it."""
        compiler = replace(_COMPILER, optimise=optimise)
        return cls(_compiled(to_verilog(design), compiler.with_waves() if waves else compiler))

    @classmethod
    def cached(cls, key: str, make: Callable[[], Any], waves: bool = False) -> BatchModel:
        """The model of `make()`, which is not even called if `key` has been seen before."""

        def elaborate(folder: Path) -> None:
            say("Building the simulator for this shape of model (once).")
            (folder / "top.v").write_text(to_verilog(make()))

        source = source_digest("tectum", "tectum_gateware")
        verilog = cached("verilog", digest(key, source), elaborate) / "top.v"
        return cls.of(verilog.read_text(), waves)

    @contextmanager
    def recording(self, path: str | Path, first: int, last: int) -> Iterator[None]:
        """Write clocks `first` to `last` of `cycles` as an FST file. It needs `waves`."""
        with atomic_file(path) as temporary:
            model, *span = map(ctypes.c_uint64, (self.ports[_MODEL], max(first, 0), last))
            self._library.record(model, bytes(temporary), *span)
            try:
                yield
            finally:
                self._library.finish()

    @property
    def cycles(self) -> int:
        return int(self.ports[CYCLES])

    def indices(self, *names: str) -> tuple[int, ...]:
        return tuple(self.index[name] for name in names)

    def __getitem__(self, name: str) -> int:
        return int.from_bytes(self._port(name).tobytes(), "little")

    def __setitem__(self, name: str, value: int) -> None:
        port = self._port(name)
        content = (int(value) % (1 << 8 * port.nbytes)).to_bytes(port.nbytes, "little")
        port[:] = np.frombuffer(content, "<u8")

    def _port(self, name: str) -> np.ndarray:
        return self.ports[self.index[name] :][: self._counts[name]]

    def tick(self, clocks: int = 1) -> None:
        address = ctypes.c_void_p(self.ports.ctypes.data)
        for _ in range(clocks):
            self._library.tick(address)

    def reset(self) -> None:
        self["rst"] = 1
        self.tick(2)
        self["rst"] = 0


def _compiled(verilog: str, compiler: Compiler) -> Path:
    def build(folder: Path) -> None:
        every = compiler.translate(verilog, folder)
        clocks = [port for port in every if port.is_input and port.name.split("_")[-1] == "clk"]
        ports = [port for port in every if port not in clocks]
        (folder / "ports.json").write_text(json.dumps(ports))
        # The process may already hold an older C++ library than this compiler's.
        flags = ("-shared", "-static-libstdc++", "-Wl,--exclude-libs,ALL", "-Wl,-Bsymbolic")
        glue = _glue(ports, clocks)
        compiler.link(folder, glue, "model.so", ("-fno-semantic-interposition", *flags))

    return cached("models", compiler.key(verilog, _GLUE), build)


def _slot_count(port: Port) -> int:
    return divide_up(port.width, _SLOT_BITS)


def _slots(ports: list[Port]) -> tuple[dict[str, int], int]:
    index, slot = {}, _FIRST_PORT
    for port in ports:
        index[port.name] = slot
        slot += _slot_count(port)
    return index, slot


def _glue(ports: list[Port], clocks: list[Port]) -> str:
    index, _ = _slots(ports)
    inputs, outputs = [], []
    for port in ports:
        # Verilator keeps a wide port as 32-bit words, and trusts inputs to have no spare bits set.
        step = 32 if port.width > _SLOT_BITS else _SLOT_BITS
        for low in range(0, port.width, step):
            member = f"top->{port.member}" + (f"[{low // step}]" if step == 32 else "")
            slot, shift = f"ports[{index[port.name] + low // _SLOT_BITS}]", low % _SLOT_BITS
            if port.is_input:
                mask = (1 << min(step, port.width - low)) - 1
                inputs.append(f"{member} = {slot} >> {shift} & {mask:#x}ull;")
            else:
                outputs.append(f"{slot} {'|=' if shift else '='} uint64_t({member}) << {shift};")
    statements = {"inputs": "\n    ".join(inputs), "outputs": "\n    ".join(outputs)}
    statements["clocks"] = " = ".join(f"top->{clock.member}" for clock in clocks)
    return _GLUE % {"model": _MODEL, "cycles": CYCLES, **statements}
