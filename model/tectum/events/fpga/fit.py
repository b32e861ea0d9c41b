"""Whether an event engine fits a board, and what would make it."""

from contextlib import suppress
from dataclasses import replace

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.events.fpga.cost import cost
from tectum.events.params import EventParams
from tectum.hardware.link_cost import link_cost

# The share of a device's logic that training fills. A judgement: no fuller ECP5 system was routed.
_ROOMY = {"xc7": 0.7, "xc6v": 0.5, "ecp5": 0.28}


def is_roomy(params: EventParams, board: Board) -> bool:
    """Whether the whole system fits `board`, with the room that routing it at full speed needs."""
    return _lacking(params, board, True, _ROOMY[board.family]) is None


def shortfall(params: EventParams, board: Board, filters: bool = True) -> str | None:
    """Why the design does not fit `board`, and what would. None if it fits.

    Without `filters` there is no host link either.
    """
    reason = _lacking(params, board, filters)
    if reason is None:
        return None
    for change in _smaller(params):
        with suppress(TectumError):
            if _lacking(replace(params, **change), board, filters) is None:
                settings = " and ".join(f"{name} = {value}" for name, value in change.items())
                return f"{reason} It would fit with {settings}."
    return f"{reason} `tectum events train --board {board.name}` picks settings that fit."


def _lacking(params: EventParams, board: Board, filters: bool, share: float = 1) -> str | None:
    engine = cost(params, board.family, filters)
    needs = engine.resources
    if filters:
        needs = needs.plus(link_cost(board.family, "events"))
    if needs.brams > board.brams:
        name, size = max(engine.memories.items(), key=lambda memory: memory[1])
        return (
            f"The design needs {needs.brams:g} block RAMs and {board.name} has {board.brams:g}; "
            f"the {name} takes {size:g}."
        )
    roomy_memory = board.memory_luts * share**0.5
    for name, needed, available in (
        ("LUTs as memory, most for the count matrix,", needs.memory_luts, roomy_memory),
        ("LUTs", needs.luts, board.luts * share),
        ("flip-flops", needs.ffs, board.ffs * share),
        ("multipliers", needs.dsps, board.dsps),
    ):
        if needed > available:
            return f"The design needs {needed} {name} and {board.name} has {available:.0f}."
    return None


def _smaller(params: EventParams) -> list[dict]:
    """Changes that save room, the mildest first."""
    return [
        *({"trees": trees, "votes": 1} for trees in range(params.trees - 1, 0, -1)),
        {"subsample": 2 * params.subsample},
        *({"downscale": factor * params.downscale} for factor in (2, 4, 8)),
        {"square_root": False},
        {"cells": (1, 1)},
    ]
