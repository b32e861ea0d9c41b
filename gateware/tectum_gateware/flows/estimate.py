"""Fit, rate and latency from a model's parameters alone, with no elaboration."""

import math
from typing import Any, NamedTuple

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.events.fpga.layouts import INPUT
from tectum.files.model_file import ModelFile
from tectum.hardware.registers import ring_memory_bytes
from tectum.hardware.resources import Cost, Resources


class Estimate(NamedTuple):
    """`speed` and `memories` go in the report. `shortfall` says what to change, if it must."""

    resources: Resources
    memories: dict[str, float]
    speed: dict[str, Any]
    shortfall: str | None


def estimate(model: ModelFile, board: Board, core_only: bool = False) -> Estimate:
    mhz = board.family.clock_mhz[model.engine]
    engine = {"events": _events, "scene": _scene, "video": _video}[model.engine](
        model, board, mhz, core_only
    )
    resources, memories, speed = engine.cost.resources, dict(engine.cost.memories), engine.speed
    if not core_only:
        link = board.family.link.cost(
            "events" if model.kind == "events" else "video", engine.memory_bytes
        )
        memories["host link"] = link.brams
        resources = resources.plus(link)
        bytes_per_s = board.family.link.bytes_per_s or 8e6 * mhz
        speed[f"link_{engine.unit}_per_s"] = round(bytes_per_s / engine.unit_bytes, 1)
    return Estimate(resources, memories, speed, engine.shortfall or board.lacks(resources))


class _Engine(NamedTuple):
    cost: Cost
    speed: dict[str, Any]
    shortfall: str | None
    memory_bytes: int
    unit: str
    unit_bytes: int


def _events(model: ModelFile, board: Board, mhz: int, core_only: bool) -> _Engine:
    from tectum.events.fpga.cost import cost
    from tectum.events.fpga.fit import shortfall
    from tectum.events.fpga.spare import built_params
    from tectum_gateware.events.engine import class_latency

    params = built_params(model)
    latency = class_latency(params)
    speed = {
        "sensor": list(params.sensor),
        "class_capacity": params.classes,
        "events_per_s": mhz * 10**6,
        "latency_cycles": latency,
        "latency_us": latency / mhz,
    }
    needs = cost(params, board.family, filters=not core_only)
    reason = shortfall(params, board, filters=not core_only)
    return _Engine(
        needs, speed, reason, ring_memory_bytes(board.family.link.kind), "events", INPUT.width // 8
    )


def _scene(model: ModelFile, board: Board, mhz: int, core_only: bool) -> _Engine:
    from tectum.events.scene import fit
    from tectum.events.scene.model import SceneModel

    loaded = SceneModel.from_file(model)
    params = fit.hardware_for(loaded.frames, board)
    needs = fit.cost(params, board.family, filters=not core_only)
    engine = _Engine(needs, {}, None, params.memory_bytes, "events", INPUT.width // 8)
    try:
        latency = fit.latency_cycles(loaded.network.graph, params, board)
    except TectumError as error:
        return engine._replace(shortfall=str(error))
    speed = {"sensor": list(loaded.params.sensor), "events_per_s": mhz * 10**6}
    speed |= {"frames_per_s": round(mhz * 1e6 / latency, 1), "latency_cycles": latency}
    return engine._replace(speed=speed | {"latency_us": latency / mhz})


def _video(model: ModelFile, board: Board, mhz: int, core_only: bool) -> _Engine:
    from tectum.video.convnet.cost import cost
    from tectum.video.convnet.network import Network
    from tectum.video.convnet.params import preset
    from tectum.video.convnet.plan import plan_graph
    from tectum.video.convnet.schedule import predict_cycles

    params = preset(board)
    needs = cost(params, board.family)
    network = Network.from_file(model)
    chip_bytes = math.prod(network.input_shape)
    engine = _Engine(needs, {}, None, params.memory_bytes, "chips", chip_bytes)
    try:
        plan = plan_graph(network.graph, params)
    except TectumError as error:
        return engine._replace(shortfall=f"For {board.name}: {error}")
    batch, latency = plan.memory.max_chips, predict_cycles(plan, 1)
    rate = round(mhz * 1e6 * batch / predict_cycles(plan, batch), 1)
    speed = {"chips_per_s": rate, "latency_cycles": latency, "latency_us": latency / mhz}
    return engine._replace(speed=speed)
