"""The largest input that is read. Sizes are checked before any memory is taken."""

import math

MAX_TEXT_BYTES = 2**31
MAX_ARRAY_VALUES = 10**9
MAX_NODES = 10**8


def check_array_size(name: str, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_ARRAY_VALUES:
        raise ValueError(f"{name} has {math.prod(shape):,} values, and the limit is {MAX_ARRAY_VALUES:,}.")


def check_node_count(n_nodes: int) -> None:
    if n_nodes > MAX_NODES:
        raise ValueError(f"The graph has {n_nodes:,} nodes, and the limit is {MAX_NODES:,}.")
