"""Whether an event engine fits a board, and what would make it."""

from contextlib import suppress
from dataclasses import replace

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.events.fpga.cost import cost
from tectum.events.params import EventParams
from tectum.hardware.registers import ring_memory_bytes


def is_roomy(params: EventParams, board: Board) -> bool:
    """Whether the whole system fits `board`, with the room that routing it at full speed needs."""
    return _lacking(params, board, True, board.family.roomy_share) is None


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
        needs = needs.plus(
            board.family.link.cost("events", ring_memory_bytes(board.family.link.kind))
        )
    return board.lacks(needs, engine.memories, share)


def _smaller(params: EventParams) -> list[dict]:
    """Changes that save room, the mildest first."""
    return [
        *({"trees": trees, "votes": 1} for trees in range(params.trees - 1, 0, -1)),
        {"subsample": 2 * params.subsample},
        *({"downscale": factor * params.downscale} for factor in (2, 4, 8)),
        {"square_root": False},
        {"cells": (1, 1)},
    ]
