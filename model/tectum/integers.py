"""Sizes that round up."""


def divide_up(count: int, size: int) -> int:
    return -(-count // size)


def index_bits(count: int) -> int:
    """The width of an index into `count` things."""
    return (count - 1).bit_length()
