import itertools

from amaranth import Const, signed
from amaranth.hdl import Module
from amaranth.sim import Simulator

from tectum_gateware.convnet.convolver import pack_weights
from tectum_gateware.convnet.payloads import PACK_SHIFT


def test_two_weights_become_one_25_bit_operand():
    async def bench(context):
        for even, odd in itertools.product([-127, -64, -1, 0, 1, 64, 127], repeat=2):
            (operand,) = pack_weights([Const(even, signed(8)), Const(odd, signed(8))], packed=True)
            assert operand.shape() == signed(25)
            assert context.get(operand) == (odd << PACK_SHIFT) + even

    simulator = Simulator(Module())
    simulator.add_testbench(bench)
    simulator.run()
